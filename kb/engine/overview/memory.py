"""Keeps what was worked out from the tries until any of them changes, since pages ask every few seconds."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar

from kb.engine.tried import Past

MOST_RESULTS = 2000

Result = TypeVar("Result")


class Memory:
    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}

    def get(self, key: Hashable, work: Callable[[], Result]) -> Result:
        try:
            return self._results[key]
        except KeyError:
            pass
        if len(self._results) >= MOST_RESULTS:
            self._results.clear()
        result = self._results[key] = work()
        return result


def memory_of(past: Past) -> Memory:
    """Askers share one only when they may read the same folders."""
    return _memory(past.version, None if past.folders is None else frozenset(past.folders))


@lru_cache(maxsize=8)
def _memory(version: Hashable, folders: frozenset[str] | None) -> Memory:
    return Memory()
