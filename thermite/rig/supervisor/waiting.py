"""The two requests that a supervisor holds open: for control's news, and for the harness's new events."""

import logging
import random
import threading
from collections.abc import Callable

import httpx2
from pydantic import BaseModel

from kb.protocol.errors import Refusal
from kb.protocol.waiting import HEARTBEAT_SECONDS
from kb.protocol.wire import checked
from thermite.rig.log import log
from thermite.rig.supervisor.links import Links

GATHER_SECONDS = 0.1  # between two waits, so that a burst of changes is handled as one
_TIMEOUT = httpx2.Timeout(2.5 * HEARTBEAT_SECONDS, connect=5)


class FetchedNews(BaseModel):
    changed: bool
    runs: list[str]
    next: str


class Backoff:
    """Pauses that grow while control is away. They are random, so that rigs do not all return together."""

    def __init__(self, poll_seconds: float) -> None:
        self._shortest = self._limit = min(poll_seconds, 5)

    def pause(self) -> float:
        limit, self._limit = self._limit, min(2 * self._limit, 6 * self._shortest)
        return random.uniform(limit / 10, limit)

    def reset(self) -> None:
        self._limit = self._shortest


class NewsWaiter:
    def __init__(self, links: Links, on_news: Callable[[FetchedNews], None]) -> None:
        self._links = links
        self._on_news = on_news
        self.is_waiting = False  # while it is not, the supervisor polls

    def run(self, stop: threading.Event) -> None:
        backoff, seen = Backoff(self._links.settings.poll_seconds), None
        while not stop.is_set():
            try:
                news = self._wait(seen)
            except Refusal as refusal:
                if self.is_waiting:
                    log("polling control until it answers", level=logging.WARNING, error=refusal.message)
                # Control may come back restored from a backup. With no `seen`, it says that all has changed.
                self.is_waiting, seen = False, None
                stop.wait(backoff.pause())
                continue
            if not self.is_waiting:
                log("waiting for news from control")
            if seen:  # only a wait that was held shows that waiting works
                backoff.reset()
            self.is_waiting, seen = True, news.next
            self._on_news(news)
            stop.wait(GATHER_SECONDS)

    def _wait(self, seen: str | None) -> FetchedNews:
        params = {"items": bool(self._links.settings.sync_seconds), **({"seen": seen} if seen else {})}
        route = f"/v1/rigs/{self._links.rig}/wait"
        return checked(
            FetchedNews, self._links.control.request("GET", route, params=params, timeout=_TIMEOUT)
        )


def wait_for_events(links: Links, on_events: Callable[[], None], stop: threading.Event) -> None:
    """Calls `on_events` whenever the harness's ledger has grown or been replaced."""
    known = ("", 0)
    while not stop.is_set():
        try:
            answer = links.harness.get("/v1/events/wait", ledger=known[0], after=known[1], seconds=60)
        except Refusal:  # the next poll logs it
            stop.wait(min(links.settings.poll_seconds, 1))
            continue
        if (now := (answer["ledger_id"], answer["latest"])) != known:
            known = now
            on_events()
        stop.wait(GATHER_SECONDS)
