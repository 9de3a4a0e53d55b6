"""The values of a setting that were tried in each run, and the value that each run kept."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from kb.engine.overview.memory import memory_of
from kb.engine.tried import Entry, Past
from kb.engine.tried.catalog import Origin
from kb.engine.tried.values import amount, value_key
from kb.protocol.items.wire import SettingChange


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
    written: str | None  # None when the tries do not say to what they changed it
    number: float | None
    kept: bool
    steps: list[Step]  # none for a value that the run started from and never tried

    @property
    def outcomes(self) -> list[tuple[str | None, int]]:
        return Counter(step.entry.outcome for step in self.steps).most_common()

    @property
    def shown(self) -> Step | None:
        """Its last win, or else its last try."""
        return max(reversed(self.steps), key=lambda step: step.entry.outcome == "won", default=None)


@dataclass
class RunValues:
    steps: list[Step] = field(default_factory=list)  # oldest first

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
        kept = self.kept and value_key(self.kept)
        values = [
            Value(text, amount(text), bool(kept) and key == kept, tried[key]) for key, text in written.items()
        ]
        return sorted(
            values, key=lambda value: (value.number is None, value.number or 0, value.written or "~")
        )


@dataclass(frozen=True)
class Setting:
    name: str
    aliases: list[str]
    steps: list[Step]  # oldest first
    runs: list[RunValues]  # the one that tried it last comes first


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
    key = past.names.key(name)
    named = _names(past).get(key)
    return named and memory_of(past).get(("setting", key), lambda: _setting(past, named))


def _names(past: Past) -> dict[str, Name]:
    def found() -> dict[str, Name]:
        names = {}
        for key, spellings in past.settings().items():
            name, *others = (spelling for spelling, _ in spellings.most_common())
            aliases = [one for one in dict.fromkeys([*others, *past.names.aliases(name)]) if one != name]
            names[key] = Name(name, aliases, spellings.total())
        return dict(sorted(names.items(), key=lambda pair: (-pair[1].tries, pair[0])))

    return memory_of(past).get("settings", found)


def _setting(past: Past, named: Name) -> Setting:
    spellings = {named.name, *named.aliases}
    steps = [
        Step(entry, change)
        for entry in past.of_setting(named.name)
        for change in entry.changes
        if change["setting"] in spellings
    ]
    runs: defaultdict[Origin, RunValues] = defaultdict(RunValues)
    for step in steps:
        runs[step.entry.origin].steps.append(step)
    newest = sorted(runs.values(), key=lambda run: run.steps[-1].entry.order, reverse=True)
    return Setting(named.name, named.aliases, steps, newest)
