"""Finding a word in a long run of bytes without reading most of it.

The bytes are cut into blocks. A sketch has a row for each hash of two or three bytes, with a bit for
each block that has such a sequence. Only blocks whose bits are all set for a word can hold it.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from kb.engine.search.arrays import Integers

BLOCK = 256
_OVERLAP = 16  # a block also covers this much of the next, for the start of a word that runs over
_HASH_BITS = 11
_SKETCHED_AT_ONCE = 128  # blocks, whose hashes then fit the processor's cache
_GOLDEN = np.uint32(2_654_435_761)  # Knuth's multiplicative hash


def padded(lines: Sequence[bytes]) -> Integers:
    """`lines` as one text, with empty ones added to fill the last block."""
    length = sum(map(len, lines)) + len(lines)
    return np.frombuffer(b"\n".join([*lines, b"\n" * (-length % BLOCK + _OVERLAP)]), np.uint8)


def sketched(text: Integers) -> Integers:
    blocks = _blocks(text)
    sketch = np.empty((1 << _HASH_BITS, -(-len(blocks) // 8)), np.uint8)
    for start in range(0, len(blocks), _SKETCHED_AT_ONCE):
        hashes = _hashes(blocks[start : start + _SKETCHED_AT_ONCE])
        has = np.zeros((len(sketch), len(hashes)), bool)
        has.ravel()[hashes * np.intp(len(hashes)) + np.arange(len(hashes))[:, None]] = True
        sketch[:, start // 8 : (start + _SKETCHED_AT_ONCE) // 8] = np.packbits(has, axis=1, bitorder="little")
    return sketch


def possible(word: bytes, sketch: Integers) -> Integers:
    """The numbers of the blocks in which `word`, of two bytes or more and without a line break, may start."""
    bits = np.bitwise_and.reduce(sketch.take(_word_hashes(word[:_OVERLAP]), axis=0))
    return np.unpackbits(bits, bitorder="little").view(bool).nonzero()[0]


def find(word: bytes, text: Integers, numbers: Integers) -> Integers:
    """Each place where `word` starts in the blocks of `text` that have these numbers."""
    flat = text[:-_OVERLAP].reshape(-1, BLOCK).take(numbers, axis=0).ravel()
    second = np.empty(len(flat), bool)
    np.equal(flat[1:], word[1], out=second[:-1])
    second[BLOCK - 1 :: BLOCK] = True  # a block's last byte is followed in `flat` by an unrelated block
    hits = ((flat == word[0]) & second).nonzero()[0]
    found = numbers.take(hits // BLOCK) * BLOCK + (hits & (BLOCK - 1))
    for offset in range(1, len(word)):
        if len(found):
            found = found[text[offset:].take(found) == word[offset]]
    return found


def _blocks(text: Integers) -> Integers:
    """A view with a row for each block and its overlap."""
    return np.ndarray((len(text) // BLOCK, BLOCK + _OVERLAP), np.uint8, text.data, strides=(BLOCK, 1))


def _hashes(rows: Integers) -> Integers:
    pairs = rows[..., :-1].astype(np.uint32) << 8 | rows[..., 1:]
    triples = pairs[..., :-1] << 8 | rows[..., 2:]
    return np.concatenate([pairs, triples], axis=-1) * _GOLDEN >> (32 - _HASH_BITS)


@lru_cache(maxsize=64)  # a search asks again for each segment
def _word_hashes(word: bytes) -> Integers:
    return _hashes(np.frombuffer(word, np.uint8))
