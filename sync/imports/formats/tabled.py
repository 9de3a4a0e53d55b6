"""Which of a journal's tables list experiments, and the entry of each row."""

import re
from collections.abc import Callable

from kb.text.verdicts import BASELINE, DISCARD, KEEP, RAN
from sync.imports import trackers
from sync.imports.columns import BEFORE, NAMES
from sync.imports.dates import is_date
from sync.imports.formats.entries import Entry, role_of
from sync.imports.formats.markdown import Table
from sync.imports.formats.prose import (
    UNSPACED,
    Measurement,
    Verdict,
    from_prose,
    measurements_in,
    names_metric,
    verdict_in,
)
from sync.imports.log import key_of, words_of
from sync.imports.numbers import is_missing, is_number

_IDS = {*NAMES["id"], "version", "ver", "variant", "lap", "h", "№", "эксперимент"} - {"n", "index"}
_IDS |= {"实验", "實驗", "序号", "编号", "版本"}
_SUBJECTS = {
    "version",
    "setup",
    "config",
    "configuration",
    "approach",
    "variant",
    "model",
    "method",
    "architecture",
    "strategy",
}
_DESCRIPTIONS = [
    "change",
    "changes",
    "description",
    "idea",
    "hypothesis",
    "assumption",
    "experiment",
    "optimization",
    "attempt",
    "what",
    "run",
    "name",
]
_BASELINE = re.compile(r"^baseline(?: ?\(.*\))?$|\(baseline\)", re.I)
_POINTERS = {"command", "cmd", "path", "file", "checkpoint", "link", "url", "hardware"}


