"""What the owner's corrections say of a run's items: which are retracted, redacted or doubted.

Corrections are events in a ledger of control's own. The marks on runs and items are derived from them here.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q, QuerySet

from kb.models import Event, Item, Run
from kb.models.rigs import CORRECTIONS
from kb.protocol.answers import Erasure, HistoryEntry, Marks
from kb.protocol.batches import batched
from kb.protocol.items.wire import Retraction
from kb.protocol.names import TRY_KINDS

Name = tuple[str, str]  # an item's kind and ref
TAG_KINDS = ("tries_tagged", "tags_undone")  # a run may have thousands, so `kb.tags` reads them apart

# The facts in which an item names another that it depends on, and the kind of that other item.
_GROUNDS = {
    "facts__against": "attempt",
    "facts__verdict__against": "attempt",
    "facts__champion__attempt": "attempt",
    "facts__supporting": "claim",
    "facts__source": "source",
    "facts__sources": "source",
}


@dataclass
class Standing:
    """Which of a run's corrections are in force now."""

    run: Retraction | None = None
    items: dict[Name, Retraction] = field(default_factory=dict)
    erased: dict[Name, list[str]] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)  # those that it was moved to, in order
    former_names: list[str] = field(default_factory=list)

    def take(self, event: Mapping[str, Any]) -> None:
        kind, body = event["kind"], event["body"]
        retraction = Retraction(why=body["why"], by=event["actor"], at=event["at"])
        if kind in ("run_retracted", "run_reinstated"):
            self.run = retraction if kind == "run_retracted" else None
        elif kind == "run_moved":
            self.folders.append(body["campaign"])
        elif kind == "run_renamed":
            self.former_names.append(body["before"])
        for name in names_in(event):
            if kind == "item_retracted":
                self.items[name] = retraction
            elif kind == "item_reinstated":
                self.items.pop(name, None)
            elif kind == "item_redacted":
                self.erased.setdefault(name, []).extend(body["fingerprints"])


def names_in(correction: Mapping[str, Any]) -> list[Name]:
    return [(item["kind"], item["ref"]) for item in correction["body"].get("items", ())]


def corrections_of(run: Run) -> QuerySet[Event]:
    """Oldest first."""
    in_its_ledger = {"data__body__ledger": run.ledger_id}
    of_that_name = Event.objects.in_own_ledger(CORRECTIONS).filter(run=run.name)
    return of_that_name.filter(**in_its_ledger).order_by("number")


def standing_of(run: Run) -> Standing:
    standing = Standing()
    for event in corrections_of(run).exclude(kind__in=TAG_KINDS).values_list("data", flat=True):
        standing.take(event)
    return standing


def names_of(run: Run) -> list[str]:
    """Its name, and then those that it had before. Earlier briefings and rigs' copies hold those."""
    former = standing_of(run).former_names if run.corrected and run.ledger.own else []
    return list(dict.fromkeys([run.name, *former]))


def with_other_halves(run: Run, names: Iterable[Name]) -> dict[Name, tuple[int, Name]]:
    """Each named item, and the other half of its try. Gives its id, and which of `names` it belongs to."""
    wanted = set(names)
    rows = run.items.values_list("pk", "kind", "ref", "link")
    found: dict[Name, tuple[int, Name]] = {}
    links: dict[str | None, Name] = {}
    for chunk in batched([ref for _, ref in wanted], 1000):
        for pk, kind, ref, link in rows.filter(ref__in=chunk, kind__in={kind for kind, _ in wanted}):
            if (kind, ref) in wanted:
                found[kind, ref] = (pk, (kind, ref))
                if link and kind in TRY_KINDS:
                    links[link] = (kind, ref)
    for chunk in batched([link for link in links if link], 1000):
        for pk, kind, ref, link in rows.filter(link__in=chunk, kind__in=TRY_KINDS):
            found.setdefault((kind, ref), (pk, links[link]))
    return found


def wrong_marks(run: Run, standing: Standing, *, after: int = 0) -> dict[int, Marks]:
    """The right marks of each item whose stored ones differ. `after` limits it to items of a later `seq`."""
    retracted = with_other_halves(run, standing.items)
    ids = {name: pk for name, (pk, _) in retracted.items()}
    doubts = {name: {pk} for name, pk in ids.items()}
    if any(kind == "source" for kind, _ in ids):
        for ref, source in run.items.filter(kind="claim").values_list("ref", "facts__source"):
            if pk := ids.get(("source", str(source))):
                doubts.setdefault(("claim", ref), set()).add(pk)

    halves = [pk for name, (pk, by) in retracted.items() if by != name]  # may be newly linked to its try
    items = run.items.filter(Q(seq__gt=after) | Q(pk__in=halves[:1000]))
    wrong = {}
    for pk, kind, ref, *rest in items.values_list("pk", "kind", "ref", *Marks._fields, *_GROUNDS).iterator():
        stored, grounds = Marks(*rest[:3]), rest[3:]
        own = retracted.get((kind, ref))
        retraction = standing.items[own[1]] if own else standing.run
        resting_on = {one for name in _items_named_by(grounds) for one in doubts.get(name, ())}
        doubted = None if retraction else sorted(resting_on) or None
        if (marks := Marks(retraction, doubted, standing.erased.get((kind, ref)))) != stored:
            wrong[pk] = marks
    return wrong


def history_of(item: Item) -> list[HistoryEntry]:
    """The events that made or changed an item, and then the corrections of it and of its run."""
    events = corrections_of(item.run).values_list("data", flat=True) if item.run.corrected else []
    names = with_other_halves(item.run, [(item.kind, item.ref)]).keys() if events else set()
    return item.history() + [
        {"event": event["id"], "kind": event["kind"], "at": event["at"], "actor": event["actor"]}
        for event in events
        if not names.isdisjoint(names_in(event)) or not names_in(event)
    ]


def erasures_of(item: Item) -> list[Erasure]:
    """What each rig has said since it erased the item's redacted text."""
    place = {"ledger": item.run.ledger.name, "kind": item.kind, "ref": item.ref}
    named = [place | {"run": name} for name in names_of(item.run)]
    reports = Event.objects.filter(kind="redaction_applied").order_by("pk")
    by_rig: dict[str, Erasure] = {}
    for rig, body in reports.values_list("ledger__rig__name", "data__body") if item.erased else ():
        if isinstance(body, dict) and body.get("item") in named and isinstance(body.get("commits", []), list):
            erasure = by_rig.setdefault(rig, Erasure(rig=rig, branch=str(body.get("branch", "")), commits=[]))
            commits = [*erasure["commits"], *map(str, body.get("commits", []))]
            erasure["commits"] = list(dict.fromkeys(commits))
    return list(by_rig.values())


def _items_named_by(grounds: list[Any]) -> Iterator[Name]:
    for kind, refs in zip(_GROUNDS.values(), grounds, strict=True):
        # SQLite gives a ref that is all digits back as a number.
        yield from ((kind, str(ref)) for ref in (refs if isinstance(refs, list) else [refs]) if ref)
