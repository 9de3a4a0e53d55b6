"""Carries items between the pure reading of events and their table. The only code that writes items."""

import dataclasses
import itertools
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from kb import bulk, try_store
from kb.engine.search import Document
from kb.models import Campaign, Item, Run, SeqCounter
from kb.protocol import items as reading
from kb.protocol.items import Key, Wanted
from kb.protocol.names import JOURNAL_KINDS
from kb.protocol.screening import MARK
from kb.search import index
from kb.search.indexing import RETRACTED, documents_of
from kb.standing import Standing, standing_of, wrong_marks
from kb.tags import wrong_tags
from kb.wakeups import announce

_SHARED = [field.name for field in dataclasses.fields(reading.Item) if field.name not in ("campaign", "run")]
_shared_values = attrgetter(*_SHARED)
_COLUMNS = ["seq", "run_id", "campaign_id", *_SHARED]
_CHANGING = ["seq", "campaign", *(name for name in _SHARED if name not in ("kind", "ref"))]


class Batch(NamedTuple):
    """New and changed items of one ledger, with their runs by name and the stored items that they replace."""

    items: Sequence[reading.Item]
    runs: Mapping[str, Run]
    earlier: Mapping[Key, Item]


class _Change(NamedTuple):
    seq: int
    item: reading.Item
    run: Run
    replaced: Item | None


def recall(
    *, runs: Mapping[int, Mapping[str, Run]], wanted: Mapping[int, Wanted]
) -> dict[int, dict[Key, Item]]:
    """The stored items that `wanted` names, by the id of their ledger. `runs` holds its filed runs."""
    keys, links, ids = [], [], []
    for ledger, (its_keys, its_links) in wanted.items():
        filed = runs[ledger]
        keys += [(filed[key.run].pk, key.kind, key.ref) for key in its_keys if key.run in filed]
        links += [(link, filed[run].pk) for run, link in its_links if run is not None and run in filed]
        if of_any_run := [link for run, link in its_links if run is None]:
            parts = Item.objects.filter(run__ledger=ledger, link__in=of_any_run)
            for pk, run_id, run in parts.values_list("pk", "run", "run__name"):
                ids.append(pk)
                keys.append((run_id, "run", run))  # a verdict also changes what its run has kept
    # Most events make new items. Asking for ids alone is the quickest way to learn that.
    ids += bulk.ids_of(Item, ["run_id", "kind", "ref"], keys) + bulk.ids_of(Item, ["link", "run_id"], links)
    found: dict[int, dict[Key, Item]] = {ledger: {} for ledger in wanted}
    for row in Item.objects.select_related("run__campaign").in_bulk(set(ids)).values():
        found[row.run.ledger_id][Key(row.run.name, row.kind, row.ref)] = row
    return found


def as_read(row: Item) -> reading.Item:
    assert row.run.campaign is not None
    fields = {name: getattr(row, name) for name in _SHARED}
    return reading.Item(campaign=row.run.campaign.name, run=row.run.name, **fields)


def keep(
    *,
    counter: SeqCounter,
    items: Sequence[reading.Item],
    runs: Mapping[str, Run],
    earlier: Mapping[Key, Item],
) -> None:
    """Give new and changed items their `seq`, and store them with their counts and index entries."""
    keep_together(counter=counter, batches=[Batch(items, runs, earlier)])


def keep_together(*, counter: SeqCounter, batches: Iterable[Batch]) -> None:
    """As `keep`, for several ledgers in the queries of one, and into one new segment of the index."""
    before, seqs = counter.seq, itertools.count(counter.seq + 1)
    changes = [
        _Change(next(seqs), item, runs[item.run], earlier.get(item.key))
        for items, runs, earlier in batches
        for item in items
    ]
    if not changes:
        return
    new: list[tuple[object, ...]] = []
    changed: list[tuple[object, ...]] = []
    for seq, item, run, replaced in changes:
        (changed if replaced else new).append((seq, run.pk, run.campaign_id, *_shared_values(item)))
    bulk.insert(Item, _COLUMNS, new)
    QuerySet[Item](Item).bulk_create(
        [Item(**dict(zip(_COLUMNS, row, strict=True))) for row in changed],
        update_conflicts=True,
        unique_fields=["run", "kind", "ref"],
        update_fields=_CHANGING,
    )
    ids = dict(Item.objects.filter(seq__gt=before).values_list("seq", "pk"))
    counter.seq += len(changes)
    counter.save()
    _count(changes)
    index.add((_document(ids[change.seq], change) for change in changes), merge_later=True)
    halves = [(change.run.pk, one) for change in changes for one in (change.item, change.replaced) if one]
    links = {(run, link) for run, one in halves for link in try_store.links_of(one.kind, one.ref, one.link)}
    try_store.refresh(counter=counter, touched=links)
    for run in _note_activity(changes):
        if run.corrected:
            settle(counter=counter, run=run, after=before)
    announce()


