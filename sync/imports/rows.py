"""Understands a sheet: each row's order, status, time and measurement."""

import re
from datetime import UTC, datetime, time, timedelta
from itertools import pairwise
from typing import NamedTuple

from kb.protocol.errors import Refusal
from kb.protocol.text import cut
from kb.text.verdicts import (
    BASELINE,
    CRASH,
    DISCARD,
    FAILED,
    KEEP,
    NOTE,
    PENDING,
    RAN,
    UNCLEAR,
    answer_of,
    meaning_of_failure,
)
from sync.imports import beside, trackers
from sync.imports.columns import ColumnRoles
from sync.imports.comparing import compare, find_segments
from sync.imports.dates import read_dates
from sync.imports.descriptions import describes_baseline, describes_revert
from sync.imports.log import Choices, Record, Row, Sheet, Undecided, Warnings, key_of
from sync.imports.metrics import measure
from sync.imports.numbers import has_decimal_commas, is_missing, with_decimal_point

_HASH = re.compile(r"[0-9a-f]{6,64}")


class Understood(NamedTuple):
    rows: list[Row]
    notes: list[Row]
    columns: ColumnRoles


def understand(sheet: Sheet, choices: Choices, warnings: Warnings) -> Understood:
    """Leaves in `sheet.records` the record of each row, in the rows' order."""
    if not sheet.records:
        skipped = "".join(f" ({cut(warning, 200)})" for warning in warnings.as_list()[:1])
        raise Undecided(f"file: the log holds no experiments{skipped}")
    columns = ColumnRoles(sheet, choices)
    if not (columns.status or columns.numeric or columns.settings or sheet.roles):
        raise Refusal("file: this table is not an experiment log: it has no statuses and no numbers")
    if not (columns.description or columns.settings):
        warnings.add("no column describes the experiments: each is named after its row")
    sheet.editable |= columns.is_export
    read = [_row(place, record, columns, choices, warnings) for place, record in enumerate(sheet.records, 1)]
    _date(read, columns, warnings)
    rows = _in_order([row for row in read if row.status != NOTE], sheet, columns, warnings)
    if not rows:
        raise Undecided("file: the log holds no experiments, only notes")
    sheet.records = [sheet.records[row.place - 1] for row in rows]
    for number, row in enumerate(rows, 1):
        row.number, row.description = number, row.description or f"Row {number}"
        row.written = row.written or row.description
    if beside.group_by_size(rows, sheet, columns, choices.metric):
        warnings.add("the size of the evaluation changes: only rows of one size are compared")
    find_segments(rows, sheet, columns)
    measure(rows, sheet, columns, choices, warnings)
    if columns.settings and has_decimal_commas(sheet.cells(columns.metric), by_default=sheet.decimal_comma):
        for row in rows:  # or else 0,001 would later be read as 1
            row.settings = {name: with_decimal_point(value) for name, value in row.settings.items()}
    # A tracker's run or a check of correctness that failed has broken, whatever it measured first.
    breaks = columns.is_export or key_of(columns.status or "") == "correctness"
    is_described = columns.description and columns.metric and not sheet.roles
    for row in rows:
        if row.status == FAILED:
            row.status = meaning_of_failure(is_measured=row.value is not None and not breaks)
        if is_described and (row.status, row.value, row.description) == (KEEP, None, f"Row {row.number}"):
            row.status = UNCLEAR
            warnings.add("kept, but with no description and no measurement: taken as no win", row.line)
    _warn_of_missing_verdicts(rows, columns, warnings)
    if columns.group and not choices.group and len({row.group for row in rows}) > 1:
        warnings.add(f"rows are compared within each {columns.group}: pass --group none if that is wrong")
    compare(rows, sheet, warnings)
    beside.add_facts(rows, sheet, columns)
    for row in rows:
        row.has_own_commit = row.status in (KEEP, BASELINE) or not sheet.commits_keeps_only
    notes = [row for row in read if row.status == NOTE]
    notes += [Row(0, line, text, word="", status=NOTE, segment=0, details={}) for line, text in sheet.notes]
    return Understood(rows, notes, columns)


def last_kept(rows: list[Row]) -> Row | None:
    """Where the loop stands: the last kept row that has a measurement."""
    kept = (row for row in reversed(rows) if row.status in (KEEP, BASELINE) and not row.is_too_good)
    return next((row for row in kept if row.value is not None), None)


def best_measured(rows: list[Row]) -> Row | None:
    """The best measurement, kept or not, that can be compared with where the loop stands."""
    measured = [row for row in rows if row.value is not None and row.status not in (CRASH, PENDING)]
    measured = [row for row in measured if not row.is_too_good]
    standing = last_kept(rows) or next(reversed(measured), None)
    if not (standing and standing.metric and standing.metric.direction):
        return None
    sign = 1 if standing.metric.direction == "lower" else -1
    alike = (row for row in measured if (row.segment, row.metric) == (standing.segment, standing.metric))
    return min(alike, key=lambda row: sign * (row.value or 0))


