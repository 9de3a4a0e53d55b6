"""The values of a setting that were tried in each run, and the value that each run kept."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from kb.changes.setting import SettingChange
from kb.changes.wording import subjects_of
from kb.engine.overview.akin import are_akin, may_change, telling_terms
from kb.engine.tried import Asker, Past
from kb.engine.tried.folders import by_order
from kb.engine.tried.matching import match
from kb.engine.tried.proposal import Proposal
from kb.engine.tried.results import steps_to
from kb.protocol.caching import cached_property
from kb.protocol.tries import Origin, Try
from kb.text.values import amount, value_key


class Name(NamedTuple):
    name: str  # its most used spelling
    aliases: list[str]
    tries: int


class Step(NamedTuple):
    """A try, and what it did to the setting."""

    entry: Try
    change: SettingChange


@dataclass(frozen=True)
class Value:
    run: "RunValues"
    written: str | None  # None when the tries do not say to what they changed it
    number: float | None
    kept: bool
    steps: list[Step]  # none for a value that the run had, and that no try is known to have set

    @property
    def outcomes(self) -> list[tuple[str | None, int]]:
        return Counter(step.entry.outcome for step in self.steps).most_common()

    @property
    def doubted(self) -> bool:
        return any(step.entry.doubted for step in self.steps)

    @cached_property
    def shown(self) -> Try | None:
        """Its last win, or else its last try."""
        entries = (step.entry for step in reversed(self.steps))
        return max(entries, key=lambda entry: entry.outcome == "won", default=None)


@dataclass(frozen=True, eq=False)
class RunValues:
    steps: list[Step]  # oldest first, and at least one
    unread: list[Try]  # tries that name the setting, but whose change to it could not be read
    wins: list[Try]  # all that the run kept

    @property
    def last(self) -> Try:
        return self.steps[-1].entry

    @cached_property
    def kept(self) -> str | None:
        """What the last try to say so left it at: its new value if it won, and its old one if not."""
        for entry, change in reversed(self.steps):
            value = change["after"] if entry.outcome == "won" else change["before"]
            if value is not None or entry.outcome == "won":
                is_unsure = any(
                    win in self.unread or may_change(win, change["setting"], before=value)
                    for win in self.wins
                    if win.order > entry.order
                )
                return None if is_unsure else value
        return None

    @cached_property
    def values(self) -> list[Value]:
        """From the lowest number, then those that are not numbers."""
        written: dict[str | None, str | None] = {}
        tried: defaultdict[str | None, list[Step]] = defaultdict(list)
        for step in self.steps:
            before, after = step.change["before"], step.change["after"]
            if before is not None:
                written.setdefault(value_key(before), before)
            key = None if after is None else value_key(after)
            written.setdefault(key, after)
            tried[key].append(step)
        kept = None if self.kept is None else value_key(self.kept)
        values = (
            Value(self, text, amount(text), key is not None and key == kept, tried[key])
            for key, text in written.items()
        )
        return sorted(values, key=lambda one: (one.number is None, one.number or 0, one.written or "~"))

    @cached_property
    def numbers(self) -> list[Value]:
        return [value for value in self.values if value.number is not None]


@dataclass(frozen=True)
class SettingValues:
    name: str
    aliases: list[str]
    runs: list[RunValues]  # the one that tried it last comes first
    unread: list[Try]  # of any run. While there are some, the range may be wider than is known

    @property
    def tries(self) -> int:
        return sum(len(run.steps) for run in self.runs)

    @property
    def steps(self) -> list[Step]:
        """Oldest first."""
        return sorted((step for run in self.runs for step in run.steps), key=_order)

    @property
    def is_exact(self) -> bool:
        """Whether no value can have been missed. Descriptions leave some out, and use other names."""
        return not self.unread and all(step.entry.from_code for run in self.runs for step in run.steps)

    @property
    def range(self) -> tuple[Value, Value] | None:
        """The lowest number that any run had or tried, and the highest."""
        ends = [end for run in self.runs if run.numbers for end in (run.numbers[0], run.numbers[-1])]
        ends.sort(key=lambda value: value.number or 0)
        return (ends[0], ends[-1]) if ends else None


def names_like(past: Past, q: str = "") -> list[Name]:
    """The setting called `q`, then those whose names hold its words. The most tried come first."""
    asked = past.names.key(q)
    words = set(asked.split())

    def matches(key: str, name: Name) -> bool:
        spellings = (name.name, *name.aliases)
        return words <= set(key.split()) or any(q.casefold() in one.casefold() for one in spellings)

    found = [(key, name) for key, name in _names(past).items() if matches(key, name)]
    return [name for key, name in sorted(found, key=lambda pair: pair[0] != asked)]


def names_akin(past: Past, setting: str) -> list[Name]:
    """Other settings, of which a description may have meant this one."""
    own, terms = past.names.key(setting), telling_terms(setting)
    return [
        one for key, one in _names(past).items() if key != own and are_akin(terms, telling_terms(one.name))
    ]


def setting_of(past: Past, name: str) -> SettingValues | None:
    """Under any of its names."""
    named = _names(past).get(past.names.key(name))
    return named and values_of(past, named)


def values_of(past: Past, named: Name) -> SettingValues:
    name = named.name
    keys, tries = set(past.names.keys(name)), sorted(past.of_setting(name), key=by_order)
    steps: defaultdict[Origin, list[Step]] = defaultdict(list)
    for one in (one for one in tries if one.role == "try" and not one.queued):
        changes = (change for change, its in zip(one.changes, one.settings, strict=True) if its.key in keys)
        steps[one.origin] += (Step(one, change) for change in changes)
    unread = _unread(past, named, read=set(tries))
    runs = [
        RunValues(
            some,
            [one for one in unread if one.origin == origin],
            steps_to(past.folder(some[0].entry.campaign).runs[origin].last_step),
        )
        for origin, some in steps.items()
    ]
    return SettingValues(
        named.name, named.aliases, sorted(runs, key=lambda run: run.last.order, reverse=True), unread
    )


def _unread(past: Past, name: Name, *, read: set[Try]) -> list[Try]:
    """The tries about something of that name, without those that are known to have changed other settings."""
    spellings = [terms for spelling in (name.name, *name.aliases) if (terms := telling_terms(spelling))]
    close = match(Asker(past), Proposal(name.name, also=name.aliases[:3]), by_meaning=False).tries
    return sorted(
        (
            one
            for one in close
            if one not in read and one.role == "try" and not one.queued and (one.rewrote or not one.changes)
            if any(terms <= said for terms in spellings for said, _ in subjects_of(one.wordings[0]))
        ),
        key=by_order,
    )


def _names(past: Past) -> dict[str, Name]:
    by_key: defaultdict[str, Counter[str]] = defaultdict(Counter)
    with past.catalog.lock:
        for folder in past.folders.values():
            for spelling, tries in (+folder.spellings).items():
                by_key[past.names.key(spelling)][spelling] += tries
    names = {}
    for key, spellings in by_key.items():
        name, *others = sorted(spellings, key=lambda spelling: (-spellings[spelling], spelling))
        aliases = [one for one in dict.fromkeys([*others, *past.names.aliases(name)]) if one != name]
        names[key] = Name(name, aliases, spellings.total())
    return dict(sorted(names.items(), key=lambda pair: (-pair[1].tries, pair[0])))


def _order(step: Step) -> tuple[str, int]:
    return step.entry.order
