"""A segment: the index of a batch of documents. It never changes; a merge makes a new one."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from kb.protocol.search.arrays import Integers, Mask, spans
from kb.protocol.search.documents import Columns, Document
from kb.protocol.search.postings import Terms, Tokens, hashed, numbered, owners
from kb.protocol.search.terms import token_terms

TITLE_WEIGHT = 3


class Segment(NamedTuple):
    columns: Columns
    tokens: Tokens
    terms: Terms

    @classmethod
    def build(cls, documents: Sequence[Document]) -> Self:
        texts = [document.title.split() * TITLE_WEIGHT + document.body.split() for document in documents]
        tokens, occurrences = numbered(chain.from_iterable(texts))
        holders = owners([len(text) for text in texts])

        # Each distinct token is analysed once, and numpy spreads its terms over its occurrences.
        analysed = [token_terms(token) for token in tokens]
        terms, term_numbers = numbered(chain.from_iterable(analysed))
        positions, terms_each = spans(np.cumsum([0, *map(len, analysed)]), occurrences)
        term_holders = np.repeat(holders, terms_each)

        return cls(
            Columns.build(documents, lengths=np.bincount(term_holders, minlength=len(documents))),
            Tokens.build([token.casefold() for token in tokens], occurrences, holders),
            Terms.build(hashed(terms), term_numbers[positions], term_holders),
        )

    @classmethod
    def merge(cls, segments: Sequence[Self], live: Sequence[Mask]) -> Self:
        """One segment with the `live` documents of each."""
        keep = np.concatenate(live)
        renumbered = np.where(keep, np.cumsum(keep, dtype=np.int32) - 1, -1)
        numbers = np.split(renumbered, np.cumsum([len(mask) for mask in live])[:-1])
        columns, tokens, terms = zip(*segments, strict=True)
        return cls(
            Columns.merge(columns, keep),
            Tokens.build(
                [token for part in tokens for token in part.vocabulary()], *_joined(tokens, numbers)
            ),
            Terms.build(np.concatenate([part.hashes for part in terms]), *_joined(terms, numbers)),
        )

    def entries(self) -> Iterator[tuple[int, dict[str, object]]]:
        """Each document's key and all that is indexed of it, in a form that merging does not change."""
        columns, tokens, terms = self
        token_sums, term_sums = np.zeros((2, len(columns.keys)), np.int64)
        np.add.at(token_sums, tokens.documents, hashed(tokens.vocabulary())[_rows(tokens)])
        np.add.at(term_sums, terms.documents, terms.hashes[_rows(terms)] * terms.frequencies)
        values = {
            "seq": columns.seqs,
            "filters": columns.names[columns.labels.T],
            "words": token_sums,
            "ranking": np.column_stack([term_sums, columns.lengths]),
        }
        for key, *entry in zip(
            columns.keys.tolist(), *(array.tolist() for array in values.values()), strict=True
        ):
            yield key, dict(zip(values, entry, strict=True))


def _rows(part: Tokens | Terms) -> Integers:
    return owners(np.diff(part.starts))


def _joined(parts: Sequence[Tokens | Terms], numbers: Sequence[Integers]) -> tuple[Integers, Integers]:
    """The occurrences that `parts` were built from, under new document numbers; -1 drops a document."""
    rows, documents, first_row = [], [], 0
    for part, renumbered in zip(parts, numbers, strict=True):
        holders = renumbered[part.documents]
        times = (holders >= 0) * (part.frequencies if isinstance(part, Terms) else 1)
        rows.append(np.repeat(_rows(part) + first_row, times))
        documents.append(np.repeat(holders, times))
        first_row += len(part.starts) - 1
    return np.concatenate(rows), np.concatenate(documents)
