"""Folds events into items. The result is the same however the events are split into batches."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from kb.protocol.events import Event
from kb.protocol.items.changes import Change, change_of
from kb.protocol.items.item import Facts, Item, Key
from kb.protocol.items.rendering import render, worth_keeping
from kb.protocol.names import KINDS


class Filing(NamedTuple):
    """The folder of a run, which takes its events from its `run_created` on."""

    campaign: str
    since: int


class Wanted(NamedTuple):
    """The earlier items that a batch of events may change or depend on."""

    keys: set[Key]
    # Every attempt and experiment whose `link` is the id, in that run, or in any run of the ledger for None.
    links: set[tuple[str | None, str]]


def wanted_by(events: Iterable[Event]) -> Wanted:
    wanted = Wanted(set(), set())
    for event in events:
        change = change_of(event)
        if event.kind == "verdict" or event.run is None:
            wanted.links.add((event.run, change.ref))
            continue
        wanted.keys.add(Key(event.run, change.kind, change.ref))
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
        if event.kind == "verdict" and Key(run, "attempt", change.ref) in self.items:
            for key in sorted(self.linked[change.ref]):
                if (key.run, key.kind) == (run, "experiment") and self.items[key].link == change.ref:
                    self._apply(event, run, Change("experiment", key.ref, {}, creates=False))

    def _run_of_attempt(self, attempt: str) -> str | None:
        """The run that recorded an attempt of this id last."""
        recorded = [self.items[key] for key in self.linked[attempt] if key.kind == "attempt"]
        return max(recorded, key=lambda item: item.events[0]).run if recorded else None

    def _apply(self, event: Event, run: str, change: Change) -> None:
        key = Key(run, change.kind, change.ref)
        old = self.items.get(key)
        if change.kind not in self.kinds or (old is None and not change.creates):
            return
        facts = {**old.facts, **change.facts} if old else change.facts
        if change.kind == "experiment":
            facts = {**facts, "verdict": self._verdict_for(run, facts, old)}
        facts = {name: fact for name, fact in facts.items() if fact is not None}
        campaign = self.filings[run].campaign
        words = render(key, facts, campaign=campaign)
        facts = worth_keeping(change.kind, facts)
        if old and (old.title, old.body, old.facts) == (words.title, words.body, facts):
            return
        at, history = (old.at, old.events) if old else (event.at, [])
        item = Item(
            campaign,
            *key,
            facts=facts,
            at=at,
            updated_at=event.at,
            events=[*history, event.id],
            **words._asdict(),
        )
        self._keep(item)
        self.changed.pop(key, None)
        self.changed[key] = item

    def _verdict_for(self, run: str, facts: Facts, old: Item | None) -> Facts | None:
        """An experiment takes its attempt's verdict, whichever of the two was recorded first."""
        if not facts.get("attempt"):
            return None
        if attempt := self.items.get(Key(run, "attempt", facts["attempt"])):
            return attempt.facts.get("verdict")
        return old.facts.get("verdict") if old and old.link == facts["attempt"] else None

    def _keep(self, item: Item) -> None:
        self.items[item.key] = item
        if item.link:
            self.linked[item.link].add(item.key)
