"""Where the ledger ends, and waiting for that to change without holding a thread."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple


class LedgerEnd(NamedTuple):
    ledger_id: str
    latest: int  # the id of the last committed event


class Head:
    """Any thread may move it. Waiters are coroutines."""

    def __init__(self, position: LedgerEnd) -> None:
        self.position = position
        self._released = False
        self._waiters: set[Callable[[], object]] = set()

    def move(self, position: LedgerEnd) -> None:
        if position != self.position:
            self.position = position
            self._wake()

    def release(self) -> None:
        """End every wait, now and later, so that none holds up the server's shutdown."""
        self._released = True
        self._wake()

    async def past(self, seen: LedgerEnd, *, seconds: float) -> LedgerEnd:
        """The position, as soon as it is past `seen` or in another ledger, and otherwise after `seconds`."""
        loop, moved = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            loop.call_soon_threadsafe(moved.set)

        self._waiters.add(wake)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while not (self._released or self._is_past(seen)):
                        await moved.wait()
                        moved.clear()
        finally:
            self._waiters.discard(wake)
        return self.position

    def _is_past(self, seen: LedgerEnd) -> bool:
        ledger_id, latest = self.position
        return ledger_id != seen.ledger_id or latest > seen.latest

    def _wake(self) -> None:
        for wake in self._waiters.copy():
            wake()
