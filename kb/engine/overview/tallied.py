"""An idea as Tried tallies it, and what each run found of it."""

from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple, cast

import numpy as np

from kb.engine.overview.memory import memory_of
from kb.engine.overview.runs import size_of_win
from kb.engine.tried import FAILURES, Entry, Past, Tally
from kb.engine.tried.proposal import Proposal
from kb.engine.tried.tables import Rows
from kb.protocol.names import OUTCOMES

_WON = OUTCOMES.index("won")
_FAILED = np.isin(OUTCOMES, FAILURES)  # by the catalog's `state`


class Side(NamedTuple):
    """What one run found of an idea."""

    won: list[Entry]
    failed: list[Entry]


@dataclass(frozen=True, eq=False)
class Idea:
    """It may have thousands of tries, so runs are told apart in arrays, and only a few are looked into."""

    title: str  # what Tried was asked
    tally: Tally
    tries: list[Entry]  # as they arrived
    runs: Rows  # the catalog's `run` of each
    states: Rows  # and its `state`
    may_have_won: bool  # a likely match, which Tried was too unsure of to tally, won
    typical: frozenset[int] = frozenset()  # the ids of the tries that nominated it

    def example(self, side: Side) -> Entry:
        """The run's largest win, or else its last failure, of the typical tries that changed the least."""

        def worth(one: Entry) -> tuple[object, ...]:
            plain = one.id in self.typical, -max(1, len(one.changes))
            return plain, size_of_win(one) if side.won else one.order

        return max(side.won or side.failed, key=worth)

    @cached_property
    def ids(self) -> frozenset[int]:
        return frozenset(map(attrgetter("id"), self.tries))

    @cached_property
    def doubted(self) -> int:
        return sum(map(bool, map(attrgetter("doubted"), self.tries)))

    @cached_property
    def won_in(self) -> list[int]:
        """The runs in which it won, the last to do so first."""
        return list(dict.fromkeys(self.runs[self.states == _WON][::-1].tolist()))

    @cached_property
    def lost_in(self) -> list[int]:
        """The runs in which it failed and never won, the last to do so first."""
        won = set(self.won_in)
        return [
            run for run in dict.fromkeys(self.runs[_FAILED[self.states]][::-1].tolist()) if run not in won
        ]

    def side(self, run: int) -> Side:
        tries = [self.tries[place] for place in np.flatnonzero(self.runs == run).tolist()]
        return Side([t for t in tries if t.outcome == "won"], [t for t in tries if t.outcome in FAILURES])

    @property
    def failures(self) -> int:
        return sum(self.tally["outcomes"][outcome] for outcome in FAILURES)

    @property
    def is_dead_end(self) -> bool:
        outcomes = self.tally["outcomes"]
        return self.failures > 1 and not (outcomes["won"] or outcomes["screened"] or self.may_have_won)

    @property
    def is_conflict(self) -> bool:
        return bool(self.tally["outcomes"]["won"] and self.tally["runs"] > 1 and self.lost_in)


def idea_called(past: Past, title: str) -> Idea:
    def asked() -> Idea:
        proposal = Proposal.of(title)
        question = past.question(proposal)
        with past.held.lock:
            matches = past.match(question, proposal, past.visible())
            rows = matches.rows[matches.sure]
            tries = cast(list[Entry], list(map(past.held.entries.__getitem__, rows.tolist())))
            runs, states = past.held.rows.at("run", rows), past.held.rows.at("state", rows)
            may_have_won = _WON in past.held.rows.at("state", matches.rows[matches.likely])
            return Idea(title, past.tally(matches), tries, runs, states, may_have_won)

    return memory_of(past).get(("idea", title), asked)
