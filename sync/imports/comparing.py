"""Compares each row with the best one before it."""

import json
import re
import textwrap
from dataclasses import replace

from kb.protocol.best import is_too_good
from kb.protocol.events import MAX_CHANGES
from kb.protocol.roles import says_again
from kb.protocol.text import cut
from kb.text.verdicts import BASELINE, CRASH, DISCARD, KEEP, MEASURE, RAN, SKIP
from sync.imports import trackers
from sync.imports.columns import ColumnRoles
from sync.imports.descriptions import describes_baseline, describes_failure
from sync.imports.log import Row, Sheet, Warnings


def find_segments(rows: list[Row], sheet: Sheet, columns: ColumnRoles) -> None:
    """A segment starts where the log says so, at each baseline after the first, and for each group."""
    segments: dict[str, int] = {}  # each group's present one
    started: set[int] = set()
    last, written = -1, rows[0].segment
    for row, record in zip(rows, sheet.records, strict=True):
        if record.segment != written:
            segments, written = {}, record.segment
        has_start = segments.get(row.group) in started
        labels = [row.description, *(record.cells.get(n or "", "") for n in (columns.id, columns.commit))]
        is_first = not has_start and not (sheet.roles and row.status == KEEP)  # "beats the baseline": kept
        described = row.status in (KEEP, RAN) and any(
            describes_baseline(text, first=is_first) for text in labels
        )
        opens = not has_start and (row.status == MEASURE or (row.status == KEEP and row.group and last >= 0))
        if opens or (described and not (columns.is_export and has_start)):
            row.status = BASELINE
        if row.group not in segments or (row.status == BASELINE and has_start):
            last = segments[row.group] = last + 1
        row.segment = segments[row.group]
        if row.status in (BASELINE, KEEP, RAN):
            started.add(row.segment)


def compare(rows: list[Row], sheet: Sheet, warnings: Warnings) -> None:
    """Measures each row against the best kept row before it, of the same segment and metric."""
    bests: dict[tuple[int, str], Row] = {}
    standing: dict[int, Row] = {}
    kept = [row.commit for row in rows if row.status == KEEP]
    commits_each_try = not sheet.editable and len(set(kept)) > max(1, len(kept) / 2)
    varied = _varied_settings(rows)
    begun: set[tuple[int, str]] = set()
    kept_settings: dict[str, str | None] = {}
    for row in rows:
        scope = (row.segment, row.metric.name if row.metric else "")
        best = bests.get(scope)
        if (
            row.status == KEEP
            and scope not in begun
            and not sheet.roles
            and row.value is not None
            and row.base is None
        ):
            row.status = BASELINE  # with nothing before it, it is the start and no win
        if row.value is not None or row.status in (KEEP, BASELINE):
            begun |= {scope} if row.status != CRASH else set()
        if best and _repeats_trial(row, best):
            row.description, row.role = "rerun of the best trial", "rerun"
            row.status = BASELINE if row.status == RAN and row.value is not None else row.status
        elif row.settings or (best and best.settings and row.value is not None and _is_unnamed(row)):
            _name_changes(row, best, varied)
        elif stated := _stated(row, "changes"):
            earlier = _stated(row, "changed_from")
            kept_settings = earlier | kept_settings
            row.changes = [
                {"setting": name, "before": before, "after": value}
                for name, value in stated.items()
                if not _same(before := earlier.get(name) or kept_settings.get(name), value)
            ]
        last = standing.get(row.segment) if row.status == KEEP and row.commit and not sheet.roles else None
        repeats = last is not None and last.commit == row.commit
        if last and repeats and _is_rerun(row, last):
            row.status, row.role = BASELINE, "rerun"
            warnings.add("the same commit as the last kept row: taken as a rerun, which is no win", row.line)
        elif row.status not in (MEASURE, SKIP) and row.role != "rerun":
            _judge(row, best, trusts_base=bool(sheet.roles) or sheet.has_parents)
            if repeats and commits_each_try:
                warnings.add(
                    "the same commit as the last kept row, but another description: taken as a new try: "
                    "if it is a rerun, start its description with “rerun” and use --replace",
                    row.line,
                )
        if row.status == KEEP and row.value is not None and row.metric:
            row.is_too_good = is_too_good(
                row.value,
                base=row.base,
                lower_is_better=row.metric.direction == "lower",
                metric=row.metric.name,
            )
        if row.is_too_good:
            warnings.add("too good to be true: it is not the best, and no row is compared with it", row.line)
        elif row.status in (KEEP, BASELINE):
            standing[row.segment] = row
            kept_settings |= _stated(row, "changes")
            if row.value is not None and (best is None or _gain(row, best.value) > 0):
                bests[scope] = row


