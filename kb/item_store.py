"""Carries items between the pure reading of events and their table. The only code that writes items."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import attrgetter

from django.db.models import QuerySet
from django.utils import timezone

from kb import bulk
from kb.engine.search import Document
from kb.models import Campaign, Item, Ledger, Run, SeqCounter
from kb.protocol import items as reading
from kb.protocol.items import Key, Wanted
from kb.protocol.names import JOURNAL_KINDS
from kb.search import index

_SHARED = [field.name for field in dataclasses.fields(reading.Item) if field.name not in ("campaign", "run")]
_shared_values = attrgetter(*_SHARED)
_COLUMNS = ["seq", "run_id", "campaign_id", *_SHARED]
_CHANGING = ["seq", *(name for name in _SHARED if name not in ("kind", "ref", "at"))]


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
    ids = dict(Item.objects.filter(seq__gt=counter.seq).values_list("seq", "pk"))
    counter.seq += len(items)
    counter.save()
    _count(numbered, earlier)
    index.add(
        Document(ids[seq], seq, item.title, item.body, item.campaign, item.run, item.kind, item.outcome)
        for seq, item in numbered.items()
    )


def in_journal(item: Item | reading.Item) -> bool:
    return item.kind == "note" and item.sub in JOURNAL_KINDS


def _count(numbered: Mapping[int, reading.Item], earlier: Mapping[Key, Item]) -> None:
    now = timezone.now()
    folders = Campaign.objects.in_bulk({item.campaign for item in numbered.values()}, field_name="name")
    for seq, item in numbered.items():
        folder = folders[item.campaign]
        if replaced := earlier.get(item.key):
            folder.journal -= in_journal(replaced)
        else:
            folder.counts[item.kind] = folder.counts.get(item.kind, 0) + 1
        folder.journal += in_journal(item)
        folder.seq = seq
        # A rig's clock may be wrong, and a time to come would hide every later change.
        folder.updated_at = min(max(folder.updated_at or item.updated_at, item.updated_at), now)
    for folder in folders.values():
        folder.save(update_fields=["counts", "journal", "seq", "updated_at"])
