"""Brings runs and items up to date with the stored events."""

import contextlib
import logging
import threading
from datetime import timedelta
from typing import Any

from django.db import DatabaseError
from django.utils import timezone

from briefings.commands import adopt_applied
from grants import audit
from grants.models import AuditEntry
from kb.models import Ledger, SeqCounter
from kb.protocol.errors import Refusal
from kb.protocol.events import Event, parse_event
from sync.deriving import derive_items, stored_batch
from sync.filing import file_run

logger = logging.getLogger(__name__)

# The store's lock admits one writer anyway. Threads queue here, where waiting costs no polling of SQLite.
_turn = threading.RLock()


def catch_up() -> None:
    """Read every event that is stored by now. A failure is logged and audited, and left for the next call.

    With nothing to read this is one query, and takes no lock.
    """
    for ledger in Ledger.objects.behind().order_by("pk").prefetch_related("rig"):
        try:
            through = ledger.stored_through
            while _read_batch(ledger, through):
                pass
        except Exception as error:  # the report is taken and the read answered, whatever went wrong here
            _report_failure(ledger, error)


def _read_batch(ledger: Ledger, through: int) -> bool:
    """Returns whether there is more to read."""
    with _turn:
        ledger.refresh_from_db(fields=["read_through"])
        after = ledger.read_through
        if after >= through:
            return False
        # Loaded before the write lock is taken, which leaves other writers a gap between batches.
        batch = stored_batch(ledger, after=after, through=through)
        with SeqCounter.locked() as counter:
            ledger.refresh_from_db(fields=["read_through", "kinds"])
            if ledger.read_through != after:  # another process read it meanwhile
                return True
            events = _track_runs(ledger, batch)
            derive_items(counter=counter, ledger=ledger, events=events, kinds=ledger.kinds)
            ledger.read_through = batch[-1]["id"]
            ledger.save(update_fields=["read_through"])
    return ledger.read_through < through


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
            at__gt=timezone.now() - timedelta(minutes=1),
            details__rig=ledger.rig.name,
            details__ledger_id=ledger.name,
        )
        if not noted.exists():
            audit.record(actor=audit.CONTROL, action="kb_failed", **details)
