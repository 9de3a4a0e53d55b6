"""Answering queries from a list of segments. No answer depends on how documents are split among them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kb.engine.search.arrays import Floats, Integers, Mask
from kb.engine.search.documents import FACETS, Scope
from kb.engine.search.ranking import Terms, hashed
from kb.engine.search.reader import Reader
from kb.engine.search.tokens import Tokens

# BM25's usual constants: how soon repeats of a term stop counting, and how much length counts against.
K1 = 1.2
B = 0.75
# The cosine from which a document is a match by meaning alone.
CLOSE = 0.35

# The cosine between the query and each of these keys; NaN for one that has no vector yet.
Cosines = Callable[[Integers], Floats]


class ScoredKey(NamedTuple):
    key: int
    score: float | None = None


@dataclass(frozen=True)
class MatchPage:
    matches: list[ScoredKey] = field(default_factory=list)
    more: bool = False
    # Only when asked to count: every match, and the matches by each value of each facet.
    total: int | None = None
    facets: dict[str, dict[str, int]] = field(default_factory=dict)


def every_word(
    readers: Sequence[Reader], words: Sequence[str], scope: Scope, page: slice, count: bool
) -> MatchPage:
    counts = _Counts(scope) if count else None
    keys = seqs = np.empty(0, np.int64)
    for reader in readers:
        if not counts and len(seqs) > page.stop and reader.listing.max_seq < seqs[-1]:
            break  # this segment and the rest hold only older documents
        matched = _holding_all(reader, words, among=reader.within(counts.widest if counts else scope))
        if counts:
            matched = counts.add(reader, matched)
        if matched.any():
            keys = np.concatenate([keys, reader.columns.keys[matched]])
            seqs = np.concatenate([seqs, reader.columns.seqs[matched]])
            newest = _best(page.stop + 1, seqs, ties=keys)
            keys, seqs = keys[newest], seqs[newest]
    return _found([ScoredKey(key) for key in keys[page].tolist()], len(keys) > page.stop, counts)


def ranked(
    readers: Sequence[Reader],
    terms: Sequence[str],
    scope: Scope,
    page: slice,
    count: bool = False,
    closeness: Cosines | None = None,
) -> MatchPage:
    counts = _Counts(scope) if count else None
    if not readers:
        return _found([], False, counts)
    # Scores come from the folders searched: other folders cannot sway them, and filters do not reorder.
    searched = [reader.within(Scope(folders=scope.folders)) for reader in readers]
    keys = np.concatenate([reader.columns.keys for reader in readers])
    seqs = np.concatenate([reader.columns.seqs for reader in readers])
    scores = _bm25(readers, terms, searched)
    if closeness:
        scores = _with_meaning(scores, np.where(np.concatenate(searched), closeness(keys), np.nan))

    scored = np.split(scores > 0, np.cumsum([len(mask) for mask in searched])[:-1])
    matched = [
        counts.add(reader, mask) if counts else mask & reader.within(scope)
        for reader, mask in zip(readers, scored, strict=True)
    ]
    candidates = np.flatnonzero(np.concatenate(matched))
    best = candidates[_best(page.stop, scores[candidates], ties=seqs[candidates])][page]
    matches = list(map(ScoredKey, keys[best].tolist(), scores[best].tolist()))
    return _found(matches, len(candidates) > page.stop, counts)


def _holding_all(reader: Reader, words: Sequence[str], among: Mask) -> Mask:
    # Longer words are rarer, so they are the likeliest to leave nothing for the others to check.
    for word in sorted(set(words), key=len, reverse=True):
        if not among.any():
            break
        among = reader.part(Tokens).holding(word, among)
    return among


def _bm25(readers: Sequence[Reader], terms: Sequence[str], searched: Sequence[Mask]) -> Floats:
    """The score of every document of every segment, in order; 0 outside `searched`."""
    hashes = hashed(terms)
    segments = list(zip(readers, searched, strict=True))
    postings = [reader.part(Terms).holding(hashes, among) for reader, among in segments]
    population = sum(int(np.count_nonzero(among)) for among in searched)
    total_length = sum(int(reader.columns.lengths[among].sum()) for reader, among in segments)
    mean_length = max(total_length, 1) / max(population, 1)
    holding = [np.bincount(term, minlength=len(terms)) for term, _, _ in postings]
    idf = _idf(population, np.sum(holding, axis=0))

    scores = []
    for reader, (term, document, frequency) in zip(readers, postings, strict=True):
        damping = K1 * (1 - B + B * reader.columns.lengths.take(document) / mean_length)
        gains = idf[term] * frequency * (K1 + 1) / (frequency + damping)
        scores.append(np.bincount(document, gains, minlength=reader.listing.documents))
    return np.concatenate(scores, dtype=float)


def _idf(population: int, holding: Integers) -> Floats:
    return np.log1p((population - holding + 0.5) / (holding + 0.5))


def _with_meaning(scores: Floats, cosines: Floats) -> Floats:
    """Word score plus meaning, each as a share of the best. Words stand in for a missing vector."""
    words = scores / (scores.max() or 1)
    meaning = np.maximum(cosines, 0) / np.nanmax(cosines, initial=CLOSE)
    summed = words + np.where(np.isnan(cosines), words, meaning)
    return np.where((scores > 0) | (cosines >= CLOSE), summed, 0)


def _best(wanted: int, values: Integers | Floats, *, ties: Integers) -> Integers:
    """The positions of the `wanted` highest values, highest first."""
    contenders = np.arange(len(values))
    if 0 < wanted < len(values):
        contenders = np.flatnonzero(values >= np.partition(values, -wanted)[-wanted])
    return contenders[np.lexsort((ties[contenders], values[contenders]))[::-1][:wanted]]


class _Counts:
    """Counts matches by facet.

    A facet's own filter is lifted for its counts, which then say what choosing another value would
    give. The folders are never lifted: they are what the asker may read.
    """

    def __init__(self, scope: Scope) -> None:
        self.total = 0
        self.facets: dict[str, Counter[str]] = {facet: Counter() for facet in FACETS}
        self.widest = Scope(folders=scope.folders)
        self._scopes = {
            "folder": scope,
            "run": scope._replace(runs=None),
            "kind": scope._replace(kinds=None),
            "outcome": scope._replace(outcomes=None),
        }

    def add(self, reader: Reader, matched: Mask) -> Mask:
        """Counts one segment's matches in the `widest` scope, and returns those that pass every filter."""
        if not matched.any():
            return matched
        among = {facet: matched & reader.columns.within(scope) for facet, scope in self._scopes.items()}
        for facet, counts in self.facets.items():
            counts.update(reader.columns.count(facet, among[facet]))
        self.total += int(np.count_nonzero(among["folder"]))
        return among["folder"]


def _found(matches: list[ScoredKey], more: bool, counts: _Counts | None) -> MatchPage:
    if counts is None:
        return MatchPage(matches, more)
    commonest_first = {
        facet: dict(sorted(values.items(), key=lambda entry: (-entry[1], entry[0])))
        for facet, values in counts.facets.items()
    }
    return MatchPage(matches, more, counts.total, commonest_first)
