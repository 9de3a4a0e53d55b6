"""Finds what a log measures, and gives each row its measurement."""

import re
from collections import defaultdict
from dataclasses import replace

from kb.protocol.errors import Refusal
from kb.protocol.text import cut
from kb.text.verdicts import BASELINE, CRASH, FAILED, KEEP, RAN, SKIP
from sync.imports import directions, trackers
from sync.imports.columns import BEFORE, NAMES, ColumnRoles
from sync.imports.descriptions import describes_failure
from sync.imports.log import NONE, Choices, Metric, Row, Sheet, Undecided, Warnings, key_of, words_of
from sync.imports.numbers import is_missing, is_zero, read_column

# Columns that stand beside the metric: what is worked out from it, what a run used, and its settings.
_DERIVED = re.compile("delta|δ|diff|change|improvement|gain|std|stddev|stderr|seed|segment|confidence")
_INCIDENTAL = re.compile(
    "best|old|baseline|prev|previous|before|memory|mem|v?ram|rss|gb|params|parameters|steps?|epochs?"
    "|lr|batch|depth|layers|elapsed|duration|wall|minutes"
)
_AFTER = {"new", "after", "result"}
_MOST_COMPARED = 12


def measure(
    rows: list[Row], sheet: Sheet, columns: ColumnRoles, choices: Choices, warnings: Warnings
) -> None:
    """Sets each row's `metric` and `value`."""
    metric = choices.metric
    if metric == NONE or (sheet.roles and not (metric or sheet.metric)):
        return
    column = _asked_for(metric, sheet, columns) if metric else _choose(rows, sheet, columns, warnings)
    columns.metric, cells = column, sheet.cells(column)
    if earlier := _earlier_column(column, columns):
        for row, base in zip(rows, sheet.numbers(earlier), strict=True):
            row.base = base
    read = read_column(cells, decimal_comma=sheet.decimal_comma)
    if read.guessed is not None:
        warnings.add(
            f"{cells[read.guessed]} is read as {read.values[read.guessed]:g}: "
            "if that is wrong, write the column with decimal points and no thousands separators",
            rows[read.guessed].line,
        )
    # What a comment declares is about the log's own metric, not another that the caller picked.
    own = not metric or not sheet.metric or key_of(metric) == key_of(sheet.metric)
    is_speed = directions.is_speed(column)
    generic = key_of(column) in NAMES["metric"]
    groups: defaultdict[Metric, list[Row]] = defaultdict(list)
    for row, record, cell, value in zip(rows, sheet.records, cells, read.values, strict=True):
        if value is None and not is_missing(cell) and row.status not in (CRASH, FAILED):
            warnings.add(f"{cut(column, 80)} is not a number that can be compared: no measurement", row.line)
        if value == 0 and (
            (is_speed and (row.status == RAN or key_of(columns.status or "") == "correctness"))
            or _measured_nothing(row, [record.cells.get(name, "") for name in columns.numeric])
        ):
            if row.status not in (CRASH, FAILED, SKIP):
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
        try:
            better = directions.decide(name, seen, choices.direction or stated, warnings)
        except Undecided as doubt:
            if not sheet.roles:
                raise
            better = None  # a journal's verdicts stand without it
            warnings.add(f"no entry is compared with another: {doubt.message.partition(': ')[2]}")
        for row in group:
            row.metric = Metric(name, unit and cut(unit, 40), better)


def _earlier_column(column: str, columns: ColumnRoles) -> str | None:
    """`old_score` for `new_score`: what each row started from."""
    stem = set(words_of(column)) - _AFTER
    twins = (name for name in columns.numeric if name != column and BEFORE & set(words_of(name)))
    return next((name for name in twins if set(words_of(name)) - BEFORE == stem), None)


def _measured_nothing(row: Row, numbers: list[str]) -> bool:
    """Whether a row's 0 is the one that loops write for a run that failed."""
    if row.status in (KEEP, BASELINE):
        return False
    all_zero = len(numbers) > 1 and all(map(is_zero, numbers))
    return row.status in (CRASH, FAILED, SKIP, None) or all_zero or describes_failure(row.description)


def _asked_for(metric: str, sheet: Sheet, columns: ColumnRoles) -> str:
    if any(record.metric and key_of(record.metric.name) == key_of(metric) for record in sheet.records):
        return "metric"
    column = columns.find(metric)
    if column is None and sheet.metric and key_of(sheet.metric) == key_of(metric):
        column = next((name for name in columns.numeric if key_of(name) in NAMES["metric"]), None)
    if column is None or not (column in columns.empty or columns.holds_numbers(column)):
        raise Refusal(f"metric: the log has no column of numbers named {cut(metric, 80)}: {_ways(columns)}")
    return column


