"""Holds rigs' requests open on the event loop until there is news for them.

A waiting rig has no thread and no database connection. One task in each web process looks up the news of all
its rigs together, whenever the database has changed.
"""

import asyncio
import contextlib
import json
import logging
import time
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from django.db import close_old_connections

from kb import wakeups
from kb.protocol.waiting import HEARTBEAT_SECONDS
from sync.news import SEEN_EVERY, News, brought_up_to_date, note_seen

logger = logging.getLogger(__name__)

RECHECK_SECONDS = 5  # the longest that a lost wake-up delays news
# One item may be news for a thousand rigs, whose syncs would crowd out every other request. So after a burst,
# rigs are answered as the process has time, the longest waiting first. Commands and grants never wait.
BURST = 20
ANSWERS_A_SECOND = 25  # by an idle process
BUSY = 0.6  # the share of a core from which requests start to queue
WHEN_BUSY = 0.12  # the share of that rate which even a busy process keeps up


@dataclass(eq=False)
class _Wait:
    news: News
    looked_up: bool = False
    over: asyncio.Event = field(default_factory=asyncio.Event)


class WaitingRoom:
    """Use it only from the event loop."""

    def __init__(self) -> None:
        self._waits: dict[_Wait, None] = {}  # a set that keeps the order of arrival
        self._attention = asyncio.Event()
        self._open = False
        self._recheck_at = self._note_seen_at = 0.0
        self._answers_left, self._counted_at, self._worked = float(BURST), 0.0, 0.0

    def __len__(self) -> int:
        return len(self._waits)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._open, self._attention = True, asyncio.Event()
        tasks = [asyncio.create_task(work) for work in (self._listen(), self._attend())]
        try:
            yield
        finally:
            self.close()
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def close(self) -> None:
        """Answer everyone now, so that the server can stop."""
        self._open = False
        for wait in self._waits:
            wait.over.set()

    async def answer(self, news: News, *, seconds: float) -> AsyncIterator[bytes]:
        """The body of the response: the news as JSON, once there is any or the time is up.

        Meanwhile it sends spaces, which JSON allows, so that no proxy takes the connection for dead.
        """
        wait, deadline = _Wait(news), time.monotonic() + seconds
        self._waits[wait] = None
        self._attention.set()
        try:
            while self._open and (left := deadline - time.monotonic()) > 0:
                if await _is_set_within(wait.over, min(left, HEARTBEAT_SECONDS)):
                    break
                yield b" "
        finally:
            del self._waits[wait]
        yield json.dumps(wait.news.answer()).encode()

    async def _listen(self) -> None:
        while True:
            try:
                async for _ in wakeups.changes():
                    self._recheck_at = 0
                    self._attention.set()
            except wakeups.DRIVER_ERRORS as error:
                logger.warning("cannot listen for changes to the database: %s", error)
                await asyncio.sleep(1)

    async def _attend(self) -> None:
        loop, thread = asyncio.get_running_loop(), ThreadPoolExecutor(1, thread_name_prefix="waiting")
        while True:
            self._attention.clear()
            started = time.monotonic()
            waits = [wait for wait in self._waits if not wait.looked_up]
            if started >= self._recheck_at:
                waits, self._recheck_at = list(self._waits), started + RECHECK_SECONDS
            present = []
            if started >= self._note_seen_at:
                present = [wait.news.rig_id for wait in self._waits]
                self._note_seen_at = started + SEEN_EVERY.total_seconds() - RECHECK_SECONDS
            if waits or present:
                try:
                    found = await loop.run_in_executor(thread, _look, [wait.news for wait in waits], present)
                except Exception:  # the rigs go on waiting, and the next look tries again
                    logger.exception("cannot look up the news for waiting rigs")
                else:
                    for wait, news in zip(waits, found, strict=True):
                        wait.news, wait.looked_up = news, True
            held_back = self._release()
            # Changes gather during this pause, which keeps looking to a twentieth of a busy process's time.
            await asyncio.sleep(min(max(20 * (time.monotonic() - started), 0.05), 1))
            if not held_back:
                await _is_set_within(self._attention, self._recheck_at - time.monotonic())

    def _release(self) -> bool:
        """Ends the waits that have news. Returns whether any had to be held back."""
        now, worked = time.monotonic(), time.process_time()
        elapsed = now - self._counted_at
        spare = max(elapsed - (worked - self._worked) / BUSY, elapsed * WHEN_BUSY)
        self._answers_left = min(self._answers_left + spare * ANSWERS_A_SECOND, BURST)
        self._counted_at, self._worked, held_back = now, worked, False
        for wait in self._waits:
            if wait.news.urgent:
                wait.over.set()
            elif not (wait.news.is_empty or wait.over.is_set()):
                if self._answers_left >= 1:
                    self._answers_left -= 1
                    wait.over.set()
                else:
                    held_back = True
        return held_back


def _look(waiting: Sequence[News], present: Sequence[int]) -> list[News]:
    try:
        if present:
            note_seen(present)
        return brought_up_to_date(waiting) if waiting else []
    finally:
        close_old_connections()


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


waiting_room = WaitingRoom()
