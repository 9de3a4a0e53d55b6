"""The list that ranked search reads: how often each term is in each document of a segment."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self

import numpy as np

from kb.engine.search.arrays import Arrays, Integers, Mask, narrowed, spans
from kb.engine.search.postings import Postings, invert, owners, utf8
from kb.text.terms import piece_terms, pieces

_DIGEST_SIZE = 8
_REMEMBERED = 100_000  # pieces, at about 130 bytes each
_END = 0  # in place of a hash, after each token's terms


@dataclass(frozen=True, eq=False)
class Terms(Arrays):
    """The term with the hash `hashes[n]` is in the documents at `documents[starts[n]:starts[n + 1]]`."""

    hashes: Integers  # sorted, of 64 bits
    starts: Integers
    documents: Integers
    frequencies: Integers

    @classmethod
    def build(cls, hashes: Integers, postings: Iterable[Postings]) -> Self:
        """The rows of `postings` are positions in `hashes`, which may repeat."""
        distinct, rows = np.unique(hashes, return_inverse=True)
        holders, documents, frequencies = invert(postings, rows, len(distinct))
        used = holders > 0
        return cls(distinct[used], narrowed(np.append(0, np.cumsum(holders[used]))), documents, frequencies)

    def postings(self) -> Postings:
        return Postings(owners(np.diff(self.starts)), self.documents, self.frequencies)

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


def term_hashes(tokens: Sequence[str]) -> tuple[Integers, Integers]:
    """The hashes of each token's terms, laid end to end, and where those of each token start."""
    # All tokens go through the pattern at once, which spares a call in Python for each.
    hashes = np.frombuffer(b"".join(map(_digests.__getitem__, pieces("\n".join([*tokens, ""])))), "<i8")
    ends = np.flatnonzero(hashes == _END)
    return np.delete(hashes, ends), np.append(0, ends - np.arange(len(ends)))


class _Digests(dict[str, bytes]):
    """The digests of each piece's terms. A plain dict, since indexing looks up every piece."""

    def __missing__(self, piece: str) -> bytes:
        digests = _END.to_bytes(_DIGEST_SIZE) if piece == "\n" else b"".join(map(_digest, piece_terms(piece)))
        if len(piece) <= 32:  # longer ones seldom come again
            if len(self) >= _REMEMBERED:
                self.clear()
            self[piece] = digests
        return digests


_digests = _Digests()


def _digest(word: str) -> bytes:
    return blake2b(utf8(word), digest_size=_DIGEST_SIZE).digest()
