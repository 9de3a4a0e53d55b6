"""Finds what a log measures, and gives each row its measurement."""

import re
from collections import defaultdict

from kb.protocol.errors import Refusal
from kb.protocol.text import cut
from sync.imports import directions
from sync.imports.columns import NAMES, Columns
from sync.imports.log import Direction, Metric, Row, Sheet, Undecided, Warnings, key_of, words_of
from sync.imports.numbers import is_missing, is_zero, read_column
from sync.imports.statuses import BASELINE, CRASH, KEEP, describes_failure

NO_METRIC = "none"

# Columns that stand beside the metric: what is worked out from it, what a run used, and its settings.
_DERIVED = re.compile("delta|δ|diff|change|improvement|gain|std|stddev|stderr|seed|segment|confidence")
_INCIDENTAL = re.compile(
    "best|baseline|prev|previous|before|memory|mem|v?ram|rss|gb|params|parameters|steps?|epochs?"
    "|lr|batch|depth|layers|elapsed|duration|wall|minutes"
)
_MOST_COMPARED = 12


def measure(
    rows: list[Row],
    sheet: Sheet,
    columns: Columns,
    *,
    metric: str | None,
    direction: Direction | None,
    warnings: Warnings,
) -> None:
    """Sets each row's `metric` and `value`. `metric` and `direction` are the caller's flags."""
    if metric == NO_METRIC:
        return
    column = _asked_for(metric, sheet, columns) if metric else _choose(rows, sheet, columns, warnings)
    cells = [record.cells.get(column, "") for record in sheet.records]
    read = read_column(cells, decimal_comma=sheet.decimal_comma)
    if read.guessed is not None:
        warnings.add(
            f"{cells[read.guessed]} is read as {read.values[read.guessed]:g}: "
            "if that is wrong, write the column with decimal points and no thousands separators",
            rows[read.guessed].line,
        )
    # What a comment declares is about the log's own metric, not another that the caller picked.
    own = not metric or not sheet.metric or key_of(metric) == key_of(sheet.metric)
    generic = key_of(column) in NAMES["metric"]
    groups: defaultdict[Metric, list[Row]] = defaultdict(list)
    for row, record, cell, value in zip(rows, sheet.records, cells, read.values, strict=True):
        if value is None and not is_missing(cell) and row.status != CRASH:
            warnings.add(f"{cut(column, 80)} is not a number that can be compared: no measurement", row.line)
        if value == 0 and _measured_nothing(row, [record.cells.get(name, "") for name in columns.numeric]):
            if row.status != CRASH:
                warnings.add("its 0 is taken as a run that measured nothing", row.line)
        else:
            row.value = value
        label = generic and (record.cells.get(columns.metric_name or "") or sheet.metric)
        stated = (record.direction or sheet.direction) if own else None
        declared = record.metric if column == "metric" else None
        groups[declared or Metric(label or column, read.unit, stated)].append(row)
        row.details.pop(column, None)
        if not is_missing(cell) and (row.value is not None or value is None):
            row.details = {declared.name if declared else column: cell, **row.details}
    for (name, unit, stated), group in groups.items():
        name = cut(name, 200)
        seen = directions.evidence(group, (row.value for row in group))
        settled = Metric(
            name, unit and cut(unit, 40), directions.decide(name, seen, direction or stated, warnings)
        )
        for row in group:
            row.metric = settled


def _measured_nothing(row: Row, numbers: list[str]) -> bool:
    """Whether a row's 0 is the one that loops write for a run that failed."""
    if row.status in (KEEP, BASELINE):
        return False
    all_zero = len(numbers) > 1 and all(map(is_zero, numbers))
    return row.status in (CRASH, None) or all_zero or describes_failure(row.description)


def _asked_for(metric: str, sheet: Sheet, columns: Columns) -> str:
    if any(record.metric and key_of(record.metric.name) == key_of(metric) for record in sheet.records):
        return "metric"
    column = columns.find(metric)
    if column is None and sheet.metric and key_of(sheet.metric) == key_of(metric):
        column = next((name for name in columns.numeric if key_of(name) in NAMES["metric"]), None)
    if column is None or not (column in columns.empty or columns.holds_numbers(column)):
        raise Refusal(
            f"metric: the log has no column of numbers named {cut(metric, 80)}: "
            f"pass --metric with {_listed(columns.numeric)}"
        )
    return column


def _choose(rows: list[Row], sheet: Sheet, columns: Columns, warnings: Warnings) -> str:
    if any(record.metric for record in sheet.records):
        return "metric"
    if sheet.metric and (declared := columns.find(sheet.metric)):
        return declared
    # The metric's column is still empty while every run so far has crashed.
    awaited = [name for name in columns.empty if key_of(name) == "metric" or directions.named(name)]
    usable = [name for name in columns.numeric or awaited if not _mentions(name, _DERIVED)]
    if not usable:
        raise Undecided(
            "metric: no column holds a measurement: name one with --metric, "
            f"or pass --metric {NO_METRIC} to import the rows without"
        )
    main = [name for name in usable if not _mentions(name, _INCIDENTAL)]
    main = main or [name for name in awaited if not _mentions(name, _INCIDENTAL)] or usable
    if outright := [name for name in main if key_of(name) in NAMES["metric"][:4]]:
        return outright[0]
    return main[0] if len(usable) == 1 else _weigh(main, usable, rows, sheet, warnings)


def _weigh(main: list[str], usable: list[str], rows: list[Row], sheet: Sheet, warnings: Warnings) -> str:
    """Logs put their metric first, so that column stands unless the keeps and discards follow another."""
    seen = {}
    for name in list(dict.fromkeys(main + usable))[:_MOST_COMPARED]:
        cells = [record.cells.get(name, "") for record in sheet.records[:1000]]
        values = read_column(cells, decimal_comma=sheet.decimal_comma).values
        seen[name] = directions.evidence(rows[:1000], values)
    # A running best follows the keeps perfectly, and is never the result.
    rivals = [name for name in seen if name in main or "best" not in words_of(name)]
    first, leader = main[0], max(rivals, key=lambda name: seen[name].agreement)
    followed = [name for name in main if name in seen and seen[name].leans]
    if seen[leader].shows and seen[leader].agreement > seen[first].agreement + 0.3:
        chosen = leader
    elif len(main) == 1:
        return first
    elif followed:
        chosen = followed[0]
    elif directions.named(first) and any(row.status in (KEEP, BASELINE) for row in rows):
        chosen = first
    else:
        raise Undecided(f"metric: cannot tell which column is the metric: pass --metric with {_listed(main)}")
    close = [
        name for name in rivals if name != chosen and seen[name].agreement >= seen[chosen].agreement - 0.1
    ]
    if close or not seen[chosen].shows:
        others = _listed([name for name in usable if name != chosen])
        warnings.add(f"{chosen} is taken as the metric: if that is wrong, pass --metric with {others}")
    return chosen


def _mentions(name: str, words: re.Pattern[str]) -> bool:
    return any(map(words.fullmatch, words_of(name)))


def _listed(names: list[str]) -> str:
    if not names:
        return NO_METRIC
    return ("one of " if len(names) > 1 else "") + cut(", ".join(names), 400)