def settle(*, counter: SeqCounter, run: Run, after: int = 0) -> None:
    """Mark the run and its items as its corrections say. An item whose marks change gets a new `seq`."""
    standing = standing_of(run)
    if run.retracted != standing.run:
        run.retracted = standing.run
        run.save(update_fields=["retracted"])
    # Most corrected runs have only tags, and then a new row costs no look at the old ones.
    wrong = {} if after and standing == Standing() else wrong_marks(run, standing, after=after)
    marks = {pk: its_marks._asdict() for pk, its_marks in wrong.items()}
    for pk, tag in wrong_tags(run, after=after).items():
        marks.setdefault(pk, {})["tag"] = tag
    if marks:
        mark(counter=counter, run=run, marks=marks)


def mark(*, counter: SeqCounter, run: Run, marks: Mapping[int, Mapping[str, object]]) -> None:
    """Store new marks of the run's items, by id."""
    for pk, fields in sorted(marks.items()):
        counter.seq += 1
        QuerySet[Item](Item).filter(pk=pk).update(seq=counter.seq, **fields)
    counter.save()
    Campaign.objects.filter(runs=run).update(seq=counter.seq)
    mark_corrected(marks)
    index.add(documents_of(marks))
    marked = run.items.filter(seq__gt=counter.seq - len(marks)).values_list("kind", "ref", "link")
    links = {(run.pk, link) for item in marked for link in try_store.links_of(*item)}
    try_store.refresh(counter=counter, touched=links)


def mark_corrected(ids: Collection[int]) -> None:
    """Put these items last in the list of corrections that rigs follow."""
    last = Item.objects.filter(corrected__isnull=False).aggregate(last=Max("corrected", default=0))["last"]
    # From the clock, so that a store restored from a backup never reuses a number that a rig has passed.
    numbers = itertools.count(max(time.time_ns() // 1000, last + 1))
    rows = [Item(pk=pk, corrected=next(numbers)) for pk in sorted(ids)]
    QuerySet[Item](Item).bulk_update(rows, ["corrected"], batch_size=200)
    announce()


def _note_activity(changes: Sequence[_Change]) -> list[Run]:
    """Moves each run's `active_at` on, and returns the runs. A future time is taken as now."""
    # A note that is left on an imported run does not mean that its loop is running again.
    changes = [change for change in changes if change.item.kind != "note" or not change.run.ledger.own]
    now, ordered = timezone.now(), sorted(changes, key=lambda change: change.item.updated_at)
    newest = {change.run.pk: change for change in ordered}.values()
    for _, item, run, _ in newest:
        at = min(item.updated_at, now)
        run.active_at = max(run.active_at or at, at)
    runs = [change.run for change in newest]
    bulk.save(runs, ["active_at"])
    return runs


def _document(pk: int, change: _Change) -> Document:
    seq, item, _, replaced = change
    kind = RETRACTED + item.kind if replaced and replaced.retracted else item.kind
    return Document(pk, seq, item.title, item.body, item.campaign, item.run, kind, item.outcome)


def in_journal(item: Item | reading.Item) -> bool:
    return item.kind == "note" and item.sub in JOURNAL_KINDS


def _count(changes: Sequence[_Change]) -> None:
    now = timezone.now()
    names = {change.item.campaign for change in changes}
    left = {change.replaced.campaign_id for change in changes if change.replaced}  # others, if a run is moved
    by_id = Campaign.objects.filter(Q(name__in=names) | Q(pk__in=left)).in_bulk()
    folders = {folder.name: folder for folder in by_id.values()}
    for seq, item, _, replaced in changes:
        if replaced:
            _add(by_id[replaced.campaign_id], replaced, -1)
        _add(folder := folders[item.campaign], item, 1)
        folder.seq = seq
        # A rig's clock may be wrong, and a future time would hide every later change.
        folder.updated_at = min(max(folder.updated_at or item.updated_at, item.updated_at), now)
    bulk.save(folders.values(), ["counts", "journal", "secrets_screened", "seq", "updated_at"])


def _add(folder: Campaign, item: Item | reading.Item, count: int) -> None:
    folder.counts[item.kind] = folder.counts.get(item.kind, 0) + count
    folder.journal += count * in_journal(item)
    held_a_secret = MARK in item.title or MARK in item.body or MARK in item.facts.get("diff", "")
    folder.secrets_screened = max(folder.secrets_screened + count * held_a_secret, 0)
