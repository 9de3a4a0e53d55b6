"""The two inverted lists of a segment: tokens for the every-word rule, terms for ranking.

Both list, for row `n`, the documents at `documents[starts[n]:starts[n + 1]]`.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import compress, count
from typing import NamedTuple, Self

import numpy as np

from kb.protocol.search import substrings
from kb.protocol.search.arrays import Arrays, Integers, Mask, narrowed, spans
from kb.protocol.search.terms import analysed

_DIGEST_SIZE = 8
_REMEMBERED = 200_000  # tokens, at about 150 bytes each
_MAX_FREQUENCY = 255  # BM25 has long stopped caring by then


class Postings(NamedTuple):
    """That row `rows[i]` is in `documents[i]`, so many more times."""

    rows: Integers
    documents: Integers
    times: Integers | int = 1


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
    def build(cls, tokens: Iterable[str], postings: Iterable[Postings]) -> Self:
        """The rows of `postings` are positions in `tokens`, which may repeat."""
        distinct, rows = numbered(tokens)
        used, starts, documents, _ = _invert(postings, rows, len(distinct))
        lines = "\n".join([*compress(distinct, used.tolist()), ""])
        text = substrings.padded(_utf8(lines))
        ends = narrowed(np.flatnonzero(text == ord("\n")))
        return cls(text, substrings.sketched(text), ends, starts, documents)

    def vocabulary(self) -> list[str]:
        return self.text.tobytes().decode(errors="surrogatepass").split()

    def holding(self, word: str, among: Mask) -> Mask:
        """The documents `among` that hold `word`, of two bytes or more."""
        lacking = among.copy()
        for found in substrings.find(_utf8(word), self.text, self.sketch):
            rows = np.searchsorted(self.ends, found.astype(self.ends.dtype))
            lacking[self.documents[spans(self.starts, rows)[0]]] = False
            # Tokens are listed as they first came, so the common ones are early and often settle it.
            if not lacking.any():
                break
        return among & ~lacking


@dataclass(frozen=True, eq=False)
class Terms(Arrays):
    """How often each term is in each document. A term is known by its 64-bit hash."""

    hashes: Integers  # sorted
    starts: Integers
    documents: Integers
    frequencies: Integers

    @classmethod
    def build(cls, hashes: Integers, postings: Iterable[Postings]) -> Self:
        """The rows of `postings` are positions in `hashes`, which may repeat."""
        distinct, rows = np.unique(hashes, return_inverse=True)
        used, *lists = _invert(postings, rows, len(distinct))
        return cls(distinct[used], *lists)

    def holding(self, hashes: Integers, among: Mask) -> tuple[Integers, Integers, Integers]:
        """For each document `among` and term that it holds: the term's position, the document, how often."""
        rows = np.searchsorted(self.hashes, hashes)
        known = np.flatnonzero(np.searchsorted(self.hashes, hashes, side="right") > rows)
        positions, lengths = spans(self.starts, rows[known])
        wanted = among.take(self.documents[positions])
        positions = positions[wanted]
        return np.repeat(known, lengths)[wanted], self.documents[positions], self.frequencies[positions]


def hashed(words: Iterable[str]) -> Integers:
    return np.frombuffer(b"".join(map(_digest, words)), "<i8")


def term_hashes(tokens: Iterable[str]) -> tuple[Integers, Integers]:
    """The hashes of each token's terms, laid end to end, and where those of each token start."""
    digests = list(map(_digests.__getitem__, tokens))
    lengths = np.fromiter(map(len, digests), np.intp, len(digests))
    return np.frombuffer(b"".join(digests), "<i8"), np.concatenate([[0], np.cumsum(lengths // _DIGEST_SIZE)])


class _Digests(dict[str, bytes]):
    """The digests of each token's terms. A plain dict, since indexing looks up every distinct token."""

    def __missing__(self, token: str) -> bytes:
        digests = b"".join(map(_digest, analysed(token)))
        if len(token) <= 32:  # longer ones seldom come again
            if len(self) >= _REMEMBERED:
                self.clear()
            self[token] = digests
        return digests


_digests = _Digests()


def _digest(word: str) -> bytes:
    return blake2b(_utf8(word), digest_size=_DIGEST_SIZE).digest()


def numbered(words: Iterable[str]) -> tuple[list[str], Integers]:
    """The distinct words, and the position among them of each of `words`."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    positions = np.fromiter(map(numbers.__getitem__, words), np.int32)
    return list(numbers), positions


def owners(lengths: Sequence[int] | Integers) -> Integers:
    """For runs of these lengths laid end to end, the run that each position belongs to."""
    return np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)


def _invert(
    postings: Iterable[Postings], rows: Integers, height: int
) -> tuple[Mask, Integers, Integers, Integers]:
    """Groups postings under `rows[row]`: which have any, where those start, their documents, how often.

    Each posting is packed into one number, which is sorted in place: this is the peak of a merge's memory.
    """
    packed = np.concatenate(
        [rows[part.rows].astype(np.int64) << 32 | part.documents << 8 | part.times for part in postings]
    )
    packed.sort()
    times = packed.astype(np.uint8)
    packed >>= 8
    first = np.ones(len(packed), bool)
    first[1:] = packed[1:] != packed[:-1]
    if not first.all():
        times = np.minimum(np.add.reduceat(times, np.flatnonzero(first), dtype=np.int32), _MAX_FREQUENCY)
        packed = packed[first]
    edges = np.searchsorted(packed, np.arange(height + 1) << 24)
    used = edges[1:] > edges[:-1]
    packed &= 0xFFFFFF
    return used, narrowed(np.append(edges[:-1][used], len(packed))), narrowed(packed), narrowed(times)


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
