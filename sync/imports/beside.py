"""What a row says beside its measurement: its flags, its ideas, its samples and its other metrics."""

import re

from kb.protocol.events import MAX_IDEAS, MAX_SAMPLES
from kb.protocol.text import cut
from kb.text.verdicts import BASELINE, CRASH, FAILED, INFRA, KEEP, RAN, RERUN, answer_of, meaning_of
from sync.imports import trackers
from sync.imports.columns import BEFORE, ColumnRoles
from sync.imports.log import Row, Sheet, key_of, words_of
from sync.imports.numbers import out_of, read_column

_MOST_OTHERS = 20
_LONGEST_IDEA = 8  # words. A longer `idea` that also describes the row is a sentence, not a name.
_SAMPLES = re.compile(r"(?:\w+_)?(?:samples|runs|repeats|measurements|timings|values|scores|folds)(?:_\w+)?")
_ONE_SAMPLE = re.compile(r"(?:\w+_)?(?:sample|run|seed|repeat|rep|fold)_?\d{1,2}(?:_\w+)?")
_CHANGE = {"delta", "δ", "diff", "change", "improvement", "seed", *BEFORE}
_SAME_SIZE = 1.25  # a few tasks that could not be scored do not make another evaluation


def take_flags(row: Row, columns: ColumnRoles) -> None:
    """A flag such as `timeout: true` outweighs the row's status and its score."""
    flags = {meaning_of(name) for name in columns.flags if answer_of(row.details.get(name, "")) == KEEP}
    if row.status == RAN and (error := row.details.get(columns.error or "")):
        row.status, row.reason = CRASH, row.reason or error
    row.status = next((flag for flag in (INFRA, CRASH, FAILED, RERUN) if flag in flags), row.status)
    if row.status == INFRA:
        row.status, row.role = CRASH, "unmeasured"


def group_by_size(rows: list[Row], sheet: Sheet, columns: ColumnRoles, metric: str | None) -> bool:
    """Puts rows that were scored on 5 tasks and on 30 in different groups. Returns whether there are both."""
    scores = columns.find(metric) if metric else next(iter(columns.numeric), None)
    has_sizes = columns.size not in (None, scores)
    sizes = sheet.numbers(columns.size) if has_sizes else list(map(out_of, sheet.cells(scores)))
    known: list[float] = []
    place = 0
    for row, size in zip(rows, sizes, strict=True):
        if size and size > 0 and row.status not in (CRASH, FAILED):
            alike = (n for n, other in enumerate(known[:50]) if 1 / _SAME_SIZE <= size / other <= _SAME_SIZE)
            place = next(alike, len(known))
            known += [size][: place == len(known)]
        row.group += f" {place}" if place else ""
    return len(known) > 1


def add_facts(rows: list[Row], sheet: Sheet, columns: ColumnRoles) -> None:
    """Sets each row's `ideas`, `samples` and `others`."""
    lists = [name for name in columns.names if _SAMPLES.fullmatch(key_of(name))]
    singles = [name for name in columns.numeric if _ONE_SAMPLE.fullmatch(key_of(name))]
    others = [name for name in columns.numeric if name not in (columns.metric, *singles) and _is_metric(name)]
    others = sorted(others, key=lambda name: not trackers.names_result(name))[:_MOST_OTHERS]
    values = {name: sheet.numbers(name) for name in [*others, *singles[:MAX_SAMPLES]]}
    idea = columns.find("idea") or columns.find("ideas")
    for index, (row, record) in enumerate(zip(rows, sheet.records, strict=True)):
        names = [name.strip() for name in record.cells.get(idea or "", "").split(";")]
        if row.status != BASELINE and (idea != columns.description or len(names[0].split()) <= _LONGEST_IDEA):
            row.ideas = [name for name in names if re.search(r"[^\W\d]{2}", name)][:MAX_IDEAS]
        if row.value is None or row.status == CRASH:
            continue
        own = {name: column[index] for name, column in values.items()}
        row.others = {cut(name, 200): value for name in others if (value := own[name]) is not None}
        found = [_numbers_in(record.cells.get(name, "")) for name in lists]
        found.append([value for name in singles if (value := own.get(name)) is not None])
        # Another metric's samples do not lie around the row's own measurement.
        row.samples = next((s for s in found if len(s) > 1 and min(s) <= row.value <= max(s)), [])


def _is_metric(name: str) -> bool:
    return _CHANGE.isdisjoint(words_of(name)) and not (
        trackers.names_setting(name) or trackers.is_bookkeeping(name)
    )


def _numbers_in(cell: str) -> list[float]:
    values = read_column(re.split(r"[\s,;|]+", cell.strip("[]() "))[:MAX_SAMPLES], decimal_comma=False).values
    return [value for value in values if value is not None and None not in values]
