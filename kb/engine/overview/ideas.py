"""Wins, dead ends, conflicts and repeats among the tries of some runs.

Grouping only nominates an idea. What is said of it is Tried's own answer to its title, over every try that
the asker may read, so the two cannot disagree.
"""

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from operator import attrgetter
from typing import NamedTuple

from kb.engine.overview.memory import memory_of
from kb.engine.overview.runs import Since, Standing, among, size_of_win, standings
from kb.engine.overview.tallied import Idea, idea_called
from kb.engine.tried import FAILURES, Entry, Group, Past
from kb.engine.tried.catalog import Origin
from kb.engine.tried.repeats import same_subjects

# Ideas are nominated by this many of the newest tries.
NOMINATING = 2000
# A list gives up once Tried has turned down this many of its nominees.
TURNED_DOWN = 40
# Small groups rank badly, since an idea's few tries may each be worded differently. So more ideas are
# weighed than a list will show, until together they have this many tries.
WELL_RANKED = 200
MOST_WEIGHED = 30
# Repeats are looked for among this many of the newest tries.
CHECKED_FOR_REPEATS = 500
# An idea is left out when one that was listed before it holds this much of its tries.
OVERLAP = 0.6

_ALL = Since()


class Result(NamedTuple):
    entry: Entry
    idea: Idea  # Tried's answer to its title

    @property
    def has_history(self) -> bool:
        return self.idea.tally["tries"] > 1 and self.entry.id in self.idea.ids


class Repeat(NamedTuple):
    entry: Entry
    earlier: Entry  # which made the very same change in its campaign, and had failed already


class _Nominee(NamedTuple):
    group: Group
    won_in: int  # runs
    lost_in: int


