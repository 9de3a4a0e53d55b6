"""Reads a followed log in its run's order after it was sorted, trimmed or damaged.

What the run holds stays as it is, and each new row is compared with the run's best, wherever that now stands.
"""

from dataclasses import replace
from typing import Any

from kb.text.verdicts import BASELINE, KEEP, PENDING, RAN, answer_of
from sync.imports import runs
from sync.imports.comparing import compare
from sync.imports.contents import Results
from sync.imports.descriptions import describes_baseline
from sync.imports.history import History
from sync.imports.log import Metric, Row, Warnings


def is_disordered(log: Results, history: History) -> bool:
    """Journals and trackers' exports are edited freely, and are read as they stand."""
    if not log.columns or log.sheet.roles or log.columns.is_export or history.is_outdated:
        return False
    pairing = log.pairing(history)
    in_file = [pairing.numbers.get(index) for index in range(len(history.rows))]
    return in_file != sorted(history.rows) or any(map(pairing.is_damaged, pairing.numbers))


def in_held_order(log: Results, history: History) -> Results:
    pairing, verdicts = log.pairing(history), runs.verdicts_in(history)
    log.number(history)
    unchanged = {
        number
        for index, number in pairing.numbers.items()
        if pairing.is_damaged(index) or history.rows[number][:2] == log.marks[index][:2]
    }
    in_file = {row.number: row for row in log.rows}
    due = in_file.keys() - unchanged
    rows: list[Row] = []
    segments: dict[str, int] = {}  # each group's present one
    for number in sorted({*history.rows, *in_file}):
        row = in_file.get(number) or Row(
            number, 0, "", "", PENDING, 0, {}, commit=history.rows[number].commit
        )
        verdict = verdicts.get(f"a-{number}", {}).get("body", {})
        row = _unjudged(row, log) if number in due else _as_held(row, verdict)
        opens = row.status == BASELINE and number in due and row.group in segments
        present = max(segments.values()) + 1 if opens else segments.get(row.group, segments.get("", 0))
        row.segment = segments[row.group] = verdict.get("segment", present)
        rows.append(row)
    compare(rows, log.sheet, Warnings())
    ordered = Results(rows, log.about, replace(log.sheet, by_line=False))
    ordered.notes, ordered.columns = log.notes, log.columns
    ordered.marks = [
        mark if row.number in due else history.rows[row.number]
        for row, mark in zip(rows, ordered.marks, strict=True)
    ]
    return ordered


def _as_held(row: Row, verdict: dict[str, Any]) -> Row:
    if not verdict:  # it is unfinished, or another run has it
        return row
    measured = verdict.get("metric", {})
    metric = Metric(measured["name"], measured.get("unit"), measured.get("direction")) if measured else None
    as_held = {"word": verdict["verdict"], "status": verdict.get("reads_as"), "value": measured.get("value")}
    return replace(row, metric=metric or row.metric, base=None, is_too_good=False, **as_held)


def _unjudged(row: Row, log: Results) -> Row:
    """Without what was worked out from the rows above it in the file."""
    written = answer_of(row.word) if log.columns and log.columns.status else RAN
    if written in (KEEP, RAN) and not describes_baseline(row.description, first=False):
        row = replace(row, status=written)
    return replace(row, base=None, against=None, delta=None, worse=None, is_too_good=False)
