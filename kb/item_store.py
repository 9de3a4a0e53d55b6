"""Carries items between the pure reading of events and their table. The only code that writes items."""

import dataclasses
import itertools
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from operator import attrgetter

from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from kb import bulk
from kb.engine.search import Document
from kb.models import Campaign, Item, Ledger, Run, SeqCounter
from kb.protocol import items as reading
from kb.protocol.items import Key, Wanted
from kb.protocol.names import JOURNAL_KINDS
from kb.protocol.screening import MARK
from kb.search import index
from kb.search.indexing import RETRACTED, documents_of
from kb.standing import standing_of, wrong_marks
from kb.wakeups import announce

_SHARED = [field.name for field in dataclasses.fields(reading.Item) if field.name not in ("campaign", "run")]
_shared_values = attrgetter(*_SHARED)
_COLUMNS = ["seq", "run_id", "campaign_id", *_SHARED]
_CHANGING = ["seq", "campaign", *(name for name in _SHARED if name not in ("kind", "ref"))]


def recall(*, ledger: Ledger, runs: Mapping[str, Run], wanted: Wanted) -> dict[Key, Item]:
    """The ledger's stored items that `wanted` names. `runs` holds the filed runs that it names."""
    refs: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for key in wanted.keys:
        refs[key.run, key.kind].append(key.ref)
    links: defaultdict[str | None, list[str]] = defaultdict(list)
    for run, link in wanted.links:
        links[run].append(link)

    found = [
        Item.objects.filter(run=runs[run], kind=kind, ref__in=names)
        for (run, kind), names in refs.items()
        if run in runs
    ]
    found += [Item.objects.filter(run=runs[run], link__in=links[run]) for run in runs if run in links]
    if None in links:
        found.append(Item.objects.filter(run__ledger=ledger, link__in=links[None]))
    # Most events make new items. Asking for ids alone is the quickest way to learn that.
    ids = [pk for query in found for pk in query.values_list("pk", flat=True)]
    if None in links:  # a verdict that names no run also changes what its run has kept
        of_runs = Item.objects.filter(kind="run", run__in=Item.objects.filter(pk__in=ids).values("run"))
        ids += of_runs.values_list("pk", flat=True)
    rows = Item.objects.select_related("run__campaign").in_bulk(ids).values()
    return {Key(row.run.name, row.kind, row.ref): row for row in rows}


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
    if not items:
        return
    numbered = dict(enumerate(items, counter.seq + 1))
    new: list[tuple[object, ...]] = []
    changed: list[tuple[object, ...]] = []
    for seq, item in numbered.items():
        run = runs[item.run]
        row = (seq, run.pk, run.campaign_id, *_shared_values(item))
        (changed if item.key in earlier else new).append(row)
    bulk.insert(Item, _COLUMNS, new)
    QuerySet[Item](Item).bulk_create(
        [Item(**dict(zip(_COLUMNS, row, strict=True))) for row in changed],
        update_conflicts=True,
        unique_fields=["run", "kind", "ref"],
        update_fields=_CHANGING,
    )
    before = counter.seq
    ids = dict(Item.objects.filter(seq__gt=before).values_list("seq", "pk"))
    counter.seq += len(items)
    counter.save()
    _count(numbered, earlier)
    index.add(_document(ids[seq], seq, item, earlier.get(item.key)) for seq, item in numbered.items())
    for name, at in _last_changes(items).items():
        run = runs[name]
        if run.active_at is None or at > run.active_at:
            run.active_at = at
            run.save(update_fields=["active_at"])
        if run.corrected:
            settle(counter=counter, run=run, after=before)


def settle(*, counter: SeqCounter, run: Run, after: int = 0) -> None:
    """Mark the run and its items as its corrections say. An item whose marks change gets a new `seq`."""
    standing = standing_of(run)
    if run.retracted != standing.run:
        run.retracted = standing.run
        run.save(update_fields=["retracted"])
    if not (wrong := wrong_marks(run, standing, after=after)):
        return
    for pk, marks in sorted(wrong.items()):
        counter.seq += 1
        QuerySet[Item](Item).filter(pk=pk).update(seq=counter.seq, **marks._asdict())
    counter.save()
    Campaign.objects.filter(runs=run).update(seq=counter.seq)
    mark_corrected(wrong)
    index.add(documents_of(wrong))


def mark_corrected(ids: Collection[int]) -> None:
    """Put these items last in the list of corrections that rigs follow."""
    last = Item.objects.filter(corrected__isnull=False).aggregate(last=Max("corrected", default=0))["last"]
    # From the clock, so that a store restored from a backup never reuses a number that a rig has passed.
    numbers = itertools.count(max(time.time_ns() // 1000, last + 1))
    rows = [Item(pk=pk, corrected=next(numbers)) for pk in sorted(ids)]
    QuerySet[Item](Item).bulk_update(rows, ["corrected"], batch_size=200)
    announce()


def _last_changes(items: Sequence[reading.Item]) -> dict[str, datetime]:
    """By run. A time to come is taken as now."""
    now, ordered = timezone.now(), sorted(items, key=attrgetter("updated_at"))
    return {item.run: min(item.updated_at, now) for item in ordered}


def _document(pk: int, seq: int, item: reading.Item, replaced: Item | None) -> Document:
    kind = RETRACTED + item.kind if replaced and replaced.retracted else item.kind
    return Document(pk, seq, item.title, item.body, item.campaign, item.run, kind, item.outcome)


def in_journal(item: Item | reading.Item) -> bool:
    return item.kind == "note" and item.sub in JOURNAL_KINDS


def _count(numbered: Mapping[int, reading.Item], earlier: Mapping[Key, Item]) -> None:
    now = timezone.now()
    names = {item.campaign for item in numbered.values()}
    left = {row.campaign_id for row in earlier.values()}  # other than these, when a run is moved
    by_id = Campaign.objects.filter(Q(name__in=names) | Q(pk__in=left)).in_bulk()
    folders = {folder.name: folder for folder in by_id.values()}
    for seq, item in numbered.items():
        if replaced := earlier.get(item.key):
            _add(by_id[replaced.campaign_id], replaced, -1)
        _add(folder := folders[item.campaign], item, 1)
        folder.seq = seq
        # A rig's clock may be wrong, and a time to come would hide every later change.
        folder.updated_at = min(max(folder.updated_at or item.updated_at, item.updated_at), now)
    for folder in folders.values():
        folder.save(update_fields=["counts", "journal", "secrets_screened", "seq", "updated_at"])


def _add(folder: Campaign, item: Item | reading.Item, count: int) -> None:
    folder.counts[item.kind] = folder.counts.get(item.kind, 0) + count
    folder.journal += count * in_journal(item)
    held_a_secret = MARK in item.title or MARK in item.body or MARK in item.facts.get("diff", "")
    folder.secrets_screened = max(folder.secrets_screened + count * held_a_secret, 0)
