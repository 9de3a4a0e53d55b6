"""A segment: the index of a batch of documents. It never changes; a merge makes a new one.

It is stored as a row (`store.Listing`) and three blobs, each a record of arrays (`arrays.Arrays`):

    Listing   id, sizes, key range, and `removed`: a bit for each document, the only part that changes

    Columns   document n ─► keys[n], seqs[n], lengths[n], labels[facet][n] ─► names

    Tokens    text    "lr=0.04\\n" "warmup\\n" … │ "cosine decay\\n" "rmsnorm\\n" …   for every-word search
                      a line for each shared token │ a line for each document's other tokens
              sketch  which blocks of `text` may hold a word (`substrings`)
              ends    a position in `text` ─► line i ─► documents[starts[i]:starts[i + 1]]

    Terms     hashes  a stem's hash ─► row i ─► documents[starts[i]:starts[i + 1]]    for BM25
                                                frequencies[starts[i]:starts[i + 1]]

    a blob    CRC-32 │ length of the layout │ layout (JSON: each array's type and shape) │ arrays
              each padded to 8 bytes
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from kb.engine.search.arrays import Integers, Mask, spans
from kb.engine.search.documents import Columns, Document
from kb.engine.search.postings import Postings, numbered, owners
from kb.engine.search.ranking import Terms, hashed, term_hashes
from kb.engine.search.tokens import Tokens, folded

TITLE_WEIGHT = 3
# A merge of up to this many bytes of tokens splits the documents' own lines again, to find the tokens that
# are shared now. A larger merge would find few more, and keeps the lines whole.
_REGROUPED = 600_000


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
            Tokens.build(folded(tokens), [Postings(occurrences, fields // 2)], population=len(documents)),
            Terms.build(hashes, [terms]),
        )

    @classmethod
    def merge(cls, segments: Sequence[Self], live: Sequence[Mask]) -> Self:
        """One segment with the `live` documents of each."""
        keep = np.concatenate(live)
        renumbered = np.where(keep, np.cumsum(keep, dtype=np.int32) - 1, -1)
        numbers = np.split(renumbered, np.cumsum([len(mask) for mask in live])[:-1])
        columns, tokens, terms = zip(*segments, strict=True)
        regrouped = sum(len(part.text) for part in tokens) <= _REGROUPED
        return cls(
            Columns.merge(columns, keep),
            _merged_tokens(
                map(Tokens.tokens if regrouped else Tokens.lines, tokens), numbers, int(keep.sum())
            ),
            Terms.build(
                np.concatenate([part.hashes for part in terms]),
                _joined(((len(part.hashes), part.postings()) for part in terms), numbers),
            ),
        )

    def entries(self) -> Iterator[tuple[int, dict[str, object]]]:
        """Each document's key and all that is indexed of it, in a form that merging does not change."""
        columns, tokens, terms = self
        token_sums, term_sums = np.zeros((2, len(columns.keys)), np.int64)
        words, held = tokens.tokens()
        np.add.at(
            token_sums,
            held.documents,
            hashed(word.decode(errors="surrogatepass") for word in words)[held.rows],
        )
        np.add.at(term_sums, terms.documents, terms.hashes[terms.postings().rows] * terms.frequencies)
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


def _merged_tokens(
    parts: Iterable[tuple[list[bytes], Postings]], numbers: Sequence[Integers], population: int
) -> Tokens:
    lines, postings = zip(*parts, strict=True)
    joined = _joined(zip(map(len, lines), postings, strict=True), numbers)
    return Tokens.build(chain.from_iterable(lines), joined, population=population)


def _joined(parts: Iterable[tuple[int, Postings]], numbers: Sequence[Integers]) -> Iterator[Postings]:
    """Renumbers each part's (row count, postings) to follow the part before. Document -1 is dropped."""
    first_row = 0
    for (height, (rows, documents, times)), renumbered in zip(parts, numbers, strict=True):
        documents = renumbered[documents]
        live = documents >= 0
        yield Postings(
            rows[live] + first_row, documents[live], times if isinstance(times, int) else times[live]
        )
        first_row += height
