"""The background jobs. Celery runs them when there is a broker; otherwise the server's own threads do.

Each job finds its work in the database and may run twice. No request ever queues one, so none waits on Redis.
"""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from django.db import connection

from briefings.commands import expire_commands
from kb.search import embed_pending
from sync.backfill import backfill
from sync.catchup import catch_up

logger = logging.getLogger(__name__)


class Job(NamedTuple):
    run: Callable[[], object]
    every_seconds: float


JOBS = {
    "catch_up": Job(catch_up, 5),
    "expire_commands": Job(expire_commands, 15),
    "backfill": Job(backfill, 30),
    "embed": Job(lambda: embed_pending(seconds=4), 5),
}


@contextlib.contextmanager
def in_threads() -> Iterator[None]:
    stopping = threading.Event()
    for name in JOBS:
        threading.Thread(target=_repeat, args=(name, stopping), name=name, daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def run_once(name: str) -> bool:
    """Returns whether the job did work and may have more."""
    try:
        return bool(JOBS[name].run())
    except Exception:  # the next round tries again
        logger.exception("background job failed", extra={"job": name})
        return False
    finally:
        connection.close()


def _repeat(name: str, stopping: threading.Event) -> None:
    while not stopping.is_set():
        if not run_once(name):
            stopping.wait(JOBS[name].every_seconds)
