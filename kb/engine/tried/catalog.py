"""The tries of a store, kept in memory in the form that questions need. Control and a rig each keep one.

It is derived from items and follows them: whoever owns it puts in each item that is new or has changed.
"""

import threading
from bisect import bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

from kb.changes.moves import forget_texts, read_head
from kb.engine.tried.clauses import Wording, wording_of_item
from kb.engine.tried.tables import Postings, Table
from kb.engine.tried.tries import Entry, Link, Wire, link_of
from kb.engine.tried.wordings import Vectors, Wordings
from kb.protocol.names import OUTCOMES
from kb.protocol.text import REDACTED, one_line
from kb.text.names import canonical, setting_key
from kb.text.values import value_key

KINDS = ("run", "experiment", "attempt")
# The values of the column `state` that are no outcome.
GONE, BASELINE, QUEUED = -1, -2, -3

Origin = tuple[str, str, str]  # rig, ledger and run
Identity = tuple[str, str, str, str, str]  # an origin, a kind and a ref
Alias = tuple[str, str]  # a setting as a description names it, and as the code does

_versions = count(1)


class _Half(NamedTuple):
    """An experiment or an attempt."""

    kind: str
    entry: Entry
    aliases: tuple[Alias, ...]


@dataclass
class RunTries:
    number: int
    campaign: str = ""
    version: int = 0  # changes whenever one of its tries does
    by_row: dict[int, Entry] = field(default_factory=dict)
    wins: list[tuple[str, int]] = field(default_factory=list)  # the `order` of each, sorted

    @cached_property
    def entries(self) -> list[Entry]:
        """Its tries and baselines, oldest first."""
        return sorted((entry for entry in list(self.by_row.values()) if not entry.queued), key=_order)

    def kept_since(self, entry: Entry) -> int:
        return len(self.wins) - bisect_right(self.wins, entry.order)

    def changed(self) -> None:
        self.version = next(_versions)
        self.__dict__.pop("entries", None)


