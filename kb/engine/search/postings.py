"""Inverts each document's words into each word's documents."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import AnyStr, NamedTuple

import numpy as np

from kb.engine.search.arrays import Integers, narrowed

_MAX_FREQUENCY = 255  # fits a byte, and BM25's score hardly rises beyond it


class Postings(NamedTuple):
    """The token or term numbered `rows[i]` occurs `times[i]` times in `documents[i]`. Repeats add up."""

    rows: Integers
    documents: Integers
    times: Integers | int = 1


def numbered(words: Iterable[AnyStr]) -> tuple[list[AnyStr], Integers]:
    """The distinct words, and the position among them of each of `words`."""
    numbers: dict[AnyStr, int] = defaultdict(count().__next__)
    positions = np.fromiter(map(numbers.__getitem__, words), np.int32)
    return list(numbers), positions


def owners(lengths: Sequence[int] | Integers) -> Integers:
    """For runs of these lengths laid end to end, the run that each position belongs to."""
    return np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)


def invert(postings: Iterable[Postings], rows: Integers, height: int) -> tuple[Integers, Integers, Integers]:
    """Groups postings under `rows[row]`: how many documents each has, those documents, and how often.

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
    holders = np.diff(np.searchsorted(packed, np.arange(height + 1) << 24))
    packed &= 0xFFFFFF
    return holders, narrowed(packed), narrowed(times)


def utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
