"""The background jobs. Celery runs them when there is a broker; otherwise the server's own threads do.

Each job finds its work in the database and may run twice. No request ever queues one, so none waits on Redis.
"""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import NamedTuple

from django.db import Error, close_old_connections
from django.db.models import F
from django.utils import timezone

from briefings.commands import expire_commands
from kb.protocol.text import storable
from kb.search import embed_pending
from sync.backfill import backfill
from sync.catchup import catch_up_or_fail, merge_segments
from sync.models import JobRun
from thermite.alerts.finding import find_alerts
from thermite.alerts.sending import send_alerts

logger = logging.getLogger(__name__)

NOTE_EVERY = timedelta(minutes=1)  # for a job that works, since each note takes SQLite's write lock


class Job(NamedTuple):
    run: Callable[[], object]
    every_seconds: float


JOBS = {
    "catch_up": Job(catch_up_or_fail, 5),
    "merge_segments": Job(merge_segments, 5),
    "expire_commands": Job(expire_commands, 15),
    "backfill": Job(backfill, 30),
    "embed": Job(lambda: embed_pending(seconds=4), 5),
    "find_alerts": Job(find_alerts, 15),
    "send_alerts": Job(send_alerts, 5),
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


def run_job(name: str) -> bool:
    """Runs the job and notes how it went. Returns whether it may have more to do, or raises its error."""
    started = time.monotonic()
    try:
        more = bool(JOBS[name].run())
        _note_success(name, seconds=time.monotonic() - started)
        return more
    except Exception as error:
        with contextlib.suppress(Error):  # the database itself may be what failed
            _note_failure(name, error, seconds=time.monotonic() - started)
        raise
    finally:
        close_old_connections()


def run_once(name: str) -> bool:
    """As `run_job`, for a thread that must live on: an error is logged, and the next round tries again."""
    try:
        return run_job(name)
    except Exception:
        logger.exception("background job failed", extra={"job": name})
        return False


def _repeat(name: str, stopping: threading.Event) -> None:
    while not stopping.is_set():
        if not run_once(name):
            stopping.wait(JOBS[name].every_seconds)


def _note_success(name: str, *, seconds: float) -> None:
    now = timezone.now()
    if not JobRun.objects.filter(name=name, failures=0, last_run_at__gt=now - NOTE_EVERY).exists():
        run = {"last_run_at": now, "seconds": seconds, "failures": 0}
        JobRun.objects.update_or_create(name=name, defaults=run)


def _note_failure(name: str, error: Exception, *, seconds: float) -> None:
    now, text = timezone.now(), storable(f"{type(error).__name__}: {error}")[:1000]
    run = {"last_run_at": now, "seconds": seconds, "last_failed_at": now, "last_error": text}
    JobRun.objects.update_or_create(
        name=name, defaults=run | {"failures": F("failures") + 1}, create_defaults=run | {"failures": 1}
    )