class Overview:
    """What the tries `since` show. Those of the `hidden` folders are tallied, but not looked at."""

    def __init__(self, past: Past, *, since: Since = _ALL, hidden: Collection[str] = ()) -> None:
        self.past = past
        self.since = since
        self.hidden = hidden
        self._memory = memory_of(past)
        self.runs: dict[Origin, Standing] = {
            origin: run for origin, run in standings(past).items() if run.campaign not in hidden
        }
        self.news = {origin: tries for origin, run in self.runs.items() if (tries := run.since(since))}
        # Unlike `since`, this stays the same while a span such as "the last 12 hours" moves on.
        self._span = (
            tuple(run.version for run in self.runs.values()),
            tuple((tries[0].id, len(tries)) for tries in self.news.values()),
        )

    def wins_of(self, origin: Origin) -> list[Entry]:
        """The largest first."""
        run = self.runs[origin]
        tries = self.news.get(origin, [])
        return run.wins if tries is run.tries else among(run.wins, self.since) if tries else []

    def largest_wins(self) -> Iterator[Entry]:
        return heapq.merge(*map(self.wins_of, self.news), key=size_of_win, reverse=True)

    def newest_first(self) -> Iterator[Entry]:
        return _newest_first(self.news.values())

    def wins(self, limit: int) -> list[Result]:
        return [Result(one, idea_called(self.past, one.title)) for one in islice(self.largest_wins(), limit)]

    def winning_ideas(self, limit: int) -> list[Result]:
        """Like `wins`, with one win of each idea."""
        return list(islice(self._one_of_each(islice(self.largest_wins(), NOMINATING)), limit))

    def last_failures(self, limit: int, *, but: Collection[int] = ()) -> list[Result]:
        """The last failure of each idea that has not won since, newest first. `but` are ids to pass over."""
        failed = (one for one in self._newest if one.outcome in FAILURES and one.id not in but)
        standing = (
            result
            for result in islice(self._one_of_each(failed), limit + TURNED_DOWN)
            if not any(one.outcome == "won" and one.order > result.entry.order for one in result.idea.tries)
        )
        return list(islice(standing, limit))

    def _one_of_each(self, tries: Iterable[Entry]) -> Iterator[Result]:
        told: set[int] = set()
        diffs: set[str | None] = set()  # two runs may word the same diff in their own ways
        for entry in tries:
            if entry.id not in told and not (entry.digest and entry.digest in diffs):
                result = Result(entry, idea_called(self.past, entry.title))
                told |= result.idea.ids
                diffs.add(entry.digest)
                yield result

    def dead_ends(self, limit: int) -> list[Idea]:
        """Ideas that failed more than once and never won. Failing in more runs says more."""

        def found() -> list[Idea]:
            never = [one for one in self._nominees if one.lost_in and not one.won_in]
            never.sort(key=lambda one: (-one.lost_in, -len(one.group.tries)))
            ideas = self._confirmed(never, attrgetter("is_dead_end"), limit)
            return sorted(ideas, key=lambda idea: (-idea.tally["runs"], -idea.failures))[:limit]

        return self._memory.get(("dead ends", self._span, limit), found)

    def conflicts(self, limit: int) -> list[Idea]:
        """Ideas that won in one run and only failed in another, the most evenly split first."""

        def found() -> list[Idea]:
            nominees = sorted(
                (one for one in self._nominees if one.won_in or one.lost_in),
                key=lambda one: (-min(one.won_in, one.lost_in), not one.won_in, -one.won_in - one.lost_in),
            )
            ideas = self._confirmed(nominees, attrgetter("is_conflict"), limit)
            return sorted(ideas, key=lambda idea: -min(len(idea.won_in), len(idea.lost_in)))[:limit]

        return self._memory.get(("conflicts", self._span, limit), found) if len(self.past.runs()) > 1 else []

    def repeats(self, limit: int) -> list[Repeat]:
        """Tries that made a change which had failed in their campaign, and failed again: the last of each."""

        def found() -> list[Repeat]:
            by_change: dict[object, Repeat] = {}
            for one in self._newest[:CHECKED_FOR_REPEATS]:
                earlier = one.outcome in FAILURES and (one.changes or one.digest) and self.past.repeat_of(one)
                if earlier and self._is_nothing_new(repeat := Repeat(one, earlier)):
                    change = frozenset(self.past.pairs(one.changes)) or one.digest
                    by_change.setdefault((one.campaign, change), repeat)
                    if len(by_change) == limit:
                        break
            return list(by_change.values())

        return self._memory.get(("repeats", self._span, limit), found)

    def _is_nothing_new(self, repeat: Repeat) -> bool:
        """False if the try also changed other things, or reached the same value from the other direction."""
        if repeat.entry.digest and repeat.entry.digest == repeat.earlier.digest:
            return True
        again, first = (self.past.held.wordings.all[one.wording] for one in repeat)
        return same_subjects(again, first, self.past.names)

    def _confirmed(
        self, nominees: Iterable[_Nominee], holds: Callable[[Idea], bool], least: int
    ) -> list[Idea]:
        """The first nominees for which `holds` is true of Tried's answer."""
        chosen: list[Idea] = []
        for asked, (group, _, _) in enumerate(nominees):
            enough = len(chosen) >= least and sum(len(idea.tries) for idea in chosen) >= WELL_RANKED
            if enough or asked - len(chosen) == TURNED_DOWN or len(chosen) >= max(least, MOST_WEIGHED):
                break
            idea = replace(idea_called(self.past, group.title), typical=frozenset(t.id for t in group.tries))
            if (
                holds(idea)
                and any(one.id in idea.ids for one in among(group.tries, self.since))
                and all(len(idea.ids & other.ids) < OVERLAP * len(idea.ids) for other in chosen)
            ):
                chosen.append(idea)
        return chosen

    @cached_property
    def _newest(self) -> list[Entry]:
        return list(islice(self.newest_first(), NOMINATING))

    @cached_property
    def _nominees(self) -> list[_Nominee]:
        """The ideas of the span's tries. Older tries fill up the sample, to tell which ideas have a past."""
        news = {one.id for one in self._newest}
        older = (one for one in _newest_first(run.tries for run in self.runs.values()) if one.id not in news)
        settings, nominees = self.past.settings(), []
        for group in self.past.groups(islice(chain(self._newest, older), NOMINATING)):
            # A setting's bare name is no idea: Tried would count its raising and its lowering as one.
            if group.tries[0].id in news and self.past.names.key(group.title) not in settings:
                won_in = {one.origin for one in group.tries if one.outcome == "won"}
                lost_in = {one.origin for one in group.tries if one.outcome in FAILURES} - won_in
                nominees.append(_Nominee(group, len(won_in), len(lost_in)))
        return nominees


def _newest_first(runs: Iterable[list[Entry]]) -> Iterator[Entry]:
    by_time = heapq.merge(*map(reversed, runs), key=attrgetter("at", "id"), reverse=True)
    return filter(attrgetter("outcome"), by_time)
