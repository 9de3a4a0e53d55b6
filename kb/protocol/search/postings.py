"""The two inverted lists of a segment: tokens for the every-word rule, terms for ranking.

Both list, for row `n`, the documents at `documents[starts[n]:starts[n + 1]]`.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import compress, count
from typing import Self

import numpy as np

from kb.protocol.search import substrings
from kb.protocol.search.arrays import Arrays, Integers, Mask, narrowed, spans

_MAX_FREQUENCY = 255  # BM25 has long stopped caring by then


@dataclass(frozen=True, eq=False)
class Tokens(Arrays):
    """The case-folded runs of text between whitespace.

    A query word holds no whitespace, so it is in a text exactly when it is inside one of its tokens.
    Searching the distinct tokens therefore answers the every-word rule for any word in any script.
    """

    text: Integers  # UTF-8, a line for each token
    sketch: Integers
    ends: Integers  # where in `text` each line ends
    starts: Integers
    documents: Integers

    @classmethod
    def build(cls, tokens: Sequence[str], occurrences: Integers, documents: Integers) -> Self:
        """From the fact that `tokens[occurrences[i]]` is in `documents[i]`. Tokens may repeat."""
        distinct, rows = numbered(tokens)
        used, starts, documents, _ = _invert(rows[occurrences], documents, len(distinct))
        lines = "\n".join([*compress(distinct, used.tolist()), ""])
        text = substrings.padded(_utf8(lines))
        ends = narrowed(np.flatnonzero(text == ord("\n")))
        return cls(text, substrings.sketched(text), ends, starts, documents)

    def vocabulary(self) -> list[str]:
        return self.text.tobytes().decode(errors="surrogatepass").split()

    def holding(self, word: str) -> Integers:
        """The documents that hold `word`, of two bytes or more, with repeats."""
        found = substrings.find(_utf8(word), self.text, self.sketch)
        rows = np.searchsorted(self.ends, found.astype(self.ends.dtype))
        return self.documents[spans(self.starts, rows)[0]]


@dataclass(frozen=True, eq=False)
class Terms(Arrays):
    """How often each term is in each document. A term is known by its 64-bit hash."""

    hashes: Integers  # sorted
    starts: Integers
    documents: Integers
    frequencies: Integers

    @classmethod
    def build(cls, hashes: Integers, occurrences: Integers, documents: Integers) -> Self:
        """From the fact that `hashes[occurrences[i]]` is in `documents[i]`, once more for each `i`."""
        distinct, rows = np.unique(hashes, return_inverse=True)
        used, starts, documents, frequencies = _invert(rows[occurrences], documents, len(distinct))
        return cls(distinct[used], starts, documents, narrowed(np.minimum(frequencies, _MAX_FREQUENCY)))

    def holding(self, hashes: Integers, among: Mask) -> tuple[Integers, Integers, Integers]:
        """For each document `among` and term that it holds: the term's position, the document, how often."""
        rows = np.searchsorted(self.hashes, hashes)
        known = np.flatnonzero(np.searchsorted(self.hashes, hashes, side="right") > rows)
        positions, lengths = spans(self.starts, rows[known])
        wanted = among.take(self.documents[positions])
        positions = positions[wanted]
        return np.repeat(known, lengths)[wanted], self.documents[positions], self.frequencies[positions]


def hashed(words: Iterable[str]) -> Integers:
    digests = (blake2b(_utf8(word), digest_size=8).digest() for word in words)
    return np.frombuffer(b"".join(digests), "<i8")


def numbered(words: Iterable[str]) -> tuple[list[str], Integers]:
    """The distinct words, and the position among them of each of `words`."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    positions = np.fromiter(map(numbers.__getitem__, words), np.int32)
    return list(numbers), positions


def owners(lengths: Sequence[int] | Integers) -> Integers:
    """For runs of these lengths laid end to end, the run that each position belongs to."""
    return np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)


def _invert(rows: Integers, documents: Integers, height: int) -> tuple[Mask, Integers, Integers, Integers]:
    """Groups pairs by row: which rows have any, where those start, their documents, each pair's count."""
    pairs, counts = np.unique(rows.astype(np.int64) << 32 | documents, return_counts=True)
    lengths = np.bincount(pairs >> 32, minlength=height)
    used = lengths > 0
    starts = np.concatenate([[0], np.cumsum(lengths[used])])
    return used, narrowed(starts), narrowed(pairs & 0xFFFFFFFF), counts


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
