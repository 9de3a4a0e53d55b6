"""Every distinct wording of a catalog's tries, to be found by its terms or by its meaning."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.engine.encoder import Vector
from kb.engine.tried.clauses import MAX_TERMS, Clause, Role, Wording
from kb.engine.tried.spellings import SHORTEST_PART, Terms, initials_in, is_part, joins
from kb.engine.tried.tables import Postings, Rows, Table
from kb.text.names import LIGHT, MINOR, NEAR, WELL_KNOWN

Scores = NDArray[np.float32]

# How surely a term stands for another. From SURE on, it counts as a use of that term.
EXACT, SURE, LIKELY, FAINT = 1.0, 0.8, 0.5, 0.25

_WORDLESS = Clause(("",), "")


def is_abbreviation(term: str, clause: Clause) -> bool:
    return term in clause.initials or set(term).isdisjoint("aeiouy")


class Hits(NamedTuple):
    """The clauses that hold a term in some spelling. A clause may come twice."""

    clauses: Rows
    places: Rows  # a bit for each of the clause's terms that stands for it
    strength: Scores

    @classmethod
    def of(cls, found: list[tuple[Rows, float]]) -> "Hits":
        packed = np.concatenate([np.empty(0, np.int64), *(postings for postings, _ in found)])
        strength = np.repeat(np.array([s for _, s in found], np.float32), [len(p) for p, _ in found])
        return cls(packed >> MAX_TERMS, packed & ((1 << MAX_TERMS) - 1), strength)


class Wordings:
    def __init__(self) -> None:
        self.all: list[Wording] = []
        self._numbers: dict[Wording, int] = {}
        self.table = Table(first_clause="q", subjects="B")
        self.clauses = Table(
            wording="q",
            terms="B",
            light="H",
            given_up="H",
            role="B",
            direction="b",
            off="B",
            setting="B",
            noun="H",
        )
        # A posting is a clause's number, followed by a bit for each of its places.
        self._terms = Postings[str]()
        self._initials = Postings[str]()
        self._abbreviations = Postings[str]()
        self._pairs = Postings[tuple[str, str]]()
        self._pairs_from: defaultdict[str, list[str]] = defaultdict(list)
        self._by_start: defaultdict[str, list[str]] = defaultdict(list)
        self._by_end: defaultdict[str, list[str]] = defaultdict(list)

    def number(self, wording: Wording) -> int:
        """Files it if it is new."""
        if (number := self._numbers.get(wording)) is None:
            number = self._numbers[wording] = self.table.append(self.clauses.size, len(wording.head) or 1)
            self.all.append(wording)
            for clause in wording.clauses or [_WORDLESS]:
                self._file(clause, number)
        return number

    def _file(self, clause: Clause, wording: int) -> None:
        terms = clause.terms
        light, given_up = (
            sum(1 << place for place, term in enumerate(terms) if term in some)
            for some in (LIGHT if clause.setting else MINOR, clause.given_up)
        )
        row = (
            wording,
            len(terms),
            light,
            given_up,
            clause.role,
            clause.direction,
            clause.off,
            clause.is_setting,
            1 << terms.index(noun) if (noun := clause.noun) in terms else 0,
        )
        posting = self.clauses.append(*row) << MAX_TERMS
        for place, term in enumerate(terms):
            if term not in self._terms and len(term) >= SHORTEST_PART and term.isascii():
                self._by_start[term[:SHORTEST_PART]].append(term)
                self._by_end[term[-SHORTEST_PART:]].append(term)
            self._terms.add(term, posting | 1 << place)
            if is_abbreviation(term, clause):
                self._abbreviations.add(term, posting | 1 << place)
        if clause.role == Role.HEAD:
            for initials, place in initials_in(terms):
                self._initials.add(initials, posting | ((1 << len(initials)) - 1) << place)
            for place, pair in enumerate(pairwise(terms)):
                if pair not in self._pairs:
                    self._pairs_from[pair[0]].append(pair[1])
                self._pairs.add(pair, posting | 3 << place)

    def spellings(self, term: str, *, abbreviation: bool) -> Iterator[tuple[Rows, float]]:
        """The postings of what another writer may have put for `term`, each with its strength."""
        yield self._terms[term], EXACT
        yield from ((self._terms[other], LIKELY) for other in sorted(NEAR.get(term, ())))
        if not term.isascii():
            return
        if term not in WELL_KNOWN and (abbreviation or (len(term) > 2 and term not in MINOR)):
            yield self._initials[term], SURE if abbreviation and len(term) > 2 else LIKELY
        for other in {
            *self._by_start.get(term[:SHORTEST_PART], ()),
            *self._by_end.get(term[-SHORTEST_PART:], ()),
        }:
            if other != term and (is_part(term, other) or is_part(other, term)):
                yield self._terms[other], SURE if min(len(term), len(other)) > SHORTEST_PART else LIKELY
        for first in (term[:length] for length in range(1, len(term) - 1)):
            for second in self._pairs_from.get(first, ()):
                if joins(term, first, second):
                    yield self._pairs[first, second], EXACT

    def shortenings(self, terms: Terms) -> Iterator[tuple[Terms, Rows, float]]:
        """Neighbours among `terms`, with the postings of one word that stands for them all."""
        for initials, place in initials_in(terms):
            words = terms[place : place + len(initials)]
            is_free = initials not in terms and initials not in WELL_KNOWN
            if is_free and initials in self._terms and not MINOR.issuperset(words):
                is_long = len(initials) > 2
                yield words, self._abbreviations[initials], SURE if is_long else LIKELY
                if is_long:
                    yield words, self._terms[initials], FAINT
        for pair in pairwise(terms):
            for word in self._by_start.get("".join(pair)[:SHORTEST_PART], ()):
                if joins(word, *pair):
                    yield pair, self._terms[word], EXACT

    def holding_all(self, terms: Terms) -> Rows:
        """Postings of the clauses that hold a whole name."""
        found = self._terms[terms[0]]
        for term in terms[1:]:
            other = self._terms[term]
            _, ours, theirs = np.intersect1d(
                found >> MAX_TERMS, other >> MAX_TERMS, True, return_indices=True
            )
            found = found[ours] | other[theirs]
        return found


class Vectors:
    """The embeddings of wordings, by their numbers."""

    def __init__(self, dimensions: int = 0) -> None:
        self._vectors = np.zeros((0, dimensions), np.int8)
        self._signs = np.zeros((-(-dimensions // 64), 0), np.uint64)
        self._norms = np.zeros(0, np.float32)

    def set(self, number: int, vector: Vector) -> None:
        if number >= len(self._norms):
            more = number + 1
            self._vectors = np.pad(self._vectors, ((0, more), (0, len(vector) - self._vectors.shape[1])))
            self._signs = np.pad(self._signs, ((0, len(_signs(vector)) - len(self._signs)), (0, more)))
            self._norms = np.pad(self._norms, (0, more))
        self._vectors[number], self._signs[:, number] = vector, _signs(vector)
        self._norms[number] = np.linalg.norm(vector.astype(np.float32))

    def nearest(self, vector: Vector, among: Rows, count: int) -> Rows:
        """About the closest. Comparing signs alone is many times quicker than a cosine."""
        among = among[among < len(self._norms)]
        if len(among) <= count:
            return among
        apart = np.zeros(len(self._norms), np.uint16)
        for signs, own in zip(self._signs, _signs(vector), strict=True):
            apart += np.bitwise_count(signs ^ own)
        return among[np.argpartition(apart[among], count)[:count]]

    def cosines(self, vector: Vector, numbers: Rows) -> Scores:
        """NaN for a wording that has no vector yet."""
        cosines = np.full(len(numbers), np.nan, np.float32)
        known = numbers < len(self._norms)
        known[known] = self._norms[numbers[known]] > 0
        if known.any():
            asked, rows = vector.astype(np.float32), numbers[known]
            # Not `@`: that hands the work to BLAS's threads, which crawl when the cores are busy.
            products = np.einsum("ij,j->i", self._vectors[rows], asked)
            cosines[known] = products / (self._norms[rows] * np.linalg.norm(asked))
        return cosines


def _signs(vector: Vector) -> NDArray[np.uint64]:
    return np.packbits(np.concatenate([vector > 0, np.zeros(-len(vector) % 64, bool)])).view(np.uint64)
