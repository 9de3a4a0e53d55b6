"""Wins, dead ends, conflicts and repeats among the tries of some runs.

Each claim about an idea comes from tags, exact settings or equal diffs, within one campaign. Shared words
only ever hold a claim back.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from kb.changes.wording import subjects_of
from kb.engine.overview.akin import may_have_won_in
from kb.engine.overview.since import Since
from kb.engine.tried import Asker, Folder, Idea, Past, RunTries
from kb.engine.tried.folders import by_order
from kb.engine.tried.matching import match
from kb.engine.tried.proposal import Proposal
from kb.engine.tried.results import has_lost, has_won, size_of_win, sole_idea
from kb.protocol.caching import cached_property
from kb.protocol.tries import FAILURES, Origin, Try

# A list gives up after this many ideas that did not bear a closer look.
TURNED_DOWN = 40
# Repeats are looked for among this many of the newest tries.
CHECKED_FOR_REPEATS = 500

_ALL = Since()


class Side(NamedTuple):
    """What one run found of an idea, by tries that changed nothing else and are not within the noise."""

    won: list[Try]
    lost: list[Try]

    @property
    def example(self) -> Try:
        return max(self.won, key=size_of_win) if self.won else self.lost[-1]


class Verdicts(NamedTuple):
    idea: Idea
    won_in: list[Side]  # the last to do so first
    lost_in: list[Side]  # runs in which it lost and never won

    @classmethod
    def of(cls, idea: Idea) -> "Verdicts":
        won_in, lost_in = [], []
        for tries in sorted(idea.by_run.values(), key=lambda tries: tries[-1].order, reverse=True):
            alone = [one for one in tries if sole_idea(one) == idea.key]
            side = Side(list(filter(has_won, alone)), list(filter(has_lost, alone)))
            if side.won:
                won_in.append(side)
            elif side.lost and not any(one.outcome in ("won", "screened") for one in tries):
                lost_in.append(side)
        return cls(idea, won_in, lost_in)


class Repeat(NamedTuple):
    again: Try
    earlier: Try  # which made the very same change in its campaign, and had failed already


class Overview:
    """What the tries `since` show. Those of the `hidden` folders are not looked at."""

    def __init__(self, past: Past, *, since: Since = _ALL, hidden: Collection[str] = ()) -> None:
        self.past, self.since, self.hidden = past, since, hidden
        self.folders = [folder for name, folder in past.folders.items() if name not in hidden]
        self.runs = {
            origin: run for folder in self.folders for origin, run in folder.runs.items() if run.tries
        }
        self.news: dict[Origin, list[Try]] = {
            origin: tries for origin, run in self.runs.items() if (tries := self._news_of(run))
        }

    def _news_of(self, run: RunTries) -> list[Try]:
        if self.since == _ALL:
            return run.tries
        is_old = run.newest_seq <= self.since.seq or run.updated_at < self.since.at
        return [] if is_old else self.since.among(run.tries[:])

    def outcomes_of(self, run: RunTries) -> Counter[str]:
        if self.since == _ALL:
            return run.outcomes.copy()
        return Counter(one.outcome or "open" for one in self.news.get(run.origin, ()) if one.role == "try")

    def wins_of(self, run: RunTries) -> list[Try]:
        """The largest first. Those that may be luck or are suspect come after the others."""
        return run.wins if self.since == _ALL else self.since.among(run.wins)

    def wins(self, *, one_of_each_idea: bool = False) -> Iterator[Try]:
        told: set[Hashable] = set()
        wins = (self.wins_of(self.runs[origin]) for origin in self.news)
        for one in heapq.merge(*wins, key=size_of_win, reverse=True):
            idea = (one.campaign, sole_idea(one) or one.id)
            if not (one.suspect or (one_of_each_idea and idea in told)):
                told.add(idea)
                yield one

    def suspects(self) -> list[Try]:
        """Of all time, since each waits for the owner. The newest first."""
        return sorted((one for run in self.runs.values() for one in run.suspects), key=by_order, reverse=True)

    @property
    def without_idea(self) -> int:
        return sum(folder.without_idea for folder in self.folders)

    def dead_ends(self, limit: int) -> list[Verdicts]:
        """Ideas that lost more than once and never won. Losing in more runs says more."""

        def holds(found: Verdicts) -> bool:
            tries = found.idea.tries
            is_hopeful = any(one.outcome == "screened" or (one.delta or 0) > 0 for one in tries)
            return not is_hopeful and not self._may_have_won(found.idea, among=None)

        nominees = [
            ((-runs[key], -count, key), folder, key)
            for folder, (lost, runs, won) in self._counts.items()
            for key, count in lost.items()
            if count > 1 and key not in won
        ]
        return self._first(nominees, holds, limit)

    def conflicts(self, limit: int) -> list[Verdicts]:
        """Ideas that won in one run and only lost in another, the most evenly split first."""

        def holds(found: Verdicts) -> bool:
            losers = {side.example.origin for side in found.lost_in}
            return bool(found.won_in and losers) and not self._may_have_won(found.idea, among=losers)

        nominees = [
            ((-min(won[key], count), -won[key] - count, key), folder, key)
            for folder, (_, runs, won) in self._counts.items()
            for key, count in runs.items()
            if key in won
        ]
        return self._first(nominees, holds, limit)

    def repeats(self, limit: int) -> list[Repeat]:
        """Tries that made a change which had failed in their campaign, and failed again: the last of each."""
        found: dict[Hashable, Repeat] = {}
        newest = heapq.merge(*map(reversed, self.news.values()), key=by_order, reverse=True)
        for one in islice(newest, CHECKED_FOR_REPEATS):
            if _has_failed(one) and (earlier := self._last_of_the_same(one)) and _has_failed(earlier):
                found.setdefault((one.campaign, one.digest or tuple(one.settings)), Repeat(one, earlier))
                if len(found) == limit:
                    break
        return list(found.values())

    def _last_of_the_same(self, one: Try) -> Try | None:
        def values(other: Try) -> set[Hashable]:
            return {(setting.key, setting.after, setting.direction) for setting in other.settings}

        idea = self.past.idea_of(one)
        if not idea or not (one.digest or (one.settings and not one.rewrote)):
            return None
        after, own = one.settings[0].after if one.settings else None, values(one)
        same = [
            other
            for tries in idea.by_run.values()
            for other in tries
            if (other.settings[0].after if other.settings else None) == after and other.order < one.order
            if (other.digest == one.digest if one.rewrote or other.rewrote else values(other) == own)
            if one.digest or not other.rewrote
        ]
        return max(same, key=by_order, default=None)

    @cached_property
    def _counts(self) -> dict[Folder, tuple[Counter[str], Counter[str], Counter[str]]]:
        """By idea: its losses, the runs in which it only lost, and the runs in which it won."""
        return {
            folder: (
                Counter(chain.from_iterable(run.lost_ideas for run in folder.runs.values())),
                Counter(chain.from_iterable(run.only_lost_ideas for run in folder.runs.values())),
                Counter(chain.from_iterable(run.won_ideas for run in folder.runs.values())),
            )
            for folder in self.folders
        }

    def _first(
        self,
        nominees: Iterable[tuple[tuple[int, int, str], Folder, str]],
        holds: Callable[[Verdicts], bool],
        limit: int,
    ) -> list[Verdicts]:
        news = (
            None
            if self.since == _ALL
            else {(t.campaign, k) for ts in self.news.values() for t in ts for k in t.ideas}
        )
        ranked = sorted(nominees, key=lambda nominee: nominee[0])
        ideas = (folder.ideas[key] for _, folder, key in ranked if news is None or (folder.name, key) in news)
        return list(islice(filter(holds, map(Verdicts.of, islice(ideas, limit + TURNED_DOWN))), limit))

    def _may_have_won(self, idea: Idea, *, among: Collection[Origin] | None) -> bool:
        """Whether an untagged win in one of these runs may be of this idea, unread or by another name."""
        runs = [run for run in idea.folder.runs.values() if among is None or run.origin in among]
        if may_have_won_in(idea.name, runs):
            return True
        if not any(run.unread_wins for run in runs):
            return False
        matches = match(Asker(self.past), Proposal(idea.name, also=idea.also[:3]))
        origins, subjects = {run.origin for run in runs}, subjects_of(matches.asked[0].wording)
        close = [*matches.those("same"), *matches.likely]
        close += (win for run in runs for win in run.wins_that_name(subjects))
        return any(one.outcome == "won" and not one.is_tagged and one.origin in origins for one in close)


def _has_failed(one: Try) -> bool:
    return one.role == "try" and one.outcome in FAILURES and (one.delta or 0) <= 0
