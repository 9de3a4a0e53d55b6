"""Reads batches of ledgers' events into stored items, for catch-up and the backfill."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from kb import item_store
from kb.models import Item, Ledger, Run, SeqCounter
from kb.protocol.events import Event
from kb.protocol.items import Filing, Key, read, wanted_by

BATCH = 1000


class EventBatch(NamedTuple):
    ledger: Ledger
    events: Sequence[Event]
    kinds: Collection[str]  # of item, to read them for


def stored_batch(ledger: Ledger, *, after: int, through: int) -> list[dict[str, Any]]:
    events = ledger.events.filter(number__gt=after, number__lte=min(through, after + BATCH))
    return list(events.order_by("number").values_list("data", flat=True))


def derive_together(*, counter: SeqCounter, batches: Sequence[EventBatch]) -> None:
    """One batch for each of several ledgers, in about as many queries as for one."""
    names = {event.run for batch in batches for event in batch.events}
    runs: dict[int, dict[str, Run]] = {batch.ledger.pk: {} for batch in batches}
    for run in Run.objects.filter(ledger__in=runs, name__in=names).select_related("campaign", "ledger"):
        if run.campaign:
            runs[run.ledger_id][run.name] = run
    wanted = {batch.ledger.pk: wanted_by(batch.events) for batch in batches}
    earlier = item_store.recall(runs=runs, wanted=wanted)
    items = [_read(batch, runs[batch.ledger.pk], earlier[batch.ledger.pk]) for batch in batches]
    item_store.keep_together(counter=counter, batches=items)


def _read(batch: EventBatch, runs: dict[str, Run], earlier: dict[Key, Item]) -> item_store.Batch:
    runs |= {row.run.name: row.run for row in earlier.values()}  # a verdict need not name its run
    items = read(
        batch.events,
        filings={name: Filing(run.campaign.name, run.since) for name, run in runs.items() if run.campaign},
        known=map(item_store.as_read, earlier.values()),
        kinds=batch.kinds,
    )
    return item_store.Batch(items, runs, earlier)
