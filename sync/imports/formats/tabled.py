"""Which of a journal's tables list experiments, and the entry of each row."""

import re
from collections.abc import Callable

from kb.text.verdicts import BASELINE, RAN
from sync.imports import trackers
from sync.imports.columns import NAMES
from sync.imports.dates import is_date
from sync.imports.formats.entries import Entry, Measurement, VerdictTag, measurements_in, names_metric, tag_in
from sync.imports.formats.fields import role_of
from sync.imports.formats.markdown import Table
from sync.imports.log import key_of, words_of
from sync.imports.numbers import is_missing, is_number

_IDS = {*NAMES["id"], "version", "ver", "variant", "№", "序号", "编号"} - {"n", "index"}
# Columns that say what was tried, the most telling first, and those that only name a setup.
_CHANGES = ("change", "changes", "description", "idea", "hypothesis", "experiment", "optimization", "attempt")
_SETUPS = ("run", "name", "version", "setup", "config", "approach", "variant", "model", "method")
_BASELINE = re.compile(r"^baseline(?: ?\(.*\))?$|\(baseline\)", re.I)


class TriesTable:
    """A table, read as a list of experiments. Its attributes are the names of the columns in each role."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._rows = {
            line: {name: cell for name, cell in zip(table.names, cells, strict=False) if not is_missing(cell)}
            for line, cells in table.rows
            if any(cells[1:])
        }
        self.id = next(filter(self._is_id, table.names[:2]), "")
        judging = list(filter(self._judges, table.names))
        self.verdict = min(judging, key=lambda name: role_of(name) != "verdict", default="")
        self.date = next((name for name in table.names if self._mostly(name, is_date)), "")
        self.commit = next((name for name in table.names if role_of(name) == "commit"), "")
        free = [name for name in table.names if name not in (self.id, self.verdict, self.date, self.commit)]
        results = [name for name in free if names_metric(name) or role_of(name) == "result"]
        self.metrics = [name for name in results if self._mostly(name, _measurements)]
        self.settings = [name for name in free if name not in results and trackers.names_setting(name)]
        texts = [name for name in free if name not in (*results, *self.settings)]
        texts = [name for name in texts if self._mostly(name, lambda c: words_of(c) and not is_number(c))]
        self.description = min(texts, key=_rank, default="")
        rank, is_numbered = _rank(self.description), self.id and (self.description or self.settings)
        has_results = self.verdict or self.metrics or (self.id and results)
        # A sure one names its tries and their results. A likely one compares setups, as a side table may.
        self.is_sure = bool((rank < len(_CHANGES) or is_numbered) and has_results)
        self.is_likely = bool(self.metrics and (self.id or self.verdict or rank < len(_CHANGES + _SETUPS)))

    def entries(self, date: str) -> list[Entry]:
        """A table that only compares setups may be sorted by score. Its baseline then goes first."""
        entries = [self._entry(line, cells, date) for line, cells in self._rows.items()]
        starts = [entry for entry in entries if _BASELINE.search(entry.title)]
        if len(starts) == 1 and not (self.verdict or self.id or self.date):
            starts[0].verdict = VerdictTag("", BASELINE)
            entries.sort(key=lambda entry: entry is not starts[0])
        return entries

    def _entry(self, line: int, row: dict[str, str], date: str) -> Entry:
        def cell(name: str) -> str:
            return row.get(name, "") if name else ""

        settings = {name: row[name] for name in self.settings if name in row}
        title = cell(self.description) or ", ".join(map("=".join, settings.items())) or cell(self.id)
        text = "\n".join(map(": ".join, row.items()))
        entry = Entry(range(line, line + 1), title, text, cell(self.id), settings=settings)
        entry.verdict = _tag(self.verdict, cell(self.verdict))
        entry.date, entry.commit = cell(self.date) or date, cell(self.commit)
        for name in self.metrics:
            found = _measurements(cell(name))
            entry.measurements += [m._replace(name=name) if names_metric(name) else m for m in found]
        return entry

    def _mostly(self, name: str, test: Callable[[str], object]) -> bool:
        cells = [row[name] for row in self._rows.values() if name in row]
        return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)

    def _judges(self, name: str) -> bool:
        is_named = role_of(name) in ("verdict", "status", "result", "conclusion")
        decides = self._mostly(name, lambda cell: (tag := _tag(name, cell)) and tag.meaning != RAN)
        return role_of(name) == "verdict" or (is_named and decides)

    def _is_id(self, name: str) -> bool:
        is_named = key_of(name) in _IDS or name.rstrip("# ").lower() in _IDS
        return is_named and self._mostly(name, lambda cell: len(cell.split()) <= 2 and re.search(r"\d", cell))


def _tag(column: str, cell: str) -> VerdictTag | None:
    return tag_in(cell, is_verdict=role_of(column) in ("verdict", "status"))


def _measurements(cell: str) -> list[Measurement]:
    return [Measurement("", cell)] if is_number(cell) else measurements_in(cell)[:1]


def _rank(column: str) -> int:
    """How well a column says what was tried. The best has the lowest rank."""
    ranks = [n for n, word in enumerate(_CHANGES + _SETUPS) if word in words_of(column)]
    return min(ranks, default=0 if role_of(column) == "idea" else len(_CHANGES + _SETUPS))
