"""Finding a word in a long run of bytes without reading most of it.

The bytes are cut into blocks. A sketch has a row for each hash of two or three bytes, with a bit for
each block that has such a sequence. Only blocks whose bits are all set for a word can hold it.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from kb.protocol.search.arrays import Integers

_BLOCK = 256
_OVERLAP = 16  # a block also covers this much of the next, for the start of a word that runs over
_FIRST_BATCH = 256  # blocks
_HASH_BITS = 11
_GOLDEN = np.uint32(2_654_435_761)  # Knuth's multiplicative hash


def padded(lines: bytes) -> Integers:
    """`lines`, with empty ones added to fill the last block."""
    return np.frombuffer(lines + b"\n" * (-len(lines) % _BLOCK + _OVERLAP), np.uint8)


def sketched(text: Integers) -> Integers:
    blocks = _blocks(text)
    sketch = np.zeros((1 << _HASH_BITS, -(-len(blocks) // 8)), np.uint8)
    for bit in range(8):  # an eighth of the blocks at a time, which also keeps the hashes small in memory
        hashes = _hashes(blocks[bit::8])
        sketch[hashes, np.arange(len(hashes))[:, None]] |= 1 << bit
    return sketch


def find(word: bytes, text: Integers, sketch: Integers) -> Iterator[Integers]:
    """Each place where `word`, of two bytes or more and without a line break, starts in `text`.

    The places come in growing batches, from the start, so that a caller may stop when it has enough.
    """
    possible = np.bitwise_and.reduce(sketch[_word_hashes(word[:_OVERLAP])])
    numbers = np.flatnonzero(np.unpackbits(possible, bitorder="little").view(bool))
    start, end = 0, _FIRST_BATCH
    while start < len(numbers):
        yield _find_in(numbers[start:end], word, text)
        start, end = end, end * 4


def _find_in(numbers: Integers, word: bytes, text: Integers) -> Integers:
    blocks = _blocks(text)[numbers]
    hits = np.flatnonzero((blocks[:, :_BLOCK] == word[0]) & (blocks[:, 1 : _BLOCK + 1] == word[1]))
    found = numbers[hits // _BLOCK] * _BLOCK + hits % _BLOCK
    for offset in range(2, len(word)):
        if len(found):
            found = found[text[found + offset] == word[offset]]
    return found


def _blocks(text: Integers) -> Integers:
    """A view with a row for each block and its overlap."""
    return np.ndarray((len(text) // _BLOCK, _BLOCK + _OVERLAP), np.uint8, text.data, strides=(_BLOCK, 1))


def _hashes(rows: Integers) -> Integers:
    pairs = rows[..., :-1].astype(np.uint32) << 8 | rows[..., 1:]
    triples = pairs[..., :-1] << 8 | rows[..., 2:]
    return np.concatenate([pairs, triples], axis=-1) * _GOLDEN >> (32 - _HASH_BITS)


@lru_cache(maxsize=64)  # a search asks again for each segment
def _word_hashes(word: bytes) -> Integers:
    return _hashes(np.frombuffer(word, np.uint8))
