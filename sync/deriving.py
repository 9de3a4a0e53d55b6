"""Reads a batch of one ledger's events into stored items, for catch-up and the backfill."""

from collections.abc import Collection, Sequence
from typing import Any

from kb import item_store, wakeups
from kb.models import Ledger, SeqCounter
from kb.protocol.events import Event
from kb.protocol.items import Filing, read, wanted_by

BATCH = 1000


def stored_batch(ledger: Ledger, *, after: int, through: int) -> list[dict[str, Any]]:
    events = ledger.events.filter(number__gt=after, number__lte=min(through, after + BATCH))
    return list(events.order_by("number").values_list("data", flat=True))


def derive_items(
    *, counter: SeqCounter, ledger: Ledger, events: Sequence[Event], kinds: Collection[str]
) -> None:
    filed = ledger.runs.filter(name__in={event.run for event in events}).select_related("campaign")
    runs = {run.name: run for run in filed if run.campaign}
    earlier = item_store.recall(ledger=ledger, runs=runs, wanted=wanted_by(events))
    runs |= {row.run.name: row.run for row in earlier.values()}  # a verdict need not name its run
    items = read(
        events,
        filings={name: Filing(run.campaign.name, run.since) for name, run in runs.items() if run.campaign},
        known=map(item_store.as_read, earlier.values()),
        kinds=kinds,
    )
    item_store.keep(counter=counter, items=items, runs=runs, earlier=earlier)
    wakeups.announce()
