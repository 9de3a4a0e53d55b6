"""The map of a campaign's ideas: a row for each idea, a column for each run."""

import heapq
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from kb.engine.tried import Folder, Idea, RunTries
from kb.engine.tried.results import has_lost, has_won, is_telling, sole_idea
from kb.protocol.caching import cached_property
from kb.protocol.tries import Try

MOST_RUNS = 60
# The sign and the words of each state. Of a run's tries of one idea, a cell shows one that was kept, then
# one that changed nothing else, and then the first state here.
STATES = {
    "won": ("▲", "won"),
    "unproven": ("△", "won, but unproven"),
    "suspect": ("!", "suspect win"),
    "lost": ("▼", "lost"),
    "noise": ("≈", "within the noise"),
    "broken": ("✕", "broke"),
    "undecided": ("?", "no clear result"),
    "holds": ("✓", "already had it"),
    "lacks": ("○", "won elsewhere, no known try here"),
    "untried": ("·", "no known try"),
}
_RANKS = {state: rank for rank, state in enumerate(STATES)}


class Cell(NamedTuple):
    run: RunTries
    state: str
    shown: Try | None = None
    tries: int = 0
    is_alone: bool = True  # false when the try changed other things too, and so proves nothing of this idea

    @property
    def sign(self) -> str:
        return STATES[self.state][0] if self.is_alone else f"({STATES[self.state][0]})"

    @property
    def words(self) -> str:
        return STATES[self.state][1] + ("" if self.is_alone else ", with other changes")


class Had(NamedTuple):
    """What a run's code held without a try of its own."""

    inherited: set[Try]  # the kept tries of other runs that it started from
    values: set[tuple[str, str | None]]  # each setting's key with a value that a try moved it from

    def holds(self, win: Try) -> bool:
        is_one = len(win.settings) == 1 and not win.rewrote and win.settings[0].after is not None
        return win in self.inherited or (
            is_one and (win.settings[0].key, win.settings[0].after) in self.values
        )


@dataclass(frozen=True)
class IdeaRow:
    idea: Idea
    columns: dict[RunTries, Had]

    @cached_property
    def tried(self) -> dict[RunTries, Cell]:
        return {run: self._cell(run, tries) for run, tries in self.idea.by_run.items()}

    @cached_property
    def runs(self) -> Counter[str]:
        """By state, of the runs that tried it alone."""
        return Counter(cell.state for cell in self.tried.values() if cell.is_alone)

    @cached_property
    def wins(self) -> list[Try]:
        """Those that are worth carrying over to another run."""
        return [
            cell.shown for cell in self.tried.values() if cell.shown and cell.state == "won" and cell.is_alone
        ]

    @cached_property
    def lacking(self) -> list[RunTries]:
        runs = self.columns.items() if self.wins else ()
        return [run for run, had in runs if run not in self.tried and not any(map(had.holds, self.wins))]

    @property
    def gain(self) -> float:
        return max((one.delta or 0 for one in self.wins), default=0)

    @property
    def cells(self) -> list[Cell]:
        return [
            self.tried.get(run)
            or Cell(run, "lacks" if run in self.lacking else "holds" if self.wins else "untried")
            for run in self.columns
        ]

    def _cell(self, run: RunTries, tries: Sequence[Try]) -> Cell:
        def rank(one: Try) -> tuple[bool, bool, int, float]:
            is_shared = sole_idea(one) != self.idea.key
            return one.outcome != "won", is_shared, _RANKS[state_of(one)], -(one.delta or 0)

        shown = min(tries, key=rank)
        return Cell(run, state_of(shown), shown, len(tries), sole_idea(shown) == self.idea.key)


ORDERS: dict[str, Callable[[IdeaRow], Any]] = {
    "largest win": lambda row: (-row.gain, -row.runs["won"], -row.runs["unproven"], -len(row.tried)),
    "won in most runs": lambda row: (-row.runs["won"] - row.runs["unproven"], -row.gain),
    "tried in most runs": lambda row: -len(row.tried),
    "tried last": lambda row: -max((tries[-1].seq for tries in row.idea.by_run.values()), default=0),
    "name": lambda row: row.idea.name.casefold(),
}
FILTERS: dict[str, Callable[[IdeaRow], Any]] = {
    "every idea": lambda row: True,
    "wins that a run lacks": lambda row: row.lacking,
    "ideas that won": lambda row: row.runs["won"] + row.runs["unproven"],
    "ideas that won and lost": lambda row: row.runs["won"] + row.runs["unproven"] and row.runs["lost"],
    "ideas that only lost": lambda row: (
        row.runs["lost"] and {cell.state for cell in row.tried.values()} == {"lost"}
    ),
}


def state_of(one: Try) -> str:
    if one.suspect or has_won(one):
        return "suspect" if one.suspect else "won" if is_telling(one) else "unproven"
    if one.strength == "within_noise":
        return "noise"
    return "lost" if has_lost(one) else "broken" if one.outcome == "broken" else "undecided"


def columns_of(folder: Folder) -> dict[RunTries, Had]:
    """The last to be active comes first, where a narrow screen shows it without scrolling."""
    runs = (run for run in folder.runs.values() if run.tries)
    newest = heapq.nlargest(MOST_RUNS, runs, key=lambda run: run.last.order)
    return {
        run: Had(
            set(folder.ancestry(run)[1]),
            {(its.key, its.before) for one in run.tries[:] for its in one.settings},
        )
        for run in newest
    }
