"""A log that has been read, and the events that bring a run up to date with it."""

from collections import Counter
from itertools import accumulate
from typing import Any

from sync.imports.events import Recorder
from sync.imports.formats import read_log
from sync.imports.history import History, IdeaMark, RowMark
from sync.imports.log import Direction, Idea, Row, Sheet, Warnings
from sync.imports.rows import best_of, rows_of
from sync.imports.statuses import KEEP


class Results:
    """Rows in the order in which they ran. A loop only ever adds to them."""

    def __init__(self, rows: list[Row], about: list[str]) -> None:
        self.rows = rows
        self.about = about
        self.started = rows[0].at
        self._marks = [RowMark.of(row) for row in rows]
        self._champions = list(accumulate(int(row.status == KEEP) for row in rows))

    def summary(self) -> dict[str, Any]:
        best = best_of(self.rows)
        metric = (best or self.rows[-1]).metric
        return {
            "rows": len(self.rows),
            "statuses": dict(Counter(row.word for row in self.rows if row.word)),
            "metric": metric and metric.name,
            "direction": metric and metric.direction,
            "best": best and {"row": best.number, "value": best.value},
        }

    def objection(self, history: History) -> str | None:
        return history.objection(self.rows, self._marks)

    def continues(self, history: History) -> bool:
        return self.objection(history) is None

    def resembles(self, history: History) -> bool:
        return not {mark.words for mark in self._marks}.isdisjoint(
            mark.words for mark in history.rows.values()
        )

    def absent(self, history: History) -> int:
        return max(len(history.rows) - len(self.rows), 0)

    def unrecorded(self, history: History) -> list[tuple[int, int]]:
        """The index and the experiment number of each entry that the run lacks."""
        return [
            (index, index + 1) for index, mark in enumerate(self._marks) if history.lacks(index + 1, mark)
        ]

    def record(self, entries: list[tuple[int, int]], history: History, recorder: Recorder) -> dict[str, Any]:
        """Adds the entries' events, and returns what their receipt says."""
        for index, _ in entries:
            recorder.row(self.rows[index], champion=self._champions[index])
        return {"rows": [[number, *self._marks[index]] for index, number in entries]}


class Ideas:
    """A list that is edited freely: ideas move, change and go."""

    started = None

    def __init__(self, ideas: list[Idea], about: list[str]) -> None:
        self.ideas = ideas
        self.about = about
        self._marks = [IdeaMark.of(idea) for idea in ideas]

    def summary(self) -> dict[str, Any]:
        return {"rows": len(self.ideas), "statuses": dict(Counter(idea.state for idea in self.ideas))}

    def objection(self, history: History) -> str | None:
        return history.objection_to_ideas()

    def continues(self, history: History) -> bool:
        return not {mark.name for mark in self._marks}.isdisjoint(
            mark.name for mark in history.ideas.values()
        )

    resembles = continues

    def absent(self, history: History) -> int:
        still_open = {number for number, mark in history.ideas.items() if mark.state == "open"}
        return len(still_open - set(history.numbers_for(self._marks)))

    def unrecorded(self, history: History) -> list[tuple[int, int]]:
        numbered = enumerate(history.numbers_for(self._marks))
        return [
            (index, number) for index, number in numbered if history.ideas.get(number) != self._marks[index]
        ]

    def record(self, entries: list[tuple[int, int]], history: History, recorder: Recorder) -> dict[str, Any]:
        for index, number in entries:
            recorder.idea(number, self.ideas[index], is_new=number not in history.ideas)
        return {"ideas": [[number, *self._marks[index]] for index, number in entries]}


def read_contents(
    name: str, content: bytes, *, metric: str | None, direction: Direction | None, warnings: Warnings
) -> Results | Ideas:
    log = read_log(name, content, warnings)
    source = f"imported from {name}"
    if isinstance(log, Sheet):
        return Results(
            rows_of(log, metric=metric, direction=direction, warnings=warnings), [source, *log.about]
        )
    return Ideas(log, [source])
