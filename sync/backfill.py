"""Upgrades what an earlier version filed: ledgers that lack some kinds of item, and tries that lack facts.

A ledger remembers the kinds it was read for, and catch-up keeps to those. The backfill reads the same events
for the other kinds only, so the items that exist keep their text and `seq`. When it has drawn level with
catch-up, the ledger has every kind. Each batch commits with its place, so a kill costs one batch at most.

A run's item names the version of the reading that filed it. The tries of an earlier one gain the facts that
are now worked out at filing, and keep their text and times. The run's item is written last, so
after a kill the run is read again, and only the tries that still differ are written.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.fields.json import KT

from grants import audit
from kb import item_store
from kb.journal import well_formed
from kb.models import Event, Item, Ledger, Run, SeqCounter
from kb.protocol import items as reading
from kb.protocol.batches import batched
from kb.protocol.items.tries import READING, WORKED_OUT, as_stated
from kb.protocol.names import KINDS
from sync.deriving import BATCH, EventBatch, derive_together, stored_batch

_UPGRADED = ("run", "experiment", "attempt", "note")


def backfill() -> None:
    ledgers = Ledger.objects.annotate(outdated=Exists(outdated_runs().filter(ledger=OuterRef("pk"))))
    for pk, kinds, closed_at, outdated in ledgers.values_list("pk", "kinds", "closed_at", "outdated"):
        lacks_kinds = not closed_at and set(KINDS) - set(kinds)
        while lacks_kinds and backfill_batch(pk):
            pass
        if lacks_kinds or outdated:
            for run in list(outdated_runs().filter(ledger=pk).select_related("campaign", "ledger")):
                upgrade_tries(run)
    for run in _runs_with_an_unmarked_champion():
        with SeqCounter.locked() as counter:
            item_store.settle(counter=counter, run=run)


def _runs_with_an_unmarked_champion() -> QuerySet[Run]:
    """Earlier versions did not doubt a run's item when the win that it calls its best was retracted."""
    unmarked = Item.objects.in_use().filter(
        run__in=Run.objects.filter(corrected=True), kind="run", doubted__isnull=True
    )
    champion = Item.objects.filter(run=OuterRef("run"), kind="attempt", ref=OuterRef("champion"))
    named = unmarked.annotate(champion=KT("facts__champion__attempt"))
    return Run.objects.filter(items__in=named.filter(Exists(champion.filter(retracted__isnull=False))))


def backfill_batch(ledger_pk: int) -> bool:
    """Returns whether there is more to read."""
    with SeqCounter.locked() as counter:
        ledger = Ledger.objects.get(pk=ledger_pk)
        missing = [kind for kind in KINDS if kind not in ledger.kinds]
        if not missing:
            return False
        if batch := stored_batch(ledger, after=ledger.backfilled_through, through=ledger.read_through):
            derive_together(counter=counter, batches=[EventBatch(ledger, list(well_formed(batch)), missing)])
            ledger.backfilled_through = batch[-1]["id"]
        else:
            ledger.kinds, ledger.backfilled_through = list(KINDS), 0
            audit.record(actor=audit.CONTROL, action="kb_backfilled", rig=ledger.rig.name, kinds=missing)
        ledger.save(update_fields=["kinds", "backfilled_through"])
        return bool(batch)


def outdated_runs() -> QuerySet[Run]:
    own = Item.objects.filter(run=OuterRef("pk"), kind="run")
    return Run.objects.filter(Exists(own), ~Exists(own.filter(facts__kept__version=READING)))


def upgrade_tries(run: Run) -> None:
    through = Ledger.objects.values_list("read_through", flat=True).get(pk=run.ledger_id)
    histories = run.items.filter(kind__in=_UPGRADED).values_list("events", flat=True).iterator(BATCH)
    numbers = sorted({number for history in histories for number in history if number <= through})
    items: dict[reading.Key, reading.Item] = {}
    for some in batched(numbers, BATCH):
        _read_into(items, run, run.ledger.events.filter(number__in=some))
    tries = [item for item in items.values() if item.kind != "run"]
    for some in batched(tries, BATCH):
        with SeqCounter.locked() as counter:
            if not _is_outdated(run):
                return
            _write(counter, run, some)
    with SeqCounter.locked() as counter:
        if not _is_outdated(run):
            return
        run.ledger.refresh_from_db(fields=["read_through"])
        meanwhile = run.ledger.events.filter(number__gt=through, number__lte=run.ledger.read_through)
        changed = _read_into(items, run, meanwhile.filter(Q(run=run.name) | Q(run=None, kind="verdict")))
        own = items[reading.Key(run.name, "run", run.name)]
        _write(counter, run, [*(item for item in changed if item.kind != "run"), own])


def _is_outdated(run: Run) -> bool:
    """False once another process, or a redaction, has upgraded it. Erased text must not be written back."""
    return outdated_runs().filter(pk=run.pk).exists()


def _read_into(
    items: dict[reading.Key, reading.Item], run: Run, events: QuerySet[Event]
) -> list[reading.Item]:
    batch = list(well_formed(events.order_by("number").values_list("data", flat=True)))
    filings = {run.name: reading.Filing(run.campaign.name if run.campaign else "", run.since)}
    changed = reading.read(batch, filings=filings, known=items.values(), kinds=_UPGRADED)
    items.update((item.key, item) for item in changed)
    return changed


def _write(counter: SeqCounter, run: Run, read: Sequence[reading.Item]) -> None:
    """Lays what was worked out over the stored items, which may have been corrected or moved meanwhile."""
    run.refresh_from_db(fields=["campaign"])
    ledger, runs = run.ledger_id, {run.name: run}
    wanted = reading.Wanted({item.key for item in read}, set())
    earlier = item_store.recall(runs={ledger: runs}, wanted={ledger: wanted})[ledger]
    item_store.keep(counter=counter, items=list(_upgraded(read, earlier)), runs=runs, earlier=earlier)


def _upgraded(read: Iterable[reading.Item], earlier: dict[reading.Key, Item]) -> Iterable[reading.Item]:
    for item in read:
        if row := earlier.get(item.key):
            facts = as_stated(row.facts) | {
                name: item.facts[name] for name in WORKED_OUT if name in item.facts
            }
            if (facts, item.outcome) != (row.facts, row.outcome):
                yield replace(item_store.as_read(row), facts=facts, outcome=item.outcome)
