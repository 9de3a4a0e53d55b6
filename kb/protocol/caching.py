"""A cached property that takes no lock.

In Python 3.11, that of `functools` holds one lock for all instances of a class. Two requests then deadlock
when one takes a catalog's lock inside a property, and the other reads the property inside that lock.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class cached_property(Generic[Value]):
    def __init__(self, work_out: Callable[[Any], Value]) -> None:
        self._work_out = work_out

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        # Two threads may both work it out. Both then get the first value.
        return vars(instance).setdefault(self._work_out.__name__, self._work_out(instance))
