"""One campaign's tries. A try is weighed within its own campaign, so other folders cannot show through."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from kb.engine.tried.answers import Tally
from kb.engine.tried.ideas import Glossary
from kb.engine.tried.noise import Noise
from kb.engine.tried.results import steps_to
from kb.engine.tried.runs import RunTries
from kb.engine.tried.sentences import tally_of
from kb.engine.tried.starts import alike_groups, noises_of
from kb.engine.tried.suspicion import EVALUATION
from kb.protocol.caching import cached_property
from kb.protocol.names import is_name
from kb.protocol.tags import Guide
from kb.protocol.tries import Origin, Try
from kb.text.names import Names, setting_key

Aliases = Sequence[Sequence[str]]  # lists of names that each mean one setting

SHORT = 20  # characters of a run's name
_LOG_NAME = re.compile(r"(?<=\d{4}-\d\d-\d\d)-.+\.[a-z]+")  # a loop's run is named machine-date-log

by_order = attrgetter("at", "id")  # `Try.order`, without a call for each


@dataclass(frozen=True, eq=False)
class Idea:
    """An idea with its tries, as they stand now."""

    key: str
    name: str
    also: list[str]
    opposite: str | None
    folder: "Folder"

    @cached_property
    def by_run(self) -> dict[RunTries, list[Try]]:
        return {run: run.by_idea[self.key][:] for run in self.folder.runs.values() if self.key in run.by_idea}

    @cached_property
    def tries(self) -> list[Try]:
        """Oldest first."""
        return sorted((one for tries in self.by_run.values() for one in tries), key=by_order)

    @cached_property
    def tally(self) -> Tally:
        return tally_of(self.tries)


class Folder:
    """Its catalog files tries in it. `weigh` then brings `runs` up to date, and only reads what changed."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.runs: dict[Origin, RunTries] = {}  # replaced and never changed, so it is read without a lock
        self.ideas: dict[str, Idea] = {}  # likewise. Those that were saved, and those that have a try
        self.guide: Guide = {}
        self.names = Names()
        self.glossary = Glossary([], self.names)
        self.spellings: Counter[str] = Counter()  # of the settings that were tried
        self.evident_aliases: Counter[tuple[str, str]] = Counter()
        self._filed: defaultdict[Origin, dict[str, Try]] = defaultdict(dict)  # by link, and by ref too
        self._added: defaultdict[Origin, list[Try]] = defaultdict(list)
        self._disturbed: set[Origin] = set()  # runs that have to be weighed from their start
        self._wordings: Counter[int] = Counter()
        self._aliases: Aliases = []
        self._retracted: set[int] = set()  # the ids of both halves
        self._starts: dict[Origin, int] = {}  # the same number for runs that start alike

    def named(self, origin: Origin, ref: str) -> Try | None:
        """The try with this experiment or attempt."""
        return self._filed[origin].get(ref) if origin in self._filed else None

    def add(self, one: Try, wordings: Sequence[int]) -> None:
        origin = one.origin
        filed = self._filed[origin]
        filed[one.link] = filed[one.ref] = one
        self._added[origin].append(one)
        self._count(one, wordings, 1)

    def remove(self, one: Try, wordings: Sequence[int]) -> None:
        for name in {one.link, one.ref}:
            del self._filed[one.origin][name]
        self._disturbed.add(one.origin)
        self._count(one, wordings, -1)

    def _count(self, one: Try, wordings: Sequence[int], count: int) -> None:
        if one.retracted:
            ids = {one.id, one.attempt_id or one.id}
            (self._retracted.update if count > 0 else self._retracted.difference_update)(ids)
            self._disturbed.update(run.origin for run in self.runs.values() if not ids.isdisjoint(run.ported))
        for number in wordings:
            self._wordings[number] += count
        if wordings and not one.queued and one.logged.role == "try":
            for change in one.changes:
                self.spellings[change["setting"]] += count
            for said, in_code in one.aliases:
                self.evident_aliases[said, in_code] += count

    def weigh(self, guide: Guide, aliases: Aliases) -> None:
        aliases = [*aliases, *unambiguous(+self.evident_aliases)]
        if (guide, aliases) != (self.guide, self._aliases):
            self.guide, self._aliases, self.names = guide, aliases, Names(aliases)
            self.glossary = Glossary(guide.get("ideas", []), self.names)
            self._disturbed.update(self._filed)
            if not self._disturbed:
                self._renew_ideas(None)
        if not (self._added or self._disturbed):
            return
        runs = dict(self.runs)
        changed, arrived = {*self._added, *self._disturbed}, list(chain(*self._added.values()))
        for origin in sorted(changed):  # so that an idea takes its name from the same try in every process
            added, run = sorted(self._added.get(origin, ()), key=by_order), runs.pop(origin, None)
            if not run or origin in self._disturbed or by_order(added[0]) < by_order(run.last):
                if run:
                    self._disturbed.add(origin)
                added = sorted(set(self._filed[origin].values()), key=by_order)
                run = (
                    RunTries(added[0], self.glossary.ideas_of, self.evaluation, self._retracted)
                    if added
                    else None
                )
            if run:
                run.extend(added)
                runs[origin] = run
        self.runs = runs = dict(sorted(runs.items()))
        vars(self).pop("wordings", None)
        if self._disturbed or any(one.outcome in ("won", None) for one in arrived):
            vars(self).pop("_kept_by_commit", None)
        if self._disturbed or any(runs[origin].tells_of_noise for origin in changed):
            groups = alike_groups(runs.values())
            self._starts = {run.origin: number for number, group in enumerate(groups) for run in group}
            noises = noises_of(groups, given=guide.get("noise"))
            again = [
                run.judge(noises[run.origin] or self._inherited_noises(run, noises)) for run in runs.values()
            ]
        else:
            again = [runs[origin].judge(runs[origin].noises) for origin in changed]
        tried = (key for one in arrived if one.role == "try" and not one.queued for key in one.ideas)
        self._renew_ideas(None if self._disturbed or any(again) else set(tried))
        self._added.clear()
        self._disturbed.clear()

    def _renew_ideas(self, tried: set[str] | None) -> None:
        """Those that were just `tried`, or all. The others keep what they have worked out."""
        kept = self.ideas
        if tried is None or not kept:
            kept, tried = {}, {idea["key"] for idea in self.guide.get("ideas", ())}
            tried.update(*(run.by_idea for run in self.runs.values()))
        self.ideas = {
            key: Idea(key, idea["name"], idea["also"], idea.get("opposite"), self)
            if key in tried
            else kept[key]
            for key, idea in list(self.glossary.records.items())
            if key in tried or key in kept
        }

    def _inherited_noises(self, run: RunTries, noises: dict[Origin, dict[str, Noise]]) -> dict[str, Noise]:
        """Those of the run whose code it started from, if its baseline measured as that code did there."""
        parent = self._parent_of(run)
        if not (parent and parent.metric and (value := run.baselines[0].value) is not None):
            return {}
        noise = noises[parent.origin].get(parent.metric["name"])
        is_one_machine = None in (run.host, parent.host) or run.host == parent.host
        is_alike = noise and abs(value - parent.metric["value"]) <= 2 * noise.margin()
        return noises[parent.origin] if is_one_machine and is_alike else {}

    def _parent_of(self, run: RunTries) -> Try | None:
        """The kept try whose commit is this run's baseline."""
        return self._kept_by_commit.get((run.baselines[0].commit or "")[:7]) if run.baselines else None

    @property
    def evaluation(self) -> Sequence[str]:
        return self.guide.get("evaluation") or EVALUATION

    @cached_property
    def wordings(self) -> NDArray[np.int64]:
        """The numbers of its tries' wordings."""
        numbers, counts = (np.fromiter(part, np.int64) for part in (self._wordings, self._wordings.values()))
        return numbers[counts > 0]

    @property
    def without_idea(self) -> int:
        """How many of its tries are not tagged, and have no known changes."""
        return sum(run.without_idea for run in self.runs.values())

    @property
    def tries(self) -> Iterator[Try]:
        """Run by run, of every role."""
        return (one for run in self.runs.values() for one in run.tries[:])

    def run_named(self, name: str | None, ledger: str | None = None) -> RunTries | None:
        """The last to be active, if several rigs have one of that name."""
        runs = [run for run in self.runs.values() if run.name == name and ledger in (None, run.origin[1])]
        return max(runs, key=lambda run: run.last.order, default=None)

    def short_name(self, origin: Origin) -> str:
        """A long name gives way to its machine's, or loses its log's, if no other run then has it."""
        name, host = origin[2], self.runs[origin].host or ""
        if len(name) <= SHORT or not is_name(host):
            return name
        if len(host) < len(name) and sum(run.host == host for run in self.runs.values()) == 1:
            return host
        short = _LOG_NAME.sub("", name)
        return short if sum(_LOG_NAME.sub("", run.name) == short for run in self.runs.values()) == 1 else name

    def ancestry(self, run: RunTries) -> tuple[RunTries, list[Try]]:
        """The run whose baseline this one goes back to, and the kept changes that led to its own."""
        inherited: list[Try] = []
        seen = {run}
        while parent := self._parent_of(run):
            if (run := self.runs[parent.origin]) in seen:
                break
            seen.add(run)
            inherited[:0] = steps_to(parent)
        return run, inherited

    def start_alike(self, one: RunTries, other: RunTries) -> bool:
        """False when they are known to start from different code, or their baselines are far apart."""
        if one is other or not (one.baselines and other.baselines):
            return True
        first, second = one.baselines[0], other.baselines[0]
        same_commit = first.commit and second.commit and first.commit[:7] == second.commit[:7]
        return bool(same_commit) or self._starts.get(one.origin) == self._starts.get(other.origin)

    @cached_property
    def _kept_by_commit(self) -> dict[str, Try]:
        # A log may give each row the commit that it started from, which then names no change.
        return {
            one.commit[:7]: one
            for run in self.runs.values()
            for one in run.kept[:]
            if one.commit and not (run.baselines and run.baselines[0].commit == one.commit)
        }


def unambiguous(aliases: Counter[tuple[str, str]]) -> list[list[str]]:
    """A description's "lr" is no alias of MATRIX_LR once it has also stood for EMBEDDING_LR."""
    meant: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
    for said, in_code in aliases:
        meant[setting_key(said)][setting_key(in_code)] = [said, in_code]
    return [pair for pairs in meant.values() if len(pairs) == 1 for pair in pairs.values()]
