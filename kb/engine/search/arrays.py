"""Records of numpy arrays that are stored as one blob and read back without copying."""

import json
import math
import struct
import zlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

_WORD = struct.Struct("<Q")


class Damaged(Exception):
    """Stored arrays are not as they were written."""


@dataclass(frozen=True, eq=False)
class Arrays:
    """Subclasses declare one field for each array. The blob is a checksum, then padded chunks."""

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in vars(self).values())

    def pack(self) -> bytes:
        arrays = vars(self).values()
        layout = json.dumps([(array.dtype.str, array.shape) for array in arrays]).encode()
        chunks, checksum = [], 0
        for data in (
            _WORD.pack(len(layout)),
            layout,
            *(array.ravel().view(np.uint8).data for array in arrays),
        ):
            for chunk in (data, bytes(_padded(len(data)) - len(data))):
                chunks.append(chunk)
                checksum = zlib.crc32(chunk, checksum)
        return b"".join([_WORD.pack(checksum), *chunks])  # the only copy of what may be megabytes

    @classmethod
    def unpack(cls, blob: bytes) -> Self:
        content = memoryview(blob)[_WORD.size :]
        if not content or blob[: _WORD.size] != _WORD.pack(zlib.crc32(content)):
            raise Damaged("its checksum is wrong")
        (length,) = _WORD.unpack_from(content)
        offset = _WORD.size + _padded(length)
        arrays = []
        for dtype, shape in json.loads(bytes(content[_WORD.size :][:length])):
            arrays.append(np.frombuffer(content, dtype, math.prod(shape), offset).reshape(shape))
            offset += _padded(arrays[-1].nbytes)
        return cls(*arrays)


def _padded(length: int) -> int:
    return length + -length % _WORD.size


def narrowed(values: Integers) -> Integers:
    """`values`, none negative, in the smallest type that holds them."""
    return values.astype(np.min_scalar_type(values.max(initial=0)))


def spans(starts: Integers, rows: Integers) -> tuple[Integers, Integers]:
    """Every position from `starts[row]` up to `starts[row + 1]` for each row, and how many each has."""
    ends = starts.take(rows + 1).astype(np.intp)
    lengths = ends - starts.take(rows)
    positions = (ends - lengths.cumsum()).repeat(lengths)
    positions += np.arange(len(positions))
    return positions, lengths
