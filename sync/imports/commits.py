"""Joins what a loop knows of its tries, and what it is running, to the rows of its log."""

from bisect import bisect_left
from itertools import pairwise
from typing import Any

from kb.protocol.roles import says_again
from kb.text.verdicts import BASELINE, CRASH, KEEP, PENDING
from sync.imports.descriptions import describes_baseline
from sync.imports.log import Row
from sync.imports.request import TryFacts
from sync.imports.usual import key_of_line

_SHORTEST = 6
_KEPT_BEHIND = 50  # so many kept rows are searched for the one that a try went back to


class RowFinder:
    """A commit belongs to the first finished row that names it. Later ones are reruns of the same code."""

    def __init__(self, rows: list[Row], content: bytes) -> None:
        self._rows = [row for row in rows if row.status != PENDING]
        self._content = content
        self._by_ref = {f"a-{row.number}": row for row in self._rows}
        self._kept = [row for row in self._rows if row.status in (KEEP, BASELINE) and not row.role]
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

    def parent_of(self, row: Row, commits: list[str]) -> Row | None:
        """The kept row whose code `row` changed. `commits` are those that hold that code."""
        end = bisect_left(self._kept, row.number, key=lambda kept: kept.number)
        for kept in reversed(self._kept[max(end - _KEPT_BEHIND, 0) : end]):
            # What was kept without a commit may still be in force, whatever git holds.
            if len(kept.commit) < _SHORTEST or kept.segment != row.segment:
                break
            if any(commit.startswith(kept.commit) for commit in commits):
                return kept
        return None

    def runs_after_crashes(self) -> dict[int, int]:
        """For each row that runs the commit of the crash before it again, that crash. Both by number."""
        return {
            row.number: crash.number
            for crash, row in pairwise(self._rows)
            if crash.status == CRASH and crash.commit == row.commit
            if (first := self.of_commit(row.commit)) and first.status == CRASH
        }

    def still_running(self, running: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [entry for entry in running if not self.of_commit(entry.get("commit") or "")]


def fits(facts: TryFacts, row: Row) -> bool:
    """A change that was undone is not what a kept row or a rerun measured."""
    if not facts.get("undone"):
        return True
    text = row.description
    return not (row.status in (KEEP, BASELINE) or says_again(text) or describes_baseline(text, first=False))