class Catalog:
    """A try that changes gets a new row, and its old row is marked GONE. Hold `lock` to read the tables."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.version = next(_versions)
        self.entries: list[Entry | None] = []
        # A try has a second wording when its experiment and its attempt say it differently.
        self.rows = Table(state="b", folder="i", run="i", wording="i", second="i", seq="q")
        self.wordings = Wordings()
        self.vectors = Vectors()
        # The wordings without a vector, each with the key and seq of an item that has that wording.
        self.unembedded: dict[int, tuple[int, int] | None] = {}
        self.folders: dict[str, int] = {}
        self.runs: dict[Origin, RunTries] = {}
        self.busy_runs: dict[Identity, Wire] = {}  # the items of runs that said what they are trying
        self.by_setting = Postings[str]()
        self.by_change = Postings[tuple[str, str]]()  # a setting and its new value
        self.by_values = Postings[tuple[str | None, str]]()  # an old value, or None for any, and a new one
        self.by_digest = Postings[str]()
        self.spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)  # of settings, by folder
        self.aliases: defaultdict[str, Counter[Alias]] = defaultdict(Counter)  # by folder
        # True once an item that it has read is redacted or renamed. Its owner then makes a new one.
        self.holds_erased_text = False
        self._erasures: dict[Identity, int] = {}
        self._run_names: dict[int, str] = {}
        self._links: dict[Identity, Link] = {}
        self._halves: dict[Link, dict[Identity, _Half]] = {}
        self._filed: dict[Link, tuple[int, tuple[Alias, ...]]] = {}

    def put(self, items: Iterable[tuple[int, Wire]]) -> None:
        """Takes items of any kind with their keys. A retracted one is removed."""
        # Descriptions are read before the lock is taken.
        read = [
            (
                key,
                item,
                wording_of_item(item) if item["kind"] != "run" and not item.get("retracted") else None,
            )
            for key, item in items
            if item["kind"] in KINDS
        ]
        with self.lock:
            changed: dict[Link | None, None] = {}
            for key, item, wording in read:
                identity = (*link_of(item)[:3], item["kind"], item["ref"])
                erasures = repr([item["title"], item.get("idea"), item.get("changes")]).count(REDACTED)
                self.holds_erased_text |= erasures > self._erasures.get(identity, erasures)
                self._erasures[identity] = erasures
                if item["kind"] == "run":  # a renamed run's tries are all held under the old name
                    self.holds_erased_text |= self._run_names.setdefault(key, item["run"]) != item["run"]
                changed[self._forget(identity)] = None
                if wording is not None:
                    changed[self._remember(identity, key, item, wording)] = None
                elif item.get("running") and not item.get("retracted"):
                    self.busy_runs[identity] = item
            self._refile(changed)

    def rows_named(self, origin: Origin, ref: str) -> list[int]:
        """The row of the try with this experiment or attempt, if there is one."""
        links = (self._links.get((*origin, kind, ref)) for kind in ("experiment", "attempt"))
        return [self._filed[link][0] for link in links if link]

    def _forget(self, identity: Identity) -> Link | None:
        self.busy_runs.pop(identity, None)
        if link := self._links.pop(identity, None):
            entry = self._halves[link].pop(identity).entry
            if self.unembedded.get(entry.wording) == (entry.key, entry.seq):
                self.unembedded[entry.wording] = None  # the item's vector will be of its new wording
        return link

    def _remember(self, identity: Identity, key: int, item: Wire, wording: Wording) -> Link:
        known = len(self.wordings.all)
        number = self.wordings.number(wording)
        if number == known or number in self.unembedded:
            # A vector that an earlier version stored is of the whole item, and of no use here.
            self.unembedded[number] = (key, item["seq"]) if "idea" in item else None
        link = self._links[identity] = link_of(item)
        half = _Half(item["kind"], Entry.of(key, item, number), _evident_aliases(item))
        self._halves.setdefault(link, {})[identity] = half
        return link

    def _refile(self, links: Iterable[Link | None]) -> None:
        for link in links:
            self.version = next(_versions)
            if link is None:
                continue
            if link in self._filed:
                self._unfile(*self._filed.pop(link))
            if halves := self._halves.get(link):
                self._filed[link] = self._file(list(halves.values()))
            else:
                self._halves.pop(link, None)

    def _file(self, halves: Sequence[_Half]) -> tuple[int, tuple[Alias, ...]]:
        newest = {half.kind: half for half in sorted(halves, key=lambda half: half.entry.seq)}
        first = newest.get("experiment") or newest["attempt"]
        second = newest.get("attempt", first)
        entry, attempt = first.entry, second.entry
        if first is not second:
            entry = replace(
                entry,
                at=attempt.at,
                changes=entry.changes or attempt.changes,
                doubted=sorted({*entry.doubted, *attempt.doubted}),
                digest=attempt.digest,
                rewrote=attempt.rewrote,
            )
            if entry.title.endswith("…") and one_line(attempt.title).startswith(entry.title[:100]):
                entry = replace(entry, wording=attempt.wording)  # it has only the start of the description
        run = self.runs.setdefault(entry.origin, RunTries(len(self.runs)))
        folder = self.folders.setdefault(entry.campaign, len(self.folders))
        state = (
            QUEUED
            if entry.queued
            else OUTCOMES.index(entry.outcome)
            if entry.outcome in OUTCOMES
            else BASELINE
        )
        row = self.rows.append(state, folder, run.number, entry.wording, attempt.wording, entry.seq)
        self.entries.append(entry)
        run.campaign, run.by_row[row] = entry.campaign, entry
        run.changed()
        if entry.outcome == "won":
            insort(run.wins, entry.order)
        self._post(entry, row)
        aliases = tuple({*first.aliases, *second.aliases})
        self.aliases[entry.campaign].update(aliases)
        self.spellings[entry.campaign].update(_settings_tried(entry))
        return row, aliases

    def _post(self, entry: Entry, row: int) -> None:
        if entry.digest:
            self.by_digest.add(entry.digest, row)
        for change in entry.changes:
            setting = setting_key(change["setting"])
            self.by_setting.add(setting, row)
            if change["after"] is not None:
                after = value_key(change["after"])
                self.by_change.add((setting, after), row)
                self.by_values.add((None, after), row)
                if change["before"] is not None:
                    self.by_values.add((value_key(change["before"]), after), row)

    def _unfile(self, row: int, aliases: tuple[Alias, ...]) -> None:
        entry, self.entries[row] = self.entries[row], None
        assert entry is not None
        self.rows.set("state", row, GONE)
        run = self.runs[entry.origin]
        del run.by_row[row]
        run.changed()
        if entry.outcome == "won":
            run.wins.remove(entry.order)
        self.aliases[entry.campaign].subtract(aliases)
        self.spellings[entry.campaign].subtract(_settings_tried(entry))


def forget() -> None:
    """Empties this process's caches of what descriptions said."""
    forget_texts()
    canonical.cache_clear()
    setting_key.cache_clear()


def _settings_tried(entry: Entry) -> list[str]:
    return [change["setting"] for change in entry.changes] if entry.outcome and not entry.queued else []


def _order(entry: Entry) -> tuple[str, int]:
    return entry.order


def _evident_aliases(item: Wire) -> tuple[Alias, ...]:
    """Where a description and its diff each give one setting the same new value, they mean one setting."""
    idea = item.get("idea") or {}
    if idea.get("source") in (None, "description"):
        return ()
    said = [move.change for move in read_head(str(idea.get("text", item["title"]))) if move.change]
    aliases = []
    for written in said:
        same_value = [
            change["setting"]
            for change in item.get("changes") or ()
            if change["after"] is not None
            and value_key(change["after"]) == value_key(written.after)
            and (
                not (written.before and change["before"])
                or value_key(change["before"]) == value_key(written.before)
            )
        ]
        alone = sum(value_key(other.after) == value_key(written.after) for other in said) == 1
        if alone and len(same_value) == 1 and setting_key(same_value[0]) != setting_key(written.setting):
            aliases.append((written.setting, same_value[0]))
    return tuple(aliases)
