"""Reads every stored event again, and says where the runs, items, counts or search index differ from that."""

import contextlib
import dataclasses
import pickle
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from django.db.models import Count, Max, Q

from kb import try_store
from kb.journal import well_formed
from kb.models import Campaign, Item, Ledger, Run, SeqCounter
from kb.models import Event as StoredEvent
from kb.models.rigs import CORRECTIONS
from kb.protocol import items as reading
from kb.protocol.events import Event
from kb.protocol.items import Filing, Key, Wanted
from kb.protocol.items.tries import as_stated
from kb.protocol.names import JOURNAL_KINDS, KINDS
from kb.search import verify_index
from kb.standing import Standing, standing_of, wrong_marks
from kb.tags import Ideas, wrong_tags
from sync.backfill import outdated_runs
from sync.deriving import BATCH, stored_batch
from sync.snapshot import snapshot

_FIELDS = [field.name for field in dataclasses.fields(reading.Item)]
_LOOKUPS = [f"{name}__name" if name in ("campaign", "run") else name for name in _FIELDS]


def differences() -> Iterator[str]:
    """Each difference, as a sentence. It changes nothing, and control may serve meanwhile."""
    with snapshot():
        for ledger in Ledger.objects.select_related("rig").order_by("pk"):
            for problem in _ledger_differences(ledger):
                yield f"ledger {ledger}: {problem}"
        yield from _count_differences()
        yield from try_store.differences()
        yield from verify_index()


def _ledger_differences(ledger: Ledger) -> Iterator[str]:
    held = ledger.events.aggregate(count=Count("number"), last=Max("number", default=0))
    if not held["count"] == held["last"] == ledger.stored_through:
        yield f"holds {held['count']} events, the last being {held['last']}, not {ledger.stored_through}"

    runs = {run.name: run for run in ledger.runs.select_related("campaign")}
    filings = {name: Filing(run.campaign.name, run.since) for name, run in runs.items() if run.campaign}
    unread_kinds = set(KINDS) - set(ledger.kinds)
    statuses: dict[str | None, str] = {}
    with contextlib.closing(_Derived(filings)) as derived:
        for events in _batches(ledger, through=ledger.read_through):
            derived.take(events, kinds=ledger.kinds)
            for event in events:
                if event.kind == "run_created":
                    statuses.setdefault(event.run, "running")
                elif event.kind == "run_status" and event.run in statuses:
                    statuses[event.run] = event.body.status
        for events in _batches(ledger, through=ledger.backfilled_through):
            derived.take(events, kinds=unread_kinds)

        for name in sorted(statuses.keys() | runs.keys(), key=str):
            stored = runs[name].status if name in runs else "missing"
            if stored != (expected := statuses.get(name, "missing")):
                yield f"run {name} is {stored}, but {expected} by its events"
        yield from _item_differences(ledger, derived)
    yield from _correction_differences(ledger, runs.values())


def _correction_differences(ledger: Ledger, runs: Iterable[Run]) -> Iterator[str]:
    corrections = StoredEvent.objects.filter(
        ledger__own=True, ledger__name=CORRECTIONS, data__body__ledger=ledger.pk
    )
    named = set(corrections.values_list("run", flat=True))
    marked = (
        Q(retracted__isnull=False) | Q(doubted__isnull=False) | Q(erased__isnull=False) | Q(tag__isnull=False)
    )
    named |= set(Item.objects.filter(marked, run__ledger=ledger).values_list("run__name", flat=True))
    for run in runs:
        standing = standing_of(run) if run.name in named else Standing()
        if run.retracted != standing.run:
            yield f"run {run} differs from its corrections: retracted"
        if ledger.own and str(run.campaign) != [run.named_campaign, *standing.folders][-1]:
            yield f"run {run} differs from its corrections: campaign"
        for pk in sorted({*wrong_marks(run, standing), *wrong_tags(run)}) if run.name in named else ():
            yield f"item {pk} differs from its corrections"


def _batches(ledger: Ledger, *, through: int) -> Iterator[list[Event]]:
    for after in range(0, through, BATCH):
        yield list(well_formed(stored_batch(ledger, after=after, through=through)))


