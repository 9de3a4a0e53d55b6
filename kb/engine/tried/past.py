"""The tries that one asker may see."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import islice
from operator import attrgetter
from typing import NamedTuple, cast

import numpy as np

from kb.engine.encoder import Vector
from kb.engine.search import Index, Scope
from kb.engine.tried.answers import Found, Tally
from kb.engine.tried.catalog import KINDS, QUEUED, Catalog, Origin, RunTries
from kb.engine.tried.clauses import Wording, direction_of, wording_of
from kb.engine.tried.closeness import Question
from kb.engine.tried.matching import Mask, Matches, match
from kb.engine.tried.proposal import Proposal
from kb.engine.tried.repeats import Group, grouped
from kb.engine.tried.sentences import tally_of
from kb.engine.tried.tables import Rows
from kb.engine.tried.tries import FAILURES, Entry, Link, Try, Wire
from kb.protocol.items.wire import Running, SettingChange
from kb.protocol.names import OUTCOMES
from kb.protocol.times import now_stamp
from kb.text.names import Names, setting_key
from kb.text.values import value_key

# A question embeds new wordings itself while they are no more than these.
EMBEDDED_AT_ONCE = 32
# How many of the newest tries of a setting or a change are looked through.
NEWEST = 200


class Meaning(NamedTuple):
    fingerprint: str  # of the encoder. A catalog holds the vectors of one
    encode: Callable[[str], Vector]
    # The vectors that are stored for the items with these keys and seqs, by key.
    stored: Callable[[Collection[tuple[int, int]]], Mapping[int, Vector]] = lambda items: {}


@dataclass(frozen=True)
class Past:
    """Make one for each request: it remembers what it has worked out."""

    index: Index
    load: Callable[[Sequence[int]], Iterable[Wire]]  # the items with these keys
    linked: Callable[[Collection[Link]], Iterable[Wire]]  # at least the items that have these links
    folders: Collection[str] | None = None  # those that the asker may read; None for all
    by_meaning: Callable[[str, Scope], Iterable[Wire]] | None = None  # not used; `meaning` took its place
    catalog: Catalog | None = None  # without one, every try in `index` is read anew
    aliases: Sequence[Sequence[str]] = ()  # the owner's, for these folders
    meaning: Meaning | None = None

    @property
    def scope(self) -> Scope:
        return Scope(folders=self.folders, kinds=("experiment", "attempt"))

    @cached_property
    def held(self) -> Catalog:
        if self.catalog:
            return self.catalog
        catalog, scope = Catalog(), Scope(folders=self.folders, kinds=KINDS)
        for found in self.index.every_word("", scope, limit=max(1, self.index.count())).matches:
            catalog.put((found.key, item) for item in self.load([found.key]))
        return catalog

    @property
    def version(self) -> tuple[object, ...]:
        """Changes whenever an answer may."""
        embedded = len(self.held.unembedded) if self.meaning else None
        return self.held.version, embedded, tuple(map(tuple, self.aliases))

    def may_read(self, folder: str) -> bool:
        return self.folders is None or folder in self.folders

    @cached_property
    def names(self) -> Names:
        """By the owner's aliases, and by those that descriptions and their diffs show."""
        meant: defaultdict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
        with self.held.lock:
            for folder in filter(self.may_read, self.held.aliases):
                for said, in_code in +self.held.aliases[folder]:
                    meant[setting_key(said)][setting_key(in_code)] = said, in_code
        # "lr" is no alias of MATRIX_LR once it has also stood for EMBEDDING_LR.
        evident = [pair for pairs in meant.values() if len(pairs) == 1 for pair in pairs.values()]
        return Names([*self.aliases, *evident])

    def runs(self) -> dict[Origin, RunTries]:
        with self.held.lock:
            runs = self.held.runs.items()
            return {origin: run for origin, run in runs if run.by_row and self.may_read(run.campaign)}

    def tries(self) -> list[Entry]:
        """Oldest first. No baselines, and no ideas that are only queued."""
        with self.held.lock:
            return self._entries(np.flatnonzero(self.visible(queued=False)))

    def settings(self) -> dict[str, Counter[str]]:
        """By `names.key`, how many tries spelled each setting in each way."""
        found: defaultdict[str, Counter[str]] = defaultdict(Counter)
        with self.held.lock:
            for folder in filter(self.may_read, self.held.spellings):
                for spelling, tries in (+self.held.spellings[folder]).items():
                    found[self.names.key(spelling)][spelling] += tries
        return dict(found)

    def of_setting(self, setting: str) -> list[Entry]:
        """The tries that changed it under any of its names, oldest first."""
        with self.held.lock:
            rows = np.unique(np.concatenate([self.held.by_setting[key] for key in self.names.keys(setting)]))
            return self._entries(rows[self.visible(queued=False)[rows]])

    def groups(self, entries: Iterable[Entry] | None = None) -> list[Group]:
        """These tries, or all, by what they moved and which way. The largest group comes first."""
        tries = self.tries() if entries is None else entries
        return grouped(((entry, self.held.wordings.all[entry.wording]) for entry in tries), self.names)

    def kept_since(self, entry: Entry) -> int:
        with self.held.lock:
            return self.held.runs[entry.origin].kept_since(entry)

    def running(self) -> list[tuple[Wire, Running]]:
        """What is being tried now, each with the item of its run."""
        now = now_stamp()
        with self.held.lock:
            runs = [run for run in self.held.busy_runs.values() if self.may_read(run["campaign"])]
        return [(run, work) for run in runs for work in run["running"] if work["until"] > now]

    def repeat_of(self, entry: Entry) -> Entry | None:
        """The earlier failure of its campaign that `entry` made again."""
        with self.held.lock:
            proposal = Proposal("", entry.changes, entry.digest)
            return self.failure_of(proposal, campaign=entry.campaign, before=entry)

    def describe(self, entries: Sequence[Entry], *, campaign: str | None = None) -> list[Found]:
        """Each with its whole item and its reason, for an asker in `campaign`."""
        loaded = (
            {
                (item["rig"], item.get("ledger") or "", item["run"], item["ref"]): item
                for item in self.load([entry.key for entry in entries])
            }
            if entries
            else {}
        )
        tries = [(entry, Try(item)) for entry in entries if (item := loaded.get((*entry.origin, entry.ref)))]
        linked = list(self.linked({link for _, one in tries for link in one.links})) if tries else []
        found = []
        for entry, one in tries:
            fields = one.as_json(linked) | {
                "changes": entry.changes,
                "base": entry.base,
                "doubted": entry.doubted,
            }
            fields |= {"here": entry.campaign == campaign, "kept_since": self.kept_since(entry)}
            found.append(cast(Found, fields | {"relation": "same", "why": ""}))
        return found

    def embed(self, *, most: int) -> int:
        """Gives wordings their vectors: all that are stored, and `most` more. Returns how many lack one."""
        catalog = self.held
        if not (self.meaning and catalog.unembedded):
            return 0
        with catalog.lock:
            lacking = dict(catalog.unembedded)
        stored = self.meaning.stored([item for item in lacking.values() if item])
        made = {number: stored[item[0]] for number, item in lacking.items() if item and item[0] in stored}
        rest = (number for number in reversed(lacking) if number not in made)
        made |= {
            number: self.meaning.encode(catalog.wordings.all[number].gist)
            for number in list(islice(rest, most))
        }
        with catalog.lock:
            for number, vector in made.items():
                catalog.vectors.set(number, vector)
                catalog.unembedded.pop(number, None)
            return len(catalog.unembedded)

    def question(self, proposal: Proposal) -> Question:
        """Call it without the catalog's lock: embedding takes longer than all the rest."""
        if 0 < self.embed(most=0) <= EMBEDDED_AT_ONCE:
            self.embed(most=EMBEDDED_AT_ONCE)
        wording: Wording = wording_of(proposal.text, [self._from_somewhere(c) for c in proposal.changes])
        return Question(wording, self.names, self.meaning.encode(wording.gist) if self.meaning else None)

    def _from_somewhere(self, change: SettingChange) -> SettingChange:
        """A bare `size=12` is taken to start where the last try of that value did, or of that setting."""
        if change["before"] is not None or change["after"] is None:
            return change
        keys = self.names.keys(change["setting"])
        with self.held.lock:
            of_setting = np.sort(np.concatenate([self.held.by_setting[key] for key in keys]))
            for rows in (self._rows_of(change), of_setting):
                for entry in reversed(self._entries(rows[self.visible(queued=False)[rows]][-10:])):
                    for past in entry.changes:
                        kept = entry.outcome == "won" and rows is of_setting
                        guess = SettingChange(**{**change, "before": past["after" if kept else "before"]})
                        if setting_key(past["setting"]) in keys and guess["before"] and direction_of(guess):
                            return guess
        return change

    # The rest is called with the catalog's lock held.

    def visible(self, *, queued: bool = True) -> Mask:
        """Which of the catalog's rows are tries that the asker may see."""
        state = self.held.rows["state"]
        visible = (state >= 0) | (state == QUEUED) if queued else state >= 0
        if self.folders is not None:
            visible &= np.array([name in self.folders for name in self.held.folders], bool)[
                self.held.rows["folder"]
            ]
        return visible

    def match(self, question: Question, proposal: Proposal, visible: Mask) -> Matches:
        by_change = [self._rows_of(change) for change in proposal.changes]
        by_change = [rows[visible[rows]] for rows in by_change]
        exact = self.held.by_digest[proposal.digest or ""]
        in_part = np.concatenate([exact[:0], *by_change])
        if by_change and proposal.is_only_settings:
            exact = np.concatenate([exact, reduce(np.intersect1d, by_change)])
        exact = exact[visible[exact]]
        return match(
            self.held, question, visible=visible, changes=proposal.changes, exact=exact, in_part=in_part
        )

    def tally(self, matches: Matches) -> Tally:
        rows = matches.rows[matches.sure]
        outcomes = np.bincount(self.held.rows.at("state", rows), minlength=len(OUTCOMES))
        return tally_of(
            dict(zip(OUTCOMES, outcomes.tolist(), strict=True)),
            runs=int(np.count_nonzero(np.bincount(self.held.rows.at("run", rows)))),
            complete=matches.complete,
            maybe=int(np.count_nonzero(matches.maybe)),
        )

    def failure_of(
        self, proposal: Proposal, *, campaign: str, before: Entry | None = None, visible: Mask | None = None
    ) -> Entry | None:
        """The campaign's last failure of the proposal's diff or of some of its changes, if none won since."""
        if campaign not in self.held.folders or not self.may_read(campaign):
            return None

        def with_a_result(rows: Rows) -> list[Entry]:
            here = self.held.rows.at("folder", rows) == self.held.folders[campaign]
            here &= self.held.rows.at("state", rows) >= 0 if visible is None else visible[rows]
            entries = self._entries(rows[here][-NEWEST:])
            ended = [one for one in entries if one.outcome in (*FAILURES, "won", "screened")]
            return [one for one in reversed(ended) if before is None or one.order < before.order]

        if same_diff := with_a_result(self.held.by_digest[proposal.digest or ""]):
            return same_diff[0] if same_diff[0].outcome in FAILURES else None
        asked = self.pairs(proposal.changes)
        failures = []
        for change in proposal.changes:
            for entry in with_a_result(self._rows_of(change)):
                if entry.outcome not in FAILURES:
                    break
                # A try that also changed something else may have failed for that.
                if not entry.rewrote and self.pairs(entry.changes) <= asked:
                    failures.append(entry)
                    break
        return max(failures, key=lambda entry: (len(entry.changes), entry.order), default=None)

    def pairs(self, changes: Iterable[SettingChange]) -> set[tuple[str, str | None]]:
        """Each setting with its new value, however they were spelled."""
        return {(self.names.key(c["setting"]), c["after"] and value_key(c["after"])) for c in changes}

    def _rows_of(self, change: SettingChange) -> Rows:
        value = value_key(change["after"] or "")
        return np.sort(
            np.concatenate([self.held.by_change[key, value] for key in self.names.keys(change["setting"])])
        )

    def _entries(self, rows: Rows) -> list[Entry]:
        entries = filter(None, map(self.held.entries.__getitem__, rows.tolist()))
        return sorted(entries, key=attrgetter("at", "id"))  # their `order`, without a call for each
