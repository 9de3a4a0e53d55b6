"""Joins what a loop knows of its tries, and what it is running, to the rows of its log."""

from bisect import bisect_left
from typing import Any

from kb.protocol.roles import says_again
from kb.text.verdicts import BASELINE, KEEP, PENDING
from sync.imports.descriptions import describes_baseline
from sync.imports.log import Row
from sync.imports.request import TryFacts
from sync.imports.usual import key_of_line

_SHORTEST = 6


class RowFinder:
    """A commit belongs to the first finished row that names it. Later ones are reruns of the same code."""

    def __init__(self, rows: list[Row], content: bytes) -> None:
        self._rows = [row for row in rows if row.status != PENDING]
        self._content = content
        self._by_ref = {f"a-{row.number}": row for row in self._rows}
        self._by_start: dict[str, list[Row]] = {}
        for row in self._rows:
            if row.commit and row.has_own_commit:
                self._by_start.setdefault(row.commit[:_SHORTEST], []).append(row)

    def of_commit(self, commit: str) -> Row | None:
        commit = commit.lower()
        alike = self._by_start.get(commit[:_SHORTEST], [])
        return next((r for r in alike if commit.startswith(r.commit) or r.commit.startswith(commit)), None)

    def find(self, keys: list[str]) -> dict[str, Row]:
        """The row of each commit, ref (such as a-12) and line. Those of lines come last."""
        found = {key: self._by_ref.get(key) or self.of_commit(key) for key in keys}
        rows = {key: row for key, row in found.items() if row}
        if any(key.startswith("line-") for key in keys):
            lines = {key_of_line(line): number for number, line in enumerate(self._content.splitlines(), 1)}
            in_file = sorted(self._rows, key=lambda row: row.line)
            for key in sorted(lines.keys() & keys, key=lines.__getitem__):
                # In a journal, the first new line may stand above its entry's heading.
                if (index := bisect_left(in_file, lines[key], key=lambda row: row.line)) < len(in_file):
                    rows[key] = in_file[index]
        return rows

    def still_running(self, running: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [entry for entry in running if not self.of_commit(entry.get("commit") or "")]


def fits(facts: TryFacts, row: Row) -> bool:
    """A change that was undone is not what a kept row or a rerun measured."""
    if not facts.get("undone"):
        return True
    text = row.description
    return not (row.status in (KEEP, BASELINE) or says_again(text) or describes_baseline(text, first=False))
