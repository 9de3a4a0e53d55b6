"""Brings runs and items up to date with the stored events."""

import contextlib
import logging
import threading
from collections import deque
from collections.abc import Iterator
from datetime import timedelta
from itertools import accumulate
from typing import Any

from django.db import DatabaseError, OperationalError
from django.utils import timezone

from briefings.commands import adopt_applied
from grants import audit
from grants.models import AuditEntry
from kb import bulk
from kb.models import Ledger, SeqCounter
from kb.protocol.errors import Refusal
from kb.protocol.events import Event, parse_event
from kb.search import index
from kb.wakeups import announce
from sync.deriving import BATCH, EventBatch, derive_together, stored_batch
from sync.filing import file_run

logger = logging.getLogger(__name__)

# The threads that want to write, of which the first has the turn. The database admits one writer anyway.
_writers: deque[int] = deque()
_turn_passed = threading.Condition()
_TURN_SECONDS = 60
_NOTE_FAILURES_EVERY = timedelta(minutes=1)
_ANSWERING = timedelta(seconds=2)  # a report that came this lately may still be waiting for its answer
_ANY_BEHIND = bulk.Compiled(lambda: Ledger.objects.behind().values_list("pk")[:1])


@contextlib.contextmanager
def writers_turn() -> Iterator[None]:
    """Strictly in order of arrival, so that the reports in line are stored before one thread reads them all.

    A plain lock would let a thread that has stored its report take the turn again, and read that one alone.
    """
    thread = threading.get_ident()
    try:
        with _turn_passed:
            _writers.append(thread)  # for a thread that has the turn already, this ends the wait at once
            if not _turn_passed.wait_for(lambda: _writers[0] == thread, _TURN_SECONDS):
                raise OperationalError("another writer has kept the database for too long")
        yield
    finally:
        with _turn_passed:
            del _writers[max(place for place, other in enumerate(_writers) if other == thread)]
            _turn_passed.notify_all()


def catch_up() -> None:
    """Read every event that is stored by now. A failure is logged and audited, and left for the next call.

    With nothing to read this is one query, and takes no lock.
    """
    _catch_up()


def catch_up_for_a_reader() -> None:
    """As `catch_up`, but without queueing behind reports that are arriving.

    A report is read before it is answered, so a reader misses nothing that was acknowledged, unless reading
    it failed. After a recent failure, therefore, the reader reads everything.
    """
    if _ANY_BEHIND.rows():
        now = timezone.now()
        left = Ledger.objects.behind().exclude(own=False, rig__last_seen_at__gt=now - _ANSWERING)
        failures = AuditEntry.objects.filter(action="kb_failed", at__gt=now - 2 * _NOTE_FAILURES_EVERY)
        if left.exists() or failures.exists():
            _catch_up()


def catch_up_or_fail() -> None:
    """As `catch_up`, for the background job, whose failure should be seen."""
    if failures := _catch_up():
        raise next(iter(failures.values()))


def merge_segments() -> None:
    """Merge the search index's small segments, which catch-up leaves so that no request waits for it."""
    while index.merge_next(_writing):
        pass


@contextlib.contextmanager
def _writing() -> Iterator[SeqCounter]:
    with writers_turn(), SeqCounter.locked() as counter:
        yield counter


def _catch_up() -> dict[int, Exception]:
    """Returns the error of each ledger that failed."""
    goals = dict(Ledger.objects.behind().values_list("pk", "stored_through"))
    failures: dict[int, Exception] = {}
    while goals:
        with writers_turn():
            # Whoever has the turn reads for everyone, so most threads find their events read by now.
            behind = Ledger.objects.behind().exclude(pk__in=failures).select_related("rig")
            ledgers = sorted(behind, key=lambda ledger: (ledger.pk not in goals, ledger.pk))
            if _unmet(goals, ledgers):
                failures |= _read_or_report(_one_batch_of(ledgers))
        goals = _unmet(goals, [ledger for ledger in ledgers if ledger.pk not in failures])
    return failures


