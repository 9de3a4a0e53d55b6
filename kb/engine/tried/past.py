"""The tries that one asker may see."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from kb.engine.tried.answers import Tally
from kb.engine.tried.catalog import Catalog, Store
from kb.engine.tried.embedding import Meaning
from kb.engine.tried.folders import Aliases, Folder, Idea, unambiguous
from kb.engine.tried.results import sole_idea
from kb.engine.tried.runs import RunTries
from kb.engine.tried.sentences import tally_of
from kb.protocol.caching import cached_property
from kb.protocol.items.wire import Running
from kb.protocol.joining import Wire
from kb.protocol.tags import Guide
from kb.protocol.times import now_stamp
from kb.protocol.tries import Origin, Try
from kb.text.names import Names

NEWEST_ROWS = 100  # of each run, in which the row of a running commit is looked for


@dataclass(frozen=True)
class Past:
    """Make one for each request: it remembers what it has worked out."""

    catalog: Catalog
    store: Store
    readable: Collection[str] | None = None  # the names of the folders; None for all
    aliases: Mapping[str, Aliases] = field(default_factory=dict)  # the owner's, by folder
    guides: Mapping[str, Guide] = field(default_factory=dict)
    meaning: Meaning | None = None

    @cached_property
    def folders(self) -> dict[str, Folder]:
        """Each is weighed, so that its tries have their roles, strengths and ideas."""
        with self.catalog.lock:
            names = {*self.catalog.folders, *self.guides} if self.readable is None else self.readable
            folders = {name: self.catalog.folder(name) for name in sorted(names)}
            for name, folder in folders.items():
                folder.weigh(self.guides.get(name, {}), self.aliases.get(name, []))
            return folders

    def folder(self, name: str) -> Folder:
        """Empty if it has no tries, or may not be read."""
        return self.folders.get(name) or Folder(name)

    @cached_property
    def runs(self) -> dict[Origin, RunTries]:
        return {origin: run for folder in self.folders.values() for origin, run in folder.runs.items()}

    @cached_property
    def names(self) -> Names:
        """By the owner's aliases, and by those that descriptions and their diffs show."""
        evident: Counter[tuple[str, str]] = Counter()
        with self.catalog.lock:
            for folder in self.folders.values():
                evident += folder.evident_aliases
        owners = [names for name in self.folders for names in self.aliases.get(name, [])]
        return Names([*owners, *unambiguous(evident)])

    def visible(self, tries: Iterable[Try]) -> list[Try]:
        """Those that the asker may see. A try that came a moment ago is left out until it is weighed."""
        runs = self.runs
        return [
            one
            for one in list(tries)
            if one.campaign in self.folders and one.origin in runs and (one.number or one.queued)
        ]

    def of_setting(self, setting: str) -> list[Try]:
        """The rows that changed it under any of its names, in no order."""
        by_setting = self.catalog.by_setting
        return self.visible(
            dict.fromkeys(one for key in self.names.keys(setting) for one in by_setting.get(key, ())[:])
        )

    def with_id(self, pk: int) -> Try | None:
        one = self.catalog.by_id.get(pk)
        return one if one and not one.retracted and self.visible([one]) else None

    def kept_since(self, one: Try) -> int:
        kept = self.runs[one.origin].kept
        return 0 if one.queued else len(kept) - one.step - (kept[one.step : one.step + 1] == [one])

    def idea_of(self, one: Try) -> Idea | None:
        """The one idea that its result is about."""
        return self.folder(one.campaign).ideas.get(sole_idea(one) or "")

    def tally_with(self, one: Try) -> Tally:
        """Of its idea, or of itself alone."""
        idea = self.idea_of(one)
        return idea.tally if idea else tally_of([one])

    def running(self) -> list[tuple[Wire, Running]]:
        """What is being tried now, each with the item of its run."""
        now, runs = now_stamp(), self.catalog.busy_runs.values()
        mine = [run for run in runs if self.readable is None or run["campaign"] in self.readable]
        busy = [(run, work) for run in mine for work in run["running"] if work["until"] > now]
        return [(run, work) for run, work in busy if not self._has_a_row(run["campaign"], work.get("commit"))]

    def _has_a_row(self, campaign: str, commit: str | None) -> bool:
        """One worktree may make a commit, and another log its row."""
        if commit and campaign not in self._logged:
            newest = (one for run in self.folder(campaign).runs.values() for one in run.tries[-NEWEST_ROWS:])
            self._logged[campaign] = {one.commit[:7] for one in newest if one.commit and one.digest}
        return bool(commit and commit[:7] in self._logged[campaign])

    @cached_property
    def _logged(self) -> dict[str, set[str]]:
        """By campaign, for those that were asked about: the commits of its newest rows."""
        return {}

    def items_of(self, tries: Sequence[Try]) -> dict[Try, Wire]:
        """The whole item of each, unless it was corrected a moment ago."""
        loaded = self.store.load([one.key or one.id for one in tries]) if tries else {}
        return {one: item for one in tries if (item := loaded.get(one.key or one.id))}
