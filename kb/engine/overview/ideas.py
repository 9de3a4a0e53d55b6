"""Wins, dead ends, conflicts and repeats among the tries of some runs.

Grouping only nominates an idea. What is said of it is Tried's own answer to its title, over every try that
the asker may read, so the two cannot disagree.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from kb.engine.overview.memory import memory_of
from kb.engine.overview.runs import Since, Standing, among, size_of_win, standings
from kb.engine.tried import FAILURES, Entry, Group, Past, Tally
from kb.engine.tried.catalog import Origin

# Ideas are nominated by this many of the newest tries, and this many of them are put to Tried.
NOMINATING = 2000
ASKED = 80
# Repeats are looked for among this many of the newest tries.
CHECKED_FOR_REPEATS = 1000
# An idea is left out when one that was listed before it holds this much of its tries.
OVERLAP = 0.6

_ALL = Since()


class Side(NamedTuple):
    """What one run found of an idea."""

    example: Entry  # its largest win, or else its last failure
    won: int
    failed: int


@dataclass(frozen=True, eq=False)
class Idea:
    title: str  # what Tried was asked
    tally: Tally
    tries: list[Entry]

    @cached_property
    def ids(self) -> frozenset[int]:
        return frozenset(one.id for one in self.tries)

    @cached_property
    def sides(self) -> list[Side]:
        """One for each run in which it won or failed, the newest first."""
        by_run: defaultdict[Origin, list[Entry]] = defaultdict(list)
        for one in reversed(self.tries):
            if one.outcome == "won" or one.outcome in FAILURES:
                by_run[one.origin].append(one)
        sides = []
        for tries in by_run.values():
            wins = [one for one in tries if one.outcome == "won"]
            sides.append(
                Side(max(wins, key=size_of_win, default=tries[0]), len(wins), len(tries) - len(wins))
            )
        return sides

    @cached_property
    def won_in(self) -> list[Side]:
        won = (side for side in self.sides if side.won)
        return sorted(won, key=lambda side: size_of_win(side.example), reverse=True)

    @cached_property
    def lost_in(self) -> list[Side]:
        return [side for side in self.sides if not side.won]

    @property
    def failures(self) -> int:
        return sum(self.tally["outcomes"][outcome] for outcome in FAILURES)

    @property
    def is_dead_end(self) -> bool:
        outcomes = self.tally["outcomes"]
        return self.failures > 1 and not (outcomes["won"] or outcomes["screened"])

    @property
    def is_conflict(self) -> bool:
        return bool(self.tally["outcomes"]["won"] and self.tally["runs"] > 1 and self.lost_in)


class Win(NamedTuple):
    entry: Entry
    idea: Idea


class Repeat(NamedTuple):
    entry: Entry
    earlier: Entry  # which made the very same change in its campaign, and had failed already


class Overview:
    """What the tries `since` show. `runs` narrows whose tries are looked at, and never what is tallied."""

    def __init__(self, past: Past, *, since: Since = _ALL, runs: Collection[Origin] | None = None) -> None:
        self.past = past
        self.since = since
        self._memory = memory_of(past)
        self.runs: dict[Origin, Standing] = {
            origin: run for origin, run in standings(past).items() if runs is None or origin in runs
        }
        self.news = {origin: tries for origin, run in self.runs.items() if (tries := run.since(since))}
        # Unlike `since`, this stays the same while a span such as "the last 12 hours" moves on.
        self._span = tuple((self.runs[o].version, tries[0].id, len(tries)) for o, tries in self.news.items())

    def idea(self, title: str) -> Idea:
        def asked() -> Idea:
            counted = self.past.same_as(title)
            return Idea(title, counted.tally, counted.tries)

        return self._memory.get(("idea", title), asked)

    def idea_of(self, entry: Entry) -> Idea:
        """A try that changed several things is its own idea."""
        groups = self.past.groups([entry])
        if len(groups) == 1 and entry.id in (idea := self.idea(groups[0].title)).ids:
            return idea
        return self.idea(entry.title)

    def wins_of(self, origin: Origin) -> list[Entry]:
        """The largest first."""
        run = self.runs[origin]
        tries = self.news.get(origin, [])
        return run.wins if tries is run.tries else among(run.wins, self.since) if tries else []

    def largest_wins(self) -> Iterator[Entry]:
        return heapq.merge(*map(self.wins_of, self.news), key=size_of_win, reverse=True)

    def wins(self, limit: int) -> list[Win]:
        return [Win(entry, self.idea_of(entry)) for entry in islice(self.largest_wins(), limit)]

    def winning_ideas(self, limit: int) -> list[Win]:
        """Like `wins`, with one win of each idea."""
        found: list[Win] = []
        for entry in islice(self.largest_wins(), NOMINATING):
            if len(found) == limit:
                break
            if not any(entry.id in win.idea.ids for win in found):
                found.append(Win(entry, self.idea_of(entry)))
        return found

    def dead_ends(self) -> list[Idea]:
        """Ideas that failed more than once and never won. Failing in more runs says more."""

        def found() -> list[Idea]:
            ideas = (idea for idea in self._nominees if idea.is_dead_end)
            return _distinct(sorted(ideas, key=lambda idea: (-len(idea.lost_in), -idea.failures)))

        return self._memory.get(("dead ends", self._span), found)

    def conflicts(self) -> list[Idea]:
        """Ideas that won in one run and only failed in another, the most evenly split first."""

        def split(idea: Idea) -> tuple[int, int]:
            return -min(len(idea.won_in), len(idea.lost_in)), -len(idea.sides)

        def found() -> list[Idea]:
            return _distinct(sorted((idea for idea in self._nominees if idea.is_conflict), key=split))

        return self._memory.get(("conflicts", self._span), found)

    def repeats(self, limit: int) -> list[Repeat]:
        """Tries that made a change which had failed in their campaign, and failed again. Newest first."""

        def found() -> list[Repeat]:
            newest = self._newest[:CHECKED_FOR_REPEATS]
            failed = (one for one in newest if one.outcome in FAILURES and (one.changes or one.digest))
            again = (Repeat(one, earlier) for one in failed if (earlier := self.past.repeat_of(one)))
            return list(islice(again, limit))

        return self._memory.get(("repeats", self._span, limit), found)

    @cached_property
    def _newest(self) -> list[Entry]:
        by_time = heapq.merge(*map(reversed, self.news.values()), key=attrgetter("order"), reverse=True)
        return list(islice((one for one in by_time if one.outcome), NOMINATING))

    @cached_property
    def _nominees(self) -> list[Idea]:
        groups = heapq.nlargest(ASKED, self.past.groups(self._newest), key=_promise)
        ideas = ((group, self.idea(group.title)) for group in groups)
        return [idea for group, idea in ideas if any(one.id in idea.ids for one in group.tries)]


def _promise(group: Group) -> tuple[int, int]:
    outcomes = Counter(one.outcome for one in group.tries)
    return len({one.origin for one in group.tries}), outcomes.total()


def _distinct(ideas: Iterable[Idea]) -> list[Idea]:
    chosen: list[Idea] = []
    for idea in ideas:
        if all(len(idea.ids & other.ids) < OVERLAP * len(idea.ids) for other in chosen):
            chosen.append(idea)
    return chosen
