"""Which column of a sheet holds what, from its name and its cells."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise

from sync.imports import directions
from sync.imports.log import MAX_COLUMNS, Sheet, key_of, words_of
from sync.imports.numbers import is_missing, is_number
from sync.imports.statuses import RAN, answer_of, is_status

# Each role's names, likeliest first.
_NAMES = {
    "status": "status decision verdict outcome result kept keep accepted action state improved 状态 结果",
    "description": "description desc change changes change_summary change_description summary hypothesis "
    "idea what what_changed title experiment notes note comment comments message details name 描述 说明",
    "id": "iteration iter id run run_id exp exp_id experiment experiment_id trial attempt round n no number "
    "index idx cycle generation #",
    "commit": "commit sha hash commit_hash commit_sha git_sha git_commit git_hash rev revision",
    "time": "timestamp ts datetime date time created_at finished_at started_at when",
    "reason": "rollback_reason discard_reason failure_reason reason",
    "metric_name": "metric_name metric",
    "metric": "metric primary_metric metric_value primary score value objective result fitness",
}
NAMES = {role: names.split() for role, names in _NAMES.items()}

_COMMIT = re.compile(r"(?=\d*[a-f])[0-9a-f]{7,40}")
_SAMPLE = 500


def roles_named(names: Iterable[str]) -> int:
    """How many roles these cells name, were they a header."""
    short = [name for name in names if len(name) <= 40]
    keys = {key_of(name) for name in short}
    roles = len(set(map(_role_of, keys)) - {None})
    return roles + any(len(words_of(name)) <= 3 and directions.named(name) for name in short)


def _role_of(key: str) -> str | None:
    return next((role for role, names in NAMES.items() if key in names), None)


class Columns:
    """The name of the column in each role, or None."""

    def __init__(self, sheet: Sheet) -> None:
        self._cells: dict[str, list[str]] = {}  # each column's first cells that hold something
        for record in sheet.records:
            for name, cell in record.cells.items():
                # JSON lines may bring new keys without end. The late ones are only ever details.
                if name in self._cells or len(self._cells) < MAX_COLUMNS:
                    sample = self._cells.setdefault(name, [])
                    if len(sample) < _SAMPLE and not is_missing(cell):
                        sample.append(cell)
        self._free = list(self._cells)
        self.status = self._take(self._statuses())
        self.commit = self._take(self._named("commit") or self._mostly(_COMMIT.fullmatch))
        self.id = self._take([n for n in self._named("id") if not self._is_prose(n)] or self._counters())
        self.time = self._take(
            [n for n in self._named("time") if n.lower() != "time" or not self.holds_numbers(n)]
        )
        self.metric_name = self._take(self._texts(self._named("metric_name")))
        self.description = self._take(
            self._texts(self._named("description"))
            or sorted(self._texts(self._free), key=self._wordiness)[::-1]
        )
        self.reason = self._take(self._texts(self._named("reason")))
        self.numeric = [name for name in self._free if self.holds_numbers(name)]
        self.empty = [name for name in self._free if not self._cells[name]]

    def find(self, wanted: str) -> str | None:
        """The column of this name, in any case."""
        alike = (name for name in self._cells if key_of(name) == key_of(wanted))
        return wanted if wanted in self._cells else next(alike, None)

    def _take(self, names: list[str]) -> str | None:
        if not names:
            return None
        self._free.remove(names[0])
        return names[0]

    def _named(self, role: str) -> list[str]:
        keys = {key_of(name): name for name in reversed(self._free)}
        return [keys[key] for key in NAMES[role] if key in keys]

    def _share(self, name: str, test: Callable[[str], object]) -> float:
        cells = self._cells[name]
        return sum(1 for cell in cells if test(cell)) / len(cells) if cells else 0

    def _mostly(self, test: Callable[[str], object]) -> list[str]:
        return [name for name in self._free if self._share(name, test) > 0.5]

    def holds_numbers(self, name: str) -> bool:
        # A loop that mostly crashes writes OOM or timeout where the number would be.
        numbers = self._share(name, is_number)
        return numbers > 0 and numbers + self._share(name, is_status) >= 0.5

    def _is_prose(self, name: str) -> bool:
        """`experiment` may number the rows or describe them."""
        return self._wordiness(name) > 2 or (self._texts(self._named("description")) == [name])

    def _texts(self, names: list[str]) -> list[str]:
        return [name for name in names if self._cells[name] and self._share(name, is_number) < 0.5]

    def _wordiness(self, name: str) -> float:
        cells = self._cells[name]
        return sum(len(cell.split()) for cell in cells) / max(len(cells), 1)

    def _statuses(self) -> list[str]:
        """Those that say keep or discard come first: a log may also have a column of passed checks."""

        def decisive(name: str) -> bool:
            return self._share(name, lambda cell: answer_of(cell) not in (None, RAN)) > 0.5

        named = [
            name
            for name in self._named("status")
            if key_of(name) == "status"
            or self._share(name, answer_of) > 0.5
            or (self._texts([name]) and self._wordiness(name) < 2)
        ]
        unnamed = self._mostly(lambda cell: is_status(cell) and answer_of(cell) != RAN)
        unnamed = [name for name in unnamed if _role_of(key_of(name)) is None]
        return sorted(named, key=decisive, reverse=True) or unnamed

    def _counters(self) -> list[str]:
        """The first column, if it counts the rows."""
        return [
            name
            for name in list(self._cells)[:1]
            if name in self._free
            and not roles_named([name])
            and (name == "column_1" or len(self._cells[name]) > 2)
            and self._cells[name][:1] in (["0"], ["1"])
            and all(after == str(int(before) + 1) for before, after in pairwise(self._cells[name]))
        ]