def _row(place: int, record: Record, columns: ColumnRoles, choices: Choices, warnings: Warnings) -> Row:
    details = {name: cell for name, cell in record.cells.items() if not is_missing(cell)}
    word = cut(details.get(columns.status or "", ""), 200)
    status = answer_of(word) if columns.status else RAN
    if record.meaning and not choices.status:
        status = record.meaning
    description = details.pop(columns.description or "", "")
    if not word and status != RAN and describes_baseline(description, first=False):
        status = BASELINE
    if status == RAN and not record.meaning and describes_revert(description):
        status = DISCARD
    if status is None:
        problem = f"the status “{cut(word, 40)}” is not known" if word else "no status"
        warnings.add(f"{problem}: imported with no outcome of its own", record.line)
    settings = trackers.settings_among(record.cells, columns.settings)
    # Stored runs know a row by its settings less those that are `none`: with them it would seem rewritten.
    known_by = (
        settings if trackers.is_from_callback(details) else trackers.settings_among(details, columns.settings)
    )
    commit = details.get(columns.commit or "", "").lower()
    row = Row(
        place,
        record.line,
        description=description,
        word=word,
        status=status,
        segment=record.segment,
        details=details,
        reason=details.get(columns.reason or ""),
        place=place,
        written=description or (repr(sorted(known_by.items())) if known_by else ""),
        key=record.key,
        diff=record.diff,
        text=record.text,
        commit=commit if _HASH.fullmatch(commit) else "",
        group=key_of(details.get(columns.group or "", "")),
        settings=settings,
    )
    beside.take_flags(row, columns)
    if columns.is_export:
        day = details.get(columns.time or "", "")[:10]
        row.key = f"{details.get(columns.id or '', description)} {day}".strip()
        if word.lower() == "pruned":  # its value is from the middle of training
            record.cells.update({name: "" for name in record.cells if name.startswith("value")})
    return row


def _warn_of_missing_verdicts(rows: list[Row], columns: ColumnRoles, warnings: Warnings) -> None:
    if not (lines := sorted(row.line for row in rows if row.status == RAN and row.value is not None)):
        return
    # A tracker keeps nothing: its only discards are trials that it pruned.
    verdicts = (KEEP,) if columns.is_export else (KEEP, DISCARD)
    if any(row.status in verdicts for row in rows):
        warnings.add("no verdict: such a row counts as kept if it is a new best", *lines)
    else:
        warnings.add("the log does not say which rows were kept: each new best counts as kept")


def _date(rows: list[Row], columns: ColumnRoles, warnings: Warnings) -> None:
    if columns.time is None:
        return
    cells = [row.details.get(columns.time, "") for row in rows]
    moments, guessed = read_dates(cells)
    if guessed is not None and (moment := moments[guessed]):
        warnings.add(
            f"day and month cannot be told apart: {cut(cells[guessed], 40)} is read as "
            f"{moment.day} {moment:%B %Y}: if that is wrong, write the dates like {moment:%Y-%m-%d}",
            rows[guessed].line,
        )
    tomorrow = datetime.now(UTC) + timedelta(days=1)  # a time with no zone may be ahead of UTC
    for row, cell, moment in zip(rows, cells, moments, strict=True):
        row.at = moment
        if moment and moment < tomorrow:
            del row.details[columns.time]
        elif cell:
            problem = "lies in the future" if moment else "is not a date with a year"
            warnings.add(f"{cut(columns.time, 80)} {problem}: it is passed over", row.line)


def _in_order(rows: list[Row], sheet: Sheet, columns: ColumnRoles, warnings: Warnings) -> list[Row]:
    """Oldest first. A loop's log is taken as it stands, unless it runs backwards throughout."""
    ids = [re.findall(r"^\D{0,12}(\d{1,9})$", row.details.get(columns.id or "", "")) for row in rows]
    numbers = [int(found[0]) for found in ids if found]
    times = [row.at for row in rows if row.at]
    is_dated = len(times) > len(rows) / 2
    steps: list[float] = [b - a for a, b in pairwise(numbers)] if len(numbers) > len(rows) / 2 else []
    if is_dated and len(set(times)) > 1 and not (sheet.roles and len(set(numbers)) == len(rows)):
        steps = [_step(earlier, later) for earlier, later in pairwise(times)]
    falls, rises = sum(step < 0 for step in steps), sum(step > 0 for step in steps)
    if (falls > rises if sheet.editable else falls > max(1, 4 * rises)) and rows[0].status != BASELINE:
        rows, sheet.editable = rows[::-1], True
        if not columns.is_export:
            warnings.add("the newest row comes first: the rows are read from the bottom up")
    if columns.is_export and is_dated:
        return sorted(rows, key=lambda row: row.at or datetime.max.replace(tzinfo=UTC))
    if columns.is_export and not steps and len(rows) > 1:
        warnings.add("no column dates the runs: they are compared in the file's order")
    _fill_times(rows)
    return rows


def _step(earlier: datetime, later: datetime) -> float:
    """The seconds from one row to the next. A row with only a day lies anywhere in that day."""
    if earlier.date() == later.date() and time.min in (earlier.time(), later.time()):
        return 0
    return (later - earlier).total_seconds()


def _fill_times(rows: list[Row]) -> None:
    """Tries are listed by time, so a row with no time, or only a day, takes that of the row above it."""
    dated = [index for index, row in enumerate(rows) if row.at]
    above = rows[dated[0]].at if dated else None
    for row in rows[: dated[-1] + 1] if dated else ():
        if above and (row.at is None or (row.at < above and not _step(above, row.at))):
            row.at = above
        above = row.at
