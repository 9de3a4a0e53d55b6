"""Understands a sheet: each row's status, segment, measurement and change."""

import re
from datetime import UTC, datetime

from kb.protocol.errors import Refusal
from kb.protocol.text import cut
from kb.protocol.times import parse_time
from sync.imports.columns import Columns
from sync.imports.log import Direction, Record, Row, Sheet, Undecided, Warnings
from sync.imports.metrics import measure
from sync.imports.numbers import is_missing
from sync.imports.statuses import (
    BASELINE,
    CRASH,
    DISCARD,
    KEEP,
    RAN,
    answer_of,
    describes_baseline,
    describes_failure,
)

_EPOCH = re.compile(r"(\d{10})(?:\.?(\d{3})\d*|\.\d+)?")


def rows_of(
    sheet: Sheet, *, metric: str | None, direction: Direction | None, warnings: Warnings
) -> list[Row]:
    if not sheet.records:
        skipped = "".join(f" ({cut(warning, 200)})" for warning in warnings.as_list()[:1])
        raise Undecided(f"file: the log holds no experiments{skipped}")
    columns = Columns(sheet)
    if not (columns.status or columns.numeric):
        raise Refusal("file: this table is not an experiment log: it has no statuses and no numbers")
    if columns.description is None:
        warnings.add("no column describes the experiments: each is named after its row")
    rows = [_row(number, record, columns, warnings) for number, record in enumerate(sheet.records, 1)]
    _find_segments(rows, sheet, columns)
    measure(rows, sheet, columns, metric=metric, direction=direction, warnings=warnings)
    if any(row.status == RAN for row in rows):
        warnings.add(
            "the log does not say which rows were kept: one that beats the best before it counts as kept"
        )
    _compare(rows)
    return rows


def best_of(rows: list[Row]) -> Row | None:
    """Where the loop stands: the last kept row that has a measurement."""
    return next((r for r in reversed(rows) if r.status in (KEEP, BASELINE) and r.value is not None), None)


def _row(number: int, record: Record, columns: Columns, warnings: Warnings) -> Row:
    details = {name: cell for name, cell in record.cells.items() if not is_missing(cell)}
    word = cut(details.get(columns.status or "", ""), 200)
    status = answer_of(word) if columns.status else RAN
    description = details.pop(columns.description or "", f"Row {number}")
    if not word and describes_baseline(description, first=False):
        status = BASELINE
    if status is None:
        problem = f"the status “{cut(word, 40)}” is not known" if word else "no status"
        warnings.add(f"{problem}: imported with no outcome of its own", record.line)
    if at := _moment(details.get(columns.time or "", "")):
        del details[columns.time or ""]
    return Row(
        number,
        record.line,
        description=description,
        word=word,
        status=status,
        segment=record.segment,
        at=at,
        details=details,
        reason=details.get(columns.reason or ""),
    )


def _moment(text: str) -> datetime | None:
    """An ISO 8601 or Unix time. Other spellings leave the day and the month in doubt, and stay as text."""
    try:
        epoch = _EPOCH.fullmatch(text)
        moment = parse_time(
            datetime.fromtimestamp(float(f"{epoch[1]}.{epoch[2] or 0}"), UTC) if epoch else text
        )
    except ValueError:
        return None
    return moment if moment.year >= 1970 and moment <= datetime.now(UTC) else None


def _find_segments(rows: list[Row], sheet: Sheet, columns: Columns) -> None:
    """A segment starts where the log says so, and at each baseline after the first."""
    segment, written, has_start = 0, sheet.records[0].segment, False
    for row, record in zip(rows, sheet.records, strict=True):
        if record.segment != written:
            segment, written, has_start = segment + 1, record.segment, False
        labels = [
            row.description,
            *(record.cells.get(name or "", "") for name in (columns.id, columns.commit)),
        ]
        if row.status in (KEEP, RAN) and any(
            describes_baseline(text, first=not has_start) for text in labels
        ):
            row.status = BASELINE
        if row.status == BASELINE and has_start:
            segment += 1
        has_start = has_start or row.status in (BASELINE, KEEP, RAN)
        row.segment = segment


def _compare(rows: list[Row]) -> None:
    """Measures each row against the best kept row before it, of the same segment and metric."""
    bests: dict[tuple[int, str], float] = {}
    for row in rows:
        if row.value is None or row.metric is None:
            if row.status == RAN:
                row.status = CRASH if describes_failure(row.description) else None
            continue
        best = bests.get((row.segment, row.metric.name))
        gain = 0.0
        if best is not None:
            gain = best - row.value if row.metric.direction == "lower" else row.value - best
            row.worse = gain < 0
            if best and abs(gain / best) <= 1e300:
                row.delta = gain / abs(best)
        if row.status == RAN:
            row.status = BASELINE if best is None else KEEP if gain > 0 else DISCARD
        if row.status in (KEEP, BASELINE) and (best is None or gain > 0):
            bests[row.segment, row.metric.name] = row.value