def _choose(rows: list[Row], sheet: Sheet, columns: ColumnRoles, warnings: Warnings) -> str:
    if any(record.metric for record in sheet.records):
        return "metric"
    if sheet.metric and (declared := columns.find(sheet.metric)):
        return declared
    # The metric's column is still empty while every run so far has crashed.
    awaited = [n for n in columns.empty if key_of(n) in ("metric", "value") or directions.named(n)]
    usable = [name for name in columns.numeric or awaited if not _mentions(name, _DERIVED)]
    usable = [name for name in usable if not trackers.names_setting(name)]
    if columns.is_export:
        marked = list(filter(trackers.marked_result, usable))
        usable = marked or [name for name in usable if not trackers.is_bookkeeping(name)]
    for name, cell in columns.unreadable_results().items():
        problem = f"{cut(name, 80)} holds values such as “{cut(cell, 40)}”, which are not one number"
        if all(_mentions(other, _INCIDENTAL) for other in usable):
            raise Undecided(f"metric: {problem}: give each number a column, or {_ways(columns)}")
        warnings.add(f"{problem}: it cannot be the metric")
    if not usable:
        raise Undecided(f"metric: no column holds a measurement: {_ways(columns)}")
    main = [name for name in usable if not _mentions(name, _INCIDENTAL)]
    main = main or [name for name in awaited if not _mentions(name, _INCIDENTAL)] or usable
    if columns.is_export:  # it lists its results in no telling order, and says nothing of which were kept
        first = min(usable, key=lambda name: (key_of(name) != "value", trackers.rank(name)))
        is_sure = len(usable) == 1 or key_of(first) == "value"
        chosen = first if is_sure or directions.named(first) else None
    elif (outright := [name for name in main if key_of(name) in NAMES["metric"][:4]]) or len(usable) == 1:
        return (outright or main)[0]
    else:
        chosen, is_sure = _weigh(main, usable, rows, sheet)
    if chosen is None:
        raise Undecided(f"metric: cannot tell which column it is: {_ways(columns)}")
    if not is_sure:
        warn_of_guess(chosen, usable, warnings)
    return chosen


def _weigh(main: list[str], usable: list[str], rows: list[Row], sheet: Sheet) -> tuple[str | None, bool]:
    """The column and whether it is sure: the first, unless the keeps and discards follow another."""
    seen, start = {}, replace(sheet, records=sheet.records[:1000])
    for name in list(dict.fromkeys(main + usable))[:_MOST_COMPARED]:
        values = zip(rows, start.numbers(name), strict=False)
        measured = (value if value or row.status in (KEEP, BASELINE) else None for row, value in values)
        seen[name] = directions.evidence(rows[:1000], measured)
    # A running best follows the keeps perfectly, and is never the result.
    rivals = [name for name in seen if name in main or not {"best", *BEFORE} & set(words_of(name))]
    first, leader = main[0], max(rivals, key=lambda name: seen[name].agreement)
    followed = [name for name in main if name in seen and seen[name].leans]
    if seen[leader].shows and seen[leader].agreement > seen[first].agreement + 0.3:
        chosen = leader
    elif len(main) == 1:
        return first, True
    elif followed or (directions.named(first) and any(r.status in (KEEP, BASELINE) or r.group for r in rows)):
        chosen = (followed or main)[0]
    else:
        return None, False
    close = [name for name in rivals if seen[name].agreement >= seen[chosen].agreement - 0.1]
    return chosen, close == [chosen] and seen[chosen].shows is not None


def warn_of_guess(chosen: str, names: list[str], warnings: Warnings) -> None:
    if others := _listed([name for name in names if name != chosen]):
        warnings.add(f"{chosen} is taken as the metric: if that is wrong, pass --metric with {others}")


def _ways(columns: ColumnRoles) -> str:
    """Names every column that could be the metric, the likeliest first."""
    names = _listed(columns.numeric + list(filter(columns.holds_numbers, columns.settings)))
    return f"{names and f'pass --metric with {names}, or '}pass --metric {NONE} to import the rows without"


def _mentions(name: str, words: re.Pattern[str]) -> bool:
    return any(map(words.fullmatch, words_of(name)))


def _listed(names: list[str]) -> str:
    return ("one of " if len(names) > 1 else "") + ", ".join(cut(name, 80) for name in names)
