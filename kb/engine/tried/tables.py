"""Arrays that grow by appending."""

from array import array
from collections import defaultdict
from collections.abc import Hashable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Key = TypeVar("Key", bound=Hashable)
Rows = NDArray[np.int64]


class Table:
    """Named columns of numbers. Each keyword gives a column and its type code in `array`."""

    def __init__(self, **columns: str) -> None:
        self._columns: dict[str, array[Any]] = {name: array(code) for name, code in columns.items()}
        self.names = tuple(columns)
        self.size = 0

    def append(self, *values: float) -> int:
        for column, value in zip(self._columns.values(), values, strict=True):
            column.append(value)
        self.size += 1
        return self.size - 1

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A copy, since an array cannot grow while a view of it exists."""
        return np.array(self._columns[name])

    def at(self, name: str, rows: Rows) -> NDArray[Any]:
        return np.asarray(self._columns[name])[rows]

    def set(self, name: str, row: int, value: float) -> None:
        self._columns[name][row] = value


class Postings(Generic[Key]):
    """The numbers that were filed under each key, in order."""

    def __init__(self) -> None:
        self._numbers: defaultdict[Key, array[int]] = defaultdict(lambda: array("q"))

    def add(self, key: Key, number: int) -> None:
        self._numbers[key].append(number)

    def __contains__(self, key: Key) -> bool:
        return key in self._numbers

    def __getitem__(self, key: Key) -> Rows:
        return np.array(self._numbers.get(key, ()), dtype=np.int64)
