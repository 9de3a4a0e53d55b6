"""Joins a loop's diffs, and what it is running, to the rows that name their commits."""

from typing import Any

from kb.text.verdicts import BASELINE, KEEP, PENDING
from sync.imports.contents import Results
from sync.imports.log import Row

_SHORTEST = 6


class RowsByCommit:
    """A commit belongs to the first finished row that names it. Later ones are reruns of the same code."""

    def __init__(self, log: Results) -> None:
        self._by_ref: dict[str, Row] = {}
        self._by_start: dict[str, list[Row]] = {}
        for row in log.rows:
            if row.status != PENDING:
                self._by_ref[f"a-{row.number}"] = row
                if row.commit and (row.status in (KEEP, BASELINE) or not log.sheet.commits_keeps_only):
                    self._by_start.setdefault(row.commit[:_SHORTEST], []).append(row)

    def find(self, key: str) -> Row | None:
        """The row of a commit, or of an attempt's ref such as a-12."""
        commit = key.lower()
        alike = self._by_start.get(commit[:_SHORTEST], [])
        named = (row for row in alike if commit.startswith(row.commit) or row.commit.startswith(commit))
        return self._by_ref.get(key) or next(named, None)

    def still_running(self, running: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [entry for entry in running if not self.find(entry.get("commit") or "")]
