"""The values of a setting that were tried in each run, and the value that each run kept."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from kb.engine.overview.memory import memory_of
from kb.engine.overview.runs import Standing, standings
from kb.engine.tried import Entry, Past
from kb.protocol.items.wire import SettingChange
from kb.text.names import setting_key
from kb.text.values import amount, value_key


class Name(NamedTuple):
    name: str  # its most used spelling
    aliases: list[str]
    tries: int


class Step(NamedTuple):
    """A try, and what it did to the setting."""

    entry: Entry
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
    def shown(self) -> Entry | None:
        """Its last win, or else its last try."""
        entries = (step.entry for step in reversed(self.steps))
        return max(entries, key=lambda entry: entry.outcome == "won", default=None)


@dataclass(frozen=True, eq=False)
class RunValues:
    steps: list[Step]  # oldest first, and at least one

    @property
    def last(self) -> Entry:
        return self.steps[-1].entry

    @cached_property
    def kept(self) -> str | None:
        """What the last try to say so left it at: its new value if it won, and its old one if not."""
        for entry, change in reversed(self.steps):
            if entry.outcome == "won":
                return change["after"]
            if change["before"] is not None:
                return change["before"]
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
class Setting:
    name: str
    aliases: list[str]
    runs: list[RunValues]  # the one that tried it last comes first

    @property
    def tries(self) -> int:
        return sum(len(run.steps) for run in self.runs)

    @property
    def steps(self) -> list[Step]:
        """Oldest first."""
        return sorted((step for run in self.runs for step in run.steps), key=_order)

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


def setting_of(past: Past, name: str) -> Setting | None:
    """Under any of its names."""
    named = _names(past).get(past.names.key(name))
    if named is None:
        return None
    keys = frozenset(past.names.keys(name))
    runs = filter(None, (_changes_of(run).values(keys) for run in standings(past).values()))
    return Setting(named.name, named.aliases, sorted(runs, key=lambda run: run.last.order, reverse=True))


def _names(past: Past) -> dict[str, Name]:
    def found() -> dict[str, Name]:
        names = {}
        for key, spellings in past.settings().items():
            name, *others = sorted(spellings, key=lambda spelling: (-spellings[spelling], spelling))
            aliases = [one for one in dict.fromkeys([*others, *past.names.aliases(name)]) if one != name]
            names[key] = Name(name, aliases, spellings.total())
        return dict(sorted(names.items(), key=lambda pair: (-pair[1].tries, pair[0])))

    return memory_of(past).get("settings", found)


class _Changes:
    """One run's steps by setting. They are sorted out once, and again only when that run changes."""

    def __init__(self, run: Standing) -> None:
        self._steps: defaultdict[str, list[Step]] = defaultdict(list)
        self._values: dict[frozenset[str], RunValues | None] = {}
        for entry in run.tries:
            for change in entry.changes if entry.outcome else ():
                self._steps[setting_key(change["setting"])].append(Step(entry, change))

    def values(self, keys: frozenset[str]) -> RunValues | None:
        if keys not in self._values:
            steps = sorted((step for key in sorted(keys) for step in self._steps.get(key, ())), key=_order)
            self._values[keys] = RunValues(steps) if steps else None
        return self._values[keys]


_changes: WeakKeyDictionary[Standing, _Changes] = WeakKeyDictionary()


def _changes_of(run: Standing) -> _Changes:
    return _changes.get(run) or _changes.setdefault(run, _Changes(run))


def _order(step: Step) -> tuple[str, int]:
    return step.entry.order
