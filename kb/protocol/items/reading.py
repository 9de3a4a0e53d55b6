"""Folds events into items. The result is the same however the events are split into batches."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from kb.protocol.events import Event
from kb.protocol.items import tries
from kb.protocol.items.changes import ItemUpdate, change_of
from kb.protocol.items.item import Facts, Item, Key
from kb.protocol.items.rendering import render, worth_keeping
from kb.protocol.names import KINDS, TRY_KINDS

# Events about an attempt that its experiments take over.
_PASSED_ON = ("verdict", "attempt_diff")


class Filing(NamedTuple):
    """The folder of a run, which takes its events from its `run_created` on."""

    campaign: str
    since: int


class Wanted(NamedTuple):
    """The earlier items that a batch of events may change or depend on."""

    keys: set[Key]
    # Every attempt and experiment whose `link` is the id, in that run. For None: in any run of the ledger,
    # together with the items of those runs themselves.
    links: set[tuple[str | None, str]]


def wanted_by(events: Iterable[Event]) -> Wanted:
    wanted = Wanted(set(), set())
    for event in events:
        change = change_of(event)
        if event.kind in _PASSED_ON or event.run is None:
            wanted.links.add((event.run, change.ref))
        if event.run is None:
            continue
        wanted.keys.add(Key(event.run, change.kind, change.ref))
        if change.kind in TRY_KINDS:
            wanted.keys.add(Key(event.run, "run", event.run))
        if event.kind == "experiment_finished" and event.body.attempt:
            wanted.keys.add(Key(event.run, "attempt", event.body.attempt))
    return wanted


def read(
    events: Iterable[Event],
    *,
    filings: Mapping[str, Filing],
    known: Iterable[Item] = (),
    kinds: Collection[str] = KINDS,
) -> list[Item]:
    """The items of `kinds` that `events` add or change, oldest change first.

    `known` must hold the ledger's items that `wanted_by(events)` names. A run not in `filings` gives none.
    """
    reading = _Reading(filings, known, kinds)
    for event in events:
        reading.take(event)
    return list(reading.changed.values())


def read_all(events: Sequence[Event]) -> list[Item]:
    """The items of a whole ledger, each run in the campaign that its own `run_created` names."""
    created = [event for event in reversed(events) if event.kind == "run_created"]
    return read(
        events, filings={event.run: Filing(event.body.campaign, event.id) for event in created if event.run}
    )


class _Reading:
    def __init__(self, filings: Mapping[str, Filing], known: Iterable[Item], kinds: Collection[str]) -> None:
        self.filings = filings
        self.kinds = kinds
        self.items: dict[Key, Item] = {}
        self.linked: defaultdict[str, set[Key]] = defaultdict(set)
        self.changed: dict[Key, Item] = {}
        for item in known:
            self._keep(item)

    def take(self, event: Event) -> None:
        change = change_of(event)
        run = event.run or self._run_of_attempt(change.ref)
        if run is None or run not in self.filings or event.id < self.filings[run].since:
            return
        self._apply(event, run, change)
        if event.kind in _PASSED_ON and Key(run, "attempt", change.ref) in self.items:
            for key in sorted(self.linked[change.ref]):
                if (key.run, key.kind) == (run, "experiment") and self.items[key].link == change.ref:
                    self._apply(event, run, ItemUpdate("experiment", key.ref, {}, creates=False))

    def _run_of_attempt(self, attempt: str) -> str | None:
        """The run that recorded an attempt of this id last."""
        recorded = [self.items[key] for key in self.linked[attempt] if key.kind == "attempt"]
        return max(recorded, key=lambda item: item.events[0]).run if recorded else None

    def _apply(self, event: Event, run: str, change: ItemUpdate) -> None:
        key = Key(run, change.kind, change.ref)
        old = self.items.get(key)
        if change.kind not in self.kinds or (old is None and not change.creates):
            return
        said = dict(change.facts)
        anew = said.pop("replaces", None)
        earlier = old.facts if old and not anew else {}
        run_item = self.items.get(Key(run, "run", run))
        facts = earlier | said
        # An event that is sent again is not read against what its run has kept since.
        if any(earlier.get(name) != fact for name, fact in said.items()) and "attempt" in self.kinds:
            facts |= tries.worked_out(event, earlier=earlier, run=run_item.facts if run_item else {})
        if change.kind == "experiment":
            facts |= self._from_its_attempt(run, facts, old)
        facts = {name: fact for name, fact in facts.items() if fact is not None}
        campaign = self.filings[run].campaign
        words = render(key, facts, campaign=campaign)
        facts = worth_keeping(change.kind, facts)
        at, history = old.at if old and not anew else event.at, old.events if old else []
        if old and (old.title, old.body, old.facts, old.at) == (words.title, words.body, facts, at):
            return
        item = Item(
            campaign,
            *key,
            facts=facts,
            at=at,
            updated_at=event.at,
            events=[*history, event.id],
            **words._asdict(),
        )
        self._store(item)
        if run_item and change.kind in TRY_KINDS:
            self._add_facts(run_item, tries.kept_after(item, event, run=run_item.facts))

    def _from_its_attempt(self, run: str, facts: Facts, old: Item | None) -> Facts:
        """An experiment takes its attempt's verdict, whichever of the two was recorded first."""
        if attempt := self.items.get(Key(run, "attempt", facts.get("attempt") or "")):
            self._add_facts(attempt, tries.more_trusted(facts, than=attempt.facts))
            return tries.taken_over(attempt.facts, by=facts)
        if old and old.link and old.link == facts.get("attempt"):
            return {}
        return dict.fromkeys(tries.MEASURED)

    def _add_facts(self, item: Item, facts: Facts) -> None:
        """Adds facts that the item's text does not show, so its time and history stay as they are."""
        if item.kind in self.kinds and (merged := item.facts | facts) != item.facts:
            self._store(replace(item, facts=merged))

    def _store(self, item: Item) -> None:
        self._keep(item)
        self.changed.pop(item.key, None)
        self.changed[item.key] = item

    def _keep(self, item: Item) -> None:
        self.items[item.key] = item
        if item.link:
            self.linked[item.link].add(item.key)
