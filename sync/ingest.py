"""Takes a rig's signed report."""

import contextlib
from datetime import timedelta
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from grants import audit
from kb import bulk
from kb.models import Ledger, Rig
from kb.protocol.errors import Conflict, Forbidden, Refusal
from kb.protocol.reports import Report, signed_part
from kb.protocol.signing import fingerprint, same_key, verifies
from kb.protocol.text import storable
from kb.protocol.wire import checked
from sync.catchup import catch_up, writers_turn
from sync.ledgers import append
from sync.news import seen_lately

MAX_CLOCK_LEAD = timedelta(minutes=5)


def ingest(*, rig: Rig, sent: dict[str, Any]) -> int:
    """Store the report's new events, and return how many. They are durable when this returns."""
    report = _verified(rig, sent)
    # An empty report from a rig that was seen lately needs no write.
    if not report.events and (ledger := rig.current_ledger()) and _says_nothing_new(rig, ledger, report):
        if ledger.read_through < ledger.stored_through:
            catch_up()
        return 0
    # SQLite lets one writer in at a time, and would have the others sleep and try again.
    with writers_turn() if connection.vendor == "sqlite" else contextlib.nullcontext():
        added = _store(rig, report)
    catch_up()
    return added


def _verified(rig: Rig, sent: dict[str, Any]) -> Report:
    if not (sent.get("signature") and sent.get("rig_pubkey")):
        raise Refusal("unsigned report")
    # The events are cleaned later, since the signature is over their text as it was sent.
    report = checked(Report, {**storable({**sent, "events": None}), "events": sent.get("events")})
    if report.rig != rig.name:
        raise Forbidden("rig mismatch")
    if not verifies(signed_part(sent), signature=report.signature, public_pem=report.rig_pubkey):
        raise Forbidden("bad report signature")
    _require_pinned_key(rig, report.rig_pubkey)
    if report.generated_at > timezone.now() + MAX_CLOCK_LEAD:
        raise Conflict("report from the future")
    if report.next < report.cursor:
        raise Refusal("next: must not be before cursor")
    last = report.cursor
    for index, event in enumerate(report.events):
        if not isinstance(event, dict):
            raise Refusal(f"events.{index}: must be an object")
        if type(event.get("id")) is not int or not last < event["id"] <= report.next:
            raise Refusal(f"events.{index}.id: must be a whole number, rising from cursor through next")
        last = event["id"]
    return report


def _require_pinned_key(rig: Rig, key: str) -> None:
    if not rig.public_key:
        Rig.objects.filter(pk=rig.pk, public_key="").update(public_key=key)
        rig.refresh_from_db()
    if same_key(rig.public_key, key):
        return
    if rig.offered_key != key:
        with transaction.atomic():
            Rig.objects.filter(pk=rig.pk).update(offered_key=key)
            audit.record(actor=f"rig:{rig}", action="rig_key_changed", fingerprint=fingerprint(key))
    raise Conflict("rig key changed: the owner must accept the new key")


def _says_nothing_new(rig: Rig, ledger: Ledger, report: Report) -> bool:
    return seen_lately(rig) and ledger.name == report.ledger_id and report.next <= ledger.stored_through


@transaction.atomic
def _store(rig: Rig, report: Report) -> int:
    # This update is also the lock that takes one rig's reports one at a time.
    rig.last_seen_at = timezone.now()
    bulk.save([rig], ["last_seen_at"])
    ledger = _ledger_for(rig, report)
    new = [event for event in report.events if event["id"] > ledger.stored_through]
    if report.cursor > ledger.stored_through or ledger.stored_through + len(new) < report.next:
        raise Conflict("a gap in the event stream", expected_cursor=ledger.stored_through)
    if new:
        append(ledger, new)
    return len(new)


def _ledger_for(rig: Rig, report: Report) -> Ledger:
    if ledger := rig.ledgers.filter(name=report.ledger_id).first():
        if ledger.closed_at:
            raise Conflict("a report from a ledger the rig has left")
        return ledger
    if report.cursor != 0:
        raise Conflict("a new ledger's events start at 0", expected_cursor=0)
    if rig.ledgers.filter(closed_at=None).update(closed_at=timezone.now()):
        audit.record(actor=f"rig:{rig}", action="rig_reset", ledger_id=report.ledger_id)
    return rig.ledgers.create(name=report.ledger_id)