def against_parent(row: Row, parent: Row) -> Row:
    """With its gain over the code that it changed, where that is not the best's. Its outcome stays."""
    is_comparable = parent.value is not None and parent.metric == row.metric and not parent.is_too_good
    if not (row.against and row.against.commit != parent.commit and is_comparable):
        return row
    again = replace(row, base=None, delta=None)
    _judge(again, parent, trusts_base=False)
    return replace(again, worse=row.worse)


def _judge(row: Row, best: Row | None, *, trusts_base: bool) -> None:
    """A journal's entry is compared with what it says it started from: its setups vary more than a loop's."""
    if row.value is None or not (row.metric and row.metric.direction):
        row.base = None
        if row.status == RAN:
            row.status = CRASH if describes_failure(row.description) else None
        return
    is_far_worse = best and _gain(row, best.value) < -abs(best.value or 0) / 10
    if trusts_base and row.base is None and row.status == KEEP and is_far_worse:
        return  # it was kept, so it was measured on something else
    if best and (row.base is None or row.base == best.value or not trusts_base):
        row.base, row.against = best.value, best
    gain = _gain(row, row.base)
    if row.base is not None:
        row.worse = gain < 0
        if row.base and abs(gain / row.base) <= 1e300:
            row.delta = gain / abs(row.base)
    if row.status == RAN:
        row.status = BASELINE if row.base is None else KEEP if gain > 0 else DISCARD


def _gain(row: Row, base: float | None) -> float:
    if base is None or row.value is None or not (row.metric and row.metric.direction):
        return 0.0
    return base - row.value if row.metric.direction == "lower" else row.value - base


def _is_rerun(row: Row, standing: Row) -> bool:
    """A commit also repeats where a loop seldom commits, or keeps its settings outside git."""
    unlabelled = re.sub(r"^\[labels:[^\]]*\]", "", row.description)
    return row.description == standing.description or says_again(unlabelled)


def _repeats_trial(row: Row, best: Row) -> bool:
    """Equal parameters prove nothing in an export, where the code may have changed under them."""
    is_whole = 0 < len(row.settings) < MAX_CHANGES  # the callback leaves out any more
    return trackers.is_from_callback(row.details) and is_whole and row.settings == best.settings


def _is_unnamed(row: Row) -> bool:
    return row.description == f"Row {row.number}"


def _varied_settings(rows: list[Row]) -> set[str]:
    names = {name for row in rows for name in row.settings}
    return {name for name in names if len({row.settings.get(name) for row in rows}) > 1}


def _stated(row: Row, column: str) -> dict[str, str | None]:
    """The settings in a cell such as {"lr": 0.1}. All others are as the kept rows left them."""
    cell = row.details.get(column, "")
    try:
        stated = list(json.loads(cell).items())[:MAX_CHANGES] if cell.startswith("{") else []
    except (ValueError, RecursionError):
        return {}
    return {cut(name, 200): _text(v if isinstance(v, str) else json.dumps(v)) for name, v in stated if name}


def _name_changes(row: Row, best: Row | None, varied: set[str]) -> None:
    """Sets the row's changes, which are its title too when it has no name of its own."""
    is_titled = _is_unnamed(row) or trackers.is_invented(row.description)
    if not (best or is_titled):
        return
    # With nothing to differ from, it states its values. Else they would be read from its rounded title.
    alike = {name: value for name, value in row.settings.items() if varied and name not in varied}
    earlier = best.settings if best else alike
    row.changes = [
        {
            "setting": cut(name, 200),
            "before": _text(earlier.get(name)),
            "after": _text(row.settings.get(name)),
        }
        for name in {**row.settings, **earlier}
        if not _same(earlier.get(name), row.settings.get(name))
    ][:MAX_CHANGES]
    said = [
        f"{change['setting']} {_short(change['before'])} → {_short(change['after'])}"
        if best
        else f"{change['setting']}={_short(change['after'])}"
        for change in row.changes
    ]
    title = ", ".join(said) or ("same settings as the best" if best else "")
    if title and is_titled:
        row.description = title if _is_unnamed(row) else f"{row.description}: {title}"


def _text(value: str | None) -> str | None:
    return cut(value, 2000) if value else None


def _same(one: str | None, other: str | None) -> bool:
    try:
        return one == other or float(one or "") == float(other or "")
    except ValueError:
        return False


def _short(value: str | None) -> str:
    """A sampled value has 17 digits, of which a title needs four."""
    if value and re.fullmatch(r"-?\d*\.\d{9,}(?:e-?\d+)?", value):
        return f"{float(value):.4g}"
    return textwrap.shorten(cut(value or "unset", 500), 60, placeholder="…")  # never half of a secret
