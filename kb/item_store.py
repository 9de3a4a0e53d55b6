"""Carries items between the pure reading of events and their table. The only code that writes items."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from django.db.models import QuerySet

from kb.models import Campaign, Item, Ledger, Run, Store
from kb.protocol import items as reading
from kb.protocol.items import Key, Wanted
from kb.protocol.names import JOURNAL_KINDS
from kb.search import index_items

_SHARED = [field.name for field in dataclasses.fields(reading.Item) if field.name not in ("campaign", "run")]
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
    found += [
        Item.objects.filter(run=runs[run], link__in=names) for run, names in links.items() if run in runs
    ]
    if None in links:
        found.append(Item.objects.filter(run__ledger=ledger, link__in=links[None]))
    rows = (row for query in found for row in query.select_related("run__campaign"))
    return {Key(row.run.name, row.kind, row.ref): row for row in rows}


def as_read(row: Item) -> reading.Item:
    assert row.run.campaign is not None
    fields = {name: getattr(row, name) for name in _SHARED}
    return reading.Item(campaign=row.run.campaign.name, run=row.run.name, **fields)


def keep(
    *, store: Store, items: Sequence[reading.Item], runs: Mapping[str, Run], earlier: Mapping[Key, Item]
) -> None:
    """Give new and changed items their `seq`, and store them with their counts and index entries."""
    if not items:
        return
    rows = []
    for item in items:
        run = runs[item.run]
        store.seq += 1
        fields = {name: getattr(item, name) for name in _SHARED}
        rows.append(Item(seq=store.seq, run=run, campaign=run.campaign, **fields))
    QuerySet(Item).bulk_create(
        rows, update_conflicts=True, unique_fields=["run", "kind", "ref"], update_fields=_CHANGING
    )
    store.save()
    _count(added=rows, replaced=[earlier[item.key] for item in items if item.key in earlier])
    index_items(rows)


def in_journal(item: Item) -> bool:
    return item.kind == "note" and item.sub in JOURNAL_KINDS


def _count(*, added: Sequence[Item], replaced: Iterable[Item]) -> None:
    folders = Campaign.objects.in_bulk({row.campaign_id for row in added})
    for row in replaced:
        folders[row.campaign_id].counts[row.kind] -= 1
        folders[row.campaign_id].journal -= in_journal(row)
    for row in added:
        folder = folders[row.campaign_id]
        folder.counts[row.kind] = folder.counts.get(row.kind, 0) + 1
        folder.journal += in_journal(row)
        folder.seq = row.seq
        folder.updated_at = max(folder.updated_at or row.updated_at, row.updated_at)
    for folder in folders.values():
        folder.save(update_fields=["counts", "journal", "seq", "updated_at"])
