"""The thing being optimised: how small a table of sensor readings can be packed, and unpacked again."""

import itertools
import lzma
import random
import struct
import zlib
from dataclasses import dataclass

Rows = list[tuple[int, ...]]
COLUMNS = 4


@dataclass(frozen=True)
class Recipe:
    level: int = 6
    window_bits: int = 15
    strategy: int = zlib.Z_DEFAULT_STRATEGY
    by_column: bool = False
    differences: bool = False
    rounded: bool = False
    int_format: str = "i"
    lzma: bool = False


def readings() -> Rows:
    """A time, and three values that drift."""
    chance, row, rows = random.Random(7), (1_700_000_000, 2150, 101_325, 480), []
    for _ in range(20_000):
        steps = (60, chance.randint(-2, 2), chance.randint(-9, 9), chance.choice([-1, 0, 0, 0, 1]))
        row = tuple(value + step for value, step in zip(row, steps, strict=True))
        rows.append(row)
    return rows


def pack(rows: Rows, recipe: Recipe) -> bytes:
    if recipe.rounded:
        rows = [tuple(round(value, -1) for value in row) for row in rows]
    if recipe.differences:
        pairs = itertools.pairwise([(0,) * COLUMNS, *rows])
        rows = [tuple(now - was for was, now in zip(*pair, strict=True)) for pair in pairs]
    values = list(itertools.chain(*(zip(*rows, strict=True) if recipe.by_column else rows)))
    data = struct.pack(f"<{len(values)}{recipe.int_format}", *values)
    if recipe.lzma:
        return lzma.compress(data)
    packer = zlib.compressobj(recipe.level, wbits=recipe.window_bits, strategy=recipe.strategy)
    return packer.compress(data) + packer.flush()


def unpack(packed: bytes, recipe: Recipe) -> Rows:
    data = lzma.decompress(packed) if recipe.lzma else zlib.decompress(packed)
    count = len(data) // struct.calcsize(recipe.int_format)
    values, height = struct.unpack(f"<{count}{recipe.int_format}", data), count // COLUMNS
    columns = [
        values[n * height : (n + 1) * height] if recipe.by_column else values[n::COLUMNS]
        for n in range(COLUMNS)
    ]
    if recipe.differences:
        columns = [tuple(itertools.accumulate(column)) for column in columns]
    return list(zip(*columns, strict=True))


if __name__ == "__main__":
    table = readings()
    packed = pack(table, Recipe())
    if unpack(packed, Recipe()) != table:
        raise SystemExit("The unpacked table differs from the original.")
    print(len(packed))
