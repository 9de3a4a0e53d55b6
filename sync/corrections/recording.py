"""What every correction does: it becomes an event and an audit entry, and the run's items follow."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Q

from grants import audit
from kb import item_store
from kb.journal import well_formed
from kb.models import Campaign, Ledger, Rig, Run, SeqCounter
from kb.models.rigs import CORRECTIONS, IMPORT_RIG
from kb.protocol.errors import Refusal
from kb.protocol.items import Filing, Key, read
from kb.protocol.screening import screened
from kb.protocol.text import one_line
from kb.standing import Name
from sync.catchup import catch_up
from sync.ledgers import append_one

MAX_WHY = 1000


@contextlib.contextmanager
def correcting() -> Iterator[SeqCounter]:
    """One transaction in which nothing else changes an item."""
    catch_up()
    with SeqCounter.locked() as counter:
        yield counter


def reason(why: str) -> str:
    if not 0 < len(why := one_line(why)) <= MAX_WHY:
        raise Refusal(f"why: give the reason, in at most {MAX_WHY:,} characters")
    return screened(why)[0]


def record(kind: str, run: Run, *, why: str, actor: str, items: Iterable[Name] = (), **more: Any) -> None:
    named = [{"kind": item_kind, "ref": ref} for item_kind, ref in items]
    _append(kind, run.name, {"ledger": run.ledger_id, "why": why, "items": named, **more}, actor=actor)
    run.corrected = True
    run.save(update_fields=["corrected"])
    details = {"before": more.get("before"), "to": more.get("campaign")}  # of a new name, and of a move
    details["items"] = [f"{item['kind']} {item['ref']}" for item in named[:20]]
    details = {name: detail for name, detail in details.items() if detail}
    where = {"campaign": str(run.campaign), "rig": run.ledger.rig.name, "run": run.name}
    audit.record(actor=actor, action=kind, **where, **details, why=why)


def record_for_campaign(kind: str, campaign: Campaign, *, actor: str, **body: Any) -> None:
    _append(kind, campaign.name, body, actor=actor)
    counts = {name: len(part) if isinstance(part, list) else part for name, part in body.items()}
    audit.record(actor=actor, action=kind, campaign=campaign.name, **counts)


def _append(kind: str, subject: str, body: dict[str, Any], *, actor: str) -> None:
    rig, _ = Rig.objects.get_or_create(name=IMPORT_RIG)
    ledger, _ = Ledger.objects.get_or_create(rig=rig, name=CORRECTIONS, own=True)
    append_one(ledger, kind, subject, body, actor=actor)
    # It takes effect in this transaction, so catch-up has nothing to read.
    Ledger.objects.filter(pk=ledger.pk).update(read_through=ledger.stored_through)


def read_again(counter: SeqCounter, run: Run, *, every_item: bool = False) -> list[int]:
    """Derive the run's items anew after its events changed. Stores those that differ, and returns their ids.

    A move or a new name changes `every_item`.
    """
    assert run.campaign is not None
    rows = {Key(run.name, row.kind, row.ref): row for row in run.items.select_related("campaign")}
    # A verdict need not name its run. The items know which of those were theirs.
    unnamed = {number for row in rows.values() if row.kind == "attempt" for number in row.events}
    stored = run.ledger.events.filter(Q(run=run.name) | Q(run=None), number__lte=run.ledger.read_through)
    events = (
        data
        for named, data in stored.order_by("number").values_list("run", "data").iterator()
        if named or data["id"] in unnamed
    )
    filings = {run.name: Filing(run.campaign.name, run.since)}
    changed = [
        item
        for item in read(well_formed(events), filings=filings)
        if (row := rows.get(item.key)) and (every_item or item != item_store.as_read(row))
    ]
    item_store.keep(counter=counter, items=changed, runs={run.name: run}, earlier=rows)
    return [rows[item.key].pk for item in changed]