def _unmet(goals: dict[int, int], ledgers: list[Ledger]) -> dict[int, int]:
    return {
        ledger.pk: goals[ledger.pk] for ledger in ledgers if ledger.read_through < goals.get(ledger.pk, 0)
    }


def _one_batch_of(ledgers: list[Ledger]) -> list[Ledger]:
    """The first ledger, and as many more as fit in one batch of events."""
    totals = accumulate(ledger.stored_through - ledger.read_through for ledger in ledgers)
    return ledgers[: max(sum(total <= BATCH for total in totals), 1)]


def _read_or_report(ledgers: list[Ledger]) -> dict[int, Exception]:
    try:
        _read_together(ledgers)
    except Exception as error:  # the report is taken and the read answered, whatever went wrong here
        if len(ledgers) > 1 and not isinstance(error, OperationalError):
            # One ledger's events may be the cause, and must not hold up the others.
            return {pk: error for ledger in ledgers for pk, error in _read_or_report([ledger]).items()}
        for ledger in ledgers:
            _report_failure(ledger, error)
        return {ledger.pk: error for ledger in ledgers}
    return {}


def _read_together(ledgers: list[Ledger]) -> None:
    """Read a batch of each ledger in one transaction, into one new segment of the index."""
    # Loaded before the write lock is taken, which leaves other processes a gap between batches.
    stored = {
        ledger: stored_batch(ledger, after=ledger.read_through, through=ledger.stored_through)
        for ledger in ledgers
    }
    with SeqCounter.locked() as counter:
        # Read again under the lock: another process may have read or backfilled some meanwhile.
        now = Ledger.objects.in_bulk([ledger.pk for ledger in ledgers])
        batches = []
        for ledger, data in stored.items():
            if (current := now[ledger.pk]).read_through == ledger.read_through:
                batches.append(EventBatch(ledger, _track_runs(ledger, data), current.kinds))
                current.read_through = data[-1]["id"]
        derive_together(counter=counter, batches=batches)
        bulk.save(now.values(), ["read_through"])
    for ledger in ledgers:
        ledger.read_through = now[ledger.pk].read_through


def _track_runs(ledger: Ledger, batch: list[dict[str, Any]]) -> list[Event]:
    """File new runs and follow their status. Returns the well-formed events that items are made of."""
    events, malformed = [], []
    for data in batch:
        try:
            event = parse_event(data)
        except Refusal as problem:
            malformed.append({"event": data["id"], "problem": problem.message})
            continue
        if event is None:
            if data["kind"] == "command_applied":
                adopt_applied(rig=ledger.rig, event=data)
            continue
        events.append(event)
        if event.kind == "run_created" and not ledger.runs.filter(name=event.run).exists():
            file_run(ledger=ledger, created=event)
        elif event.kind == "run_status":
            ledger.runs.filter(name=event.run).update(status=event.body.status)
            announce()
    if malformed:
        details = {"rig": ledger.rig.name, "ledger_id": ledger.name, "count": len(malformed)}
        logger.warning("malformed events left out of the knowledge base", extra=details)
        audit.record(actor=audit.CONTROL, action="kb_event_skipped", events=malformed[:100], **details)
    return events


def _report_failure(ledger: Ledger, error: Exception) -> None:
    details = {
        "rig": ledger.rig.name,
        "ledger_id": ledger.name,
        "error": f"{type(error).__name__}: {error}"[:500],
    }
    logger.exception("knowledge base catch-up failed", extra={"rig": ledger.rig.name})
    with contextlib.suppress(DatabaseError):  # the database itself may be what failed
        # Every read tries again, so each ledger's lasting failure is noted once a minute.
        noted = AuditEntry.objects.filter(
            action="kb_failed",
            at__gt=timezone.now() - _NOTE_FAILURES_EVERY,
            details__rig=ledger.rig.name,
            details__ledger_id=ledger.name,
        )
        if not noted.exists():
            audit.record(actor=audit.CONTROL, action="kb_failed", **details)
