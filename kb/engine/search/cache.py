"""The process's memory of stored arrays. An id always names the same content, so nothing goes stale."""

import random
import threading
from collections.abc import Collection
from typing import Any, TypeVar

from kb.engine.search.arrays import Arrays

Part = TypeVar("Part", bound=Arrays)


class Cache:
    def __init__(self, *, budget: int) -> None:
        self.budget = budget
        self.nbytes = 0
        self._parts: dict[tuple[str, str, type[Arrays]], Any] = {}
        self._lock = threading.Lock()

    def get(self, owner: str, id: str, kind: type[Part]) -> Part | None:
        return self._parts.get((owner, id, kind))

    def put(self, owner: str, id: str, part: Arrays) -> None:
        key = (owner, id, type(part))
        with self._lock:
            if key not in self._parts:
                self._parts[key] = part
                self.nbytes += part.nbytes
            # Searches read the parts in one order. Dropping the least recently used would drop
            # each part just before it is needed; dropping at random keeps most of what fits.
            while self.nbytes > self.budget:
                self.nbytes -= self._parts.pop(random.choice(list(self._parts))).nbytes

    def keep_only(self, owner: str, ids: Collection[str]) -> None:
        with self._lock:
            for key in [key for key in self._parts if key[0] == owner and key[1] not in ids]:
                self.nbytes -= self._parts.pop(key).nbytes


cache = Cache(budget=1 << 30)