def _item_differences(ledger: Ledger, derived: "_Derived") -> Iterator[str]:
    outdated = set(outdated_runs().filter(ledger=ledger).values_list("name", flat=True))
    for pk, *values in Item.objects.filter(run__ledger=ledger).values_list("pk", *_LOOKUPS).iterator(500):
        stored = reading.Item(*values)
        expected = derived.pop(stored.key)
        if expected and stored.run in outdated:  # the backfill has yet to work out its tries' changes
            stored, expected = (
                dataclasses.replace(one, facts=as_stated(one.facts), outcome=None)
                for one in (stored, expected)
            )
        if expected is None:
            yield f"item {pk} ({_named(stored.key)}) comes from no event"
        elif stored != expected and (wrong := _unequal_fields(stored, expected)):
            yield f"item {pk} ({_named(stored.key)}) differs from its events: {', '.join(wrong)}"
    for key in derived.remaining():
        yield f"{_named(key)} is missing"


def _unequal_fields(stored: reading.Item, expected: reading.Item) -> list[str]:
    def value(item: reading.Item, name: str) -> Any:
        return try_store.comparable(item.facts) if name == "facts" else getattr(item, name)

    return [name for name in _FIELDS if value(stored, name) != value(expected, name)]


def _named(key: Key) -> str:
    return f"{key.kind} {key.ref!r} of run {key.run}"


def _count_differences() -> Iterator[str]:
    counts: defaultdict[int, dict[str, int]] = defaultdict(dict)
    journal, newest = Counter[int](), Counter[int]()
    groups = Item.objects.values_list("campaign", "kind").annotate(
        Count("pk"), notes=Count("pk", filter=Q(kind="note", sub__in=JOURNAL_KINDS)), last=Max("seq")
    )
    for campaign, kind, items, notes, last in groups:
        counts[campaign][kind] = items
        journal[campaign] += notes
        newest[campaign] = max(newest[campaign], last)
    runs = Counter(Run.objects.values_list("campaign", flat=True))

    for folder in Campaign.objects.all():
        if folder.guide.get("ideas", []) != Ideas(folder).listed():
            yield f"folder {folder}: its ideas differ from their events"
        pairs = {
            "the count of runs": (folder.run_count, runs[folder.pk]),
            "the count of field notes": (folder.journal, journal[folder.pk]),
            "the newest seq": (folder.seq, newest[folder.pk]),
            **{
                f"the count of kind {kind}": (folder.counts.get(kind, 0), counts[folder.pk].get(kind, 0))
                for kind in KINDS
            },
        }
        for what, (stored, actual) in pairs.items():
            if stored != actual:
                yield f"folder {folder}: {what} is {stored}, and should be {actual}"

    handed_out = SeqCounter.objects.aggregate(last=Max("seq", default=0))["last"]
    if handed_out < (highest := max(newest.values(), default=0)):
        yield f"the last seq handed out is {handed_out}, but an item has {highest}"


class _Derived:
    """One ledger's items as its events give them. They go in a temporary file, since they may be millions."""

    def __init__(self, filings: dict[str, Filing]) -> None:
        self._filings = filings
        self._db = sqlite3.connect("")
        self._db.executescript(
            "CREATE TABLE items (run, kind, ref, link, item, UNIQUE (run, kind, ref));"
            "CREATE INDEX by_link ON items (link, run) WHERE link IS NOT NULL"
        )

    def take(self, events: Sequence[Event], *, kinds: Collection[str]) -> None:
        known = self._recall(reading.wanted_by(events))
        items = reading.read(events, filings=self._filings, known=known, kinds=kinds)
        self._db.executemany(
            "INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?, ?)",
            [(*item.key, item.link, pickle.dumps(item)) for item in items],
        )

    def pop(self, key: Key) -> reading.Item | None:
        found = self._items("DELETE FROM items WHERE (run, kind, ref) = (?, ?, ?) RETURNING item", key)
        return found[0] if found else None

    def remaining(self) -> Iterator[Key]:
        return map(Key._make, self._db.execute("SELECT run, kind, ref FROM items"))

    def close(self) -> None:
        self._db.close()

    def _recall(self, wanted: Wanted) -> Iterator[reading.Item]:
        for key in wanted.keys:
            yield from self._items("SELECT item FROM items WHERE (run, kind, ref) = (?, ?, ?)", key)
        for run, link in wanted.links:
            yield from self._items(
                "SELECT item FROM items WHERE link = ? AND run = ifnull(?, run)", (link, run)
            )
            if run is None:  # a verdict that names no run also changes what its run has kept
                of_runs = "kind = 'run' AND run IN (SELECT run FROM items WHERE link = ?)"
                yield from self._items(f"SELECT item FROM items WHERE {of_runs}", [link])

    def _items(self, statement: str, values: Sequence[str | None]) -> list[reading.Item]:
        return [pickle.loads(item) for [item] in self._db.execute(statement, values)]
