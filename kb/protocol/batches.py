"""Python 3.11 lacks `itertools.batched`."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Value = TypeVar("Value")


def batched(values: Iterable[Value], size: int) -> Iterator[list[Value]]:
    rest = iter(values)
    return iter(lambda: list(islice(rest, size)), [])