class Listing:
    """A table, read as a list of experiments."""

    def __init__(self, table: Table) -> None:
        # A Chinese header has no space before the metric's name.
        table = table._replace(names=[re.sub(rf"(?<=[{UNSPACED}])(?=[A-Za-z])", " ", n) for n in table.names])
        self.table = table
        rows = [cells + [""] * len(table.names) for _, cells in table.rows]
        self._cells = [[row[n] for row in rows if not is_missing(row[n])] for n in range(len(table.names))]
        self._words = [set(words_of(name)) or {name} for name in table.names]
        columns = [n for n, cells in enumerate(self._cells) if cells]
        self.verdict = max(filter(self._judges, columns), key=self._judged, default=None)
        self.date = next((n for n in columns if all(map(is_date, self._cells[n]))), None)
        self.id = next((n for n in columns[:2] if self._is_id(n)), None)
        free = [n for n in columns if n not in (self.verdict, self.date, self.id)]
        self.commit = next((n for n in free if role_of(table.names[n]) == "commit"), None)
        numbers = [n for n in free if self._mostly(n, _is_measurement) and n != self.commit]
        self.metrics = [
            n for n in numbers if names_metric(self._name(n)) or role_of(table.names[n]) == "result"
        ]
        self.before = {self._name(n): n for n in self.metrics if self._words[n] & BEFORE}
        self.metrics = [n for n in self.metrics if n not in self.before.values()]
        self.settings = [n for n in free if n not in self.metrics and trackers.names_setting(table.names[n])]
        texts = [n for n in free if n not in (*numbers, *self.settings, self.commit)]
        texts = [n for n in texts if self._mostly(n, words_of)]  # not a column of ticks
        self.description = min(texts, key=self._telling, default=None)
        # Where rows share a title such as "Random forest", the next column of words tells them apart.
        titles = [] if self.description is None else self._cells[self.description]
        later = [n for n in texts if n > (self.description or 0)] if len(set(titles)) < len(titles) else []
        self.subtitle = next((n for n in later if len(set(self._cells[n])) == len(titles)), None)
        self.remarks = [n for n in texts if n != self.description]
        self.result = next((n for n in texts if role_of(table.names[n]) == "result"), None)

    @property
    def is_sure(self) -> bool:
        """It names its tries, by number or as changes, and judges or measures them."""
        changes = self.description is not None and self._telling(self.description)[0] < len(_DESCRIPTIONS) - 1
        named = self.id is not None and (self.description is not None or bool(self.settings))
        if self.verdict is not None:
            decides = role_of(self.table.names[self.verdict]) == "verdict"
            return changes or (named and (decides or bool(self.metrics)))
        is_diary = changes and self.result is not None and (self.id, self.date) != (None, None)
        return is_diary or ((named or changes) and bool(self.metrics))

    @property
    def is_likely(self) -> bool:
        """It compares setups, as a side table does too."""
        subject = self.description is not None and bool(self._words[self.description] & _SUBJECTS)
        return bool(self.metrics) and (subject or self.id is not None or self.verdict is not None)

    def entries(self, date: str) -> list[Entry]:
        """A table that only compares setups may be sorted by score. Its baseline then goes first."""
        entries = [self._entry(line, cells, date) for line, cells in self.table.rows if any(cells[1:])]
        starts = [entry for entry in entries if _BASELINE.search(entry.title)]
        if len(starts) == 1 and (self.verdict, self.id, self.date) == (None, None, None):
            starts[0].verdict = Verdict("", BASELINE)
            entries.sort(key=lambda entry: entry is not starts[0])
        return entries

    def _entry(self, line: int, cells: list[str], date: str) -> Entry:
        names = self.table.names

        def cell(column: int | None) -> str:
            return (
                "" if column is None or column >= len(cells) or is_missing(cells[column]) else cells[column]
            )

        settings = {names[n]: cell(n) for n in self.settings if cell(n)}
        title = ": ".join(filter(None, map(cell, (self.description, self.subtitle))))
        title = title or ", ".join(map("=".join, settings.items())) or cell(self.id)
        text = "\n".join(f"{name}: {cell(n)}" for n, name in enumerate(names) if cell(n))
        entry = Entry(line, title, text, cell(self.id), verdict_in(cell(self.verdict)), settings=settings)
        if entry.verdict and entry.verdict.meaning == KEEP and "baseline" in map(str.lower, cells):
            entry.verdict = entry.verdict._replace(meaning=BASELINE)
        entry.date, entry.commit = cell(self.date) or date, cell(self.commit)
        entry.roles = {"verdict"} if self.verdict is not None else set()
        entry.table = self.table.line
        entry.columns = [self._name(column) for column in self.metrics]
        for column in self.metrics:
            name, found = self._name(column), measurements_in(cell(column))[:1]
            for measured in [Measurement("", cell(column))] if is_number(cell(column)) else found:
                before = measured.before or cell(self.before.get(name))
                entry.measurements.append(
                    Measurement(name if names_metric(name) else "", measured.value, before)
                )
        entry.measurements += from_prose(m for m in measurements_in(cell(self.result)) if m.name or m.before)
        entry.is_measured = bool(entry.measurements)
        if not self.metrics:  # remarks such as "RMSE 0.64 -> 0.63, but slower"
            entry.measurements += from_prose(
                m for n in self.remarks for m in measurements_in(cell(n)) if m.name and m.before
            )
        return entry

    def _name(self, column: int) -> str:
        """`acc` for both `Baseline acc` and `Result acc`."""
        name = self.table.names[column]
        target = re.fullmatch(r"target \((.+)\)", name, re.I)
        others = [other for other in self.table.names if other != name] if target else []
        if target and not any(target[1] in other or role_of(other) == "result" for other in others):
            return target[1]  # what is aimed at. Beside a result, it would be the value to reach
        return re.sub(rf"\b(?:{'|'.join(BEFORE)}|result|after|new)\b ?", "", name, flags=re.I).strip() or name

    def _mostly(self, column: int, test: Callable[[str], object]) -> bool:
        return 2 * sum(bool(test(cell)) for cell in self._cells[column]) > len(self._cells[column])

    def _judged(self, column: int) -> int:
        verdicts = filter(None, map(verdict_in, self._cells[column]))
        return sum(verdict.meaning in (KEEP, DISCARD) for verdict in verdicts) + len(self._cells[column]) * (
            role_of(self.table.names[column]) == "verdict"
        )

    def _judges(self, column: int) -> bool:
        verdicts = [verdict for verdict in map(verdict_in, self._cells[column]) if verdict]
        if role_of(self.table.names[column]) in ("verdict", "status", "result", "conclusion"):
            return 2 * len(verdicts) >= len(self._cells[column]) and any(v.meaning != RAN for v in verdicts)
        worded = [
            verdict
            for verdict in verdicts
            if verdict.word.lower() not in ("yes", "no") and len(verdict.word) > 1
        ]
        return len(worded) == len(self._cells[column]) > 1 and self._mostly(
            column, lambda cell: len(cell.split()) <= 3
        )

    def _is_id(self, column: int) -> bool:
        name = self.table.names[column]
        is_named = key_of(name) in _IDS or name.rstrip("# ").lower() in _IDS
        return is_named and self._mostly(
            column, lambda cell: len(cell.split()) <= 2 and re.search(r"\d", cell)
        )

    def _telling(self, column: int) -> tuple[int, int]:
        """How well a column says what was tried. The best sorts first."""
        words = self._words[column]
        named = [n for n, word in enumerate(_DESCRIPTIONS) if word in words]
        if role_of(self.table.names[column]) == "idea" and not words & _SUBJECTS:
            named.append(len(_DESCRIPTIONS) - 2)
        unnamed = len(_DESCRIPTIONS) + (not words & _SUBJECTS) + bool(words & _POINTERS)
        return min(named, default=unnamed), column


def _is_measurement(cell: str) -> bool:
    return is_number(cell) or any(not found.name for found in measurements_in(cell)[:1] if len(cell) < 40)
