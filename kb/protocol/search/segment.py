"""A segment: the index of a batch of documents. It never changes; a merge makes a new one."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from kb.protocol.search.arrays import Integers, Mask, spans
from kb.protocol.search.documents import Columns, Document
from kb.protocol.search.postings import Postings, Terms, Tokens, hashed, numbered, owners, term_hashes

TITLE_WEIGHT = 3


class Segment(NamedTuple):
    columns: Columns
    tokens: Tokens
    terms: Terms

    @classmethod
    def build(cls, documents: Sequence[Document]) -> Self:
        texts = [text.split() for document in documents for text in (document.title, document.body)]
        tokens, occurrences = numbered(chain.from_iterable(texts))
        fields = owners([len(text) for text in texts])  # each document's title, then its body

        # Each distinct token is analysed once, and numpy spreads its terms over its occurrences.
        hashes, starts = term_hashes(tokens)
        positions, terms_each = spans(starts, occurrences)
        term_fields = np.repeat(fields, terms_each)
        terms = Postings(positions, term_fields // 2, np.where(term_fields % 2, 1, TITLE_WEIGHT))
        lengths = np.bincount(terms.documents, terms.times, minlength=len(documents)).astype(np.int64)

        return cls(
            Columns.build(documents, lengths=lengths),
            Tokens.build(map(str.casefold, tokens), [Postings(occurrences, fields // 2)]),
            Terms.build(hashes, [terms]),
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
            Tokens.build(chain.from_iterable(map(Tokens.vocabulary, tokens)), _joined(tokens, numbers)),
            Terms.build(np.concatenate([part.hashes for part in terms]), _joined(terms, numbers)),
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


def _joined(parts: Sequence[Tokens | Terms], numbers: Sequence[Integers]) -> Iterator[Postings]:
    """The postings that `parts` were built from, under new document numbers; -1 drops a document."""
    first_row = 0
    for part, renumbered in zip(parts, numbers, strict=True):
        documents = renumbered[part.documents]
        live = documents >= 0
        times = part.frequencies[live] if isinstance(part, Terms) else 1
        yield Postings(_rows(part)[live] + first_row, documents[live], times)
        first_row += len(part.starts) - 1
