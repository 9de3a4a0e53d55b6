"""`results.tsv` and its relatives: tabs, commas, semicolons, aligned columns or a Markdown table."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from kb.protocol.errors import TooLarge
from kb.text.verdicts import is_status
from sync.imports import directions
from sync.imports.columns import NAMES, roles_named
from sync.imports.formats.cells import SEPARATORS, split, split_at
from sync.imports.log import MAX_COLUMNS, Record, Sheet, Warnings, key_of
from sync.imports.numbers import is_number

_LINES_SEARCHED = 100
_LONGEST_HEADER = 10_000
_RULE = re.compile(r"[-=:+|,;\s\"]*|sep=.")
_COMMENT = re.compile(r'\s*"?(?:#(?!\d|N/A|[A-Z/0]{3,6}[!?])|//)')  # #REF! is a spreadsheet's cell
_SETTING = re.compile(r"([\w -]{1,30})[:=](.*)")
_IS_BETTER = re.compile(r"\b(lower|higher)[ _-](?:is[ _-])?better", re.I)


class Layout(NamedTuple):
    separator: str
    names: list[str]
    start: int  # the index of its header, or of its first row when it has none
    has_header: bool


def claims(name: str, lines: list[str]) -> bool:
    layout = layout_of(lines)
    if layout and name.endswith((".md", ".markdown")):  # prose has commas and numbers too
        return layout.has_header and roles_named(layout.names) >= 2 and layout.separator in "|\t"
    return layout is not None


def read(name: str, lines: list[str], warnings: Warnings) -> Sheet:
    layout = layout_of(lines)
    assert layout is not None
    separator, names = layout.separator, layout.names
    if len(names) > MAX_COLUMNS:
        raise TooLarge(f"file: line {layout.start + 1}: a row has at most {MAX_COLUMNS} columns")
    sheet = Sheet(decimal_comma=separator == ";", by_line=layout.has_header)
    for number, line in enumerate(lines[: layout.start], 1):
        _note(number, line, sheet, is_preamble=True)
        sheet.header_lines.append(number)
        if _has_result(_filled(line, separator)):
            warnings.add("skipped: above the header", number)
    if layout.has_header:
        sheet.header_lines.append(layout.start + 1)
    else:
        warnings.add("the table has no header: its columns are told from what they hold")
    if _lacks_tabs(layout, lines):
        warnings.add(
            "the header has spaces where the rows have tabs: part its names with tabs", layout.start + 1
        )
    places = _Places.among(names)
    index, segment = layout.start + layout.has_header, 0
    while index < len(lines):
        number, line = index + 1, lines[index]
        cells, index = split_at(lines, index, separator, len(names))
        filled = [cell.strip() for cell in cells if cell.strip()]
        if _RULE.fullmatch(line) or filled == names:
            continue
        if _COMMENT.match(line):
            declared = (sheet.metric, sheet.direction)
            if _has_result(_filled(line.lstrip("#/ "), separator)):
                warnings.add("skipped: commented out", number)
            else:
                _note(number, line, sheet, is_preamble=False)
            if declared != (sheet.metric, sheet.direction):
                segment += any(declared)
                sheet.header_lines.append(number)
        elif _header_score(filled) >= 3 and not any(map(is_status, filled)):
            names = _names(cells)  # the loop changed its columns
            sheet.header_lines.append(number)
            places = _Places.among(names)
        elif (fitted := _fit(cells, len(names), places, separator)) and not _is_margin(fitted, places):
            if len(filled) < 2 or len(cells) < len(names):
                warnings.add("the row does not have the header's columns: read as far as it goes", number)
            named = dict(zip(names, map(str.strip, fitted), strict=False))
            sheet.add(Record(number, named, segment, direction=sheet.direction))
        else:
            warnings.add("skipped: not a row of the table", number)
    return sheet


def layout_of(lines: list[str]) -> Layout | None:
    """The separator and the header: the line that names the most columns that logs have."""
    written = [
        (n, line[:_LONGEST_HEADER]) for n, line in enumerate(lines[:2000]) if not _RULE.fullmatch(line)
    ]
    written = written[:_LINES_SEARCHED]
    best, found = 1.0, None
    for separator in SEPARATORS:
        for index, line in written:
            comment = bool(_COMMENT.match(line))
            cells = split(re.sub(r"^# *(?=\w)", "", line), separator)
            filled = [cell.strip() for cell in cells if cell.strip()]
            score = _header_score(filled) - comment / 2
            if score > best and not (comment and ":" in cells[0]):
                best, found = score, Layout(separator, _names(cells), index, has_header=True)
            if found and found.separator == separator and _has_result(filled) and not comment:
                break
    written = [(index, line) for index, line in written if not _COMMENT.match(line)]
    return found or _layout_by_spaces(written) or _layout_by_shape(written)


def _layout_by_spaces(written: list[tuple[int, str]]) -> Layout | None:
    """Any sentence has spaces, so they separate columns only in a familiar header above a result."""
    for (index, line), (_, below) in pairwise(written):
        if "\t" not in line and _header_score(line.split()) >= 3 and _has_result(below.split()):
            return Layout(" ", _names(line.split()), index, has_header=True)
    return None


def _layout_by_shape(written: list[tuple[int, str]]) -> Layout | None:
    """For a table whose header is unfamiliar or missing: the separator that gives rows with numbers."""
    for separator in SEPARATORS:
        table = [(index, split(line, separator)) for index, line in written]
        rows = [(n, cells) for n, cells in table if cells[1:] and any(is_number(c.strip()) for c in cells)]
        if not rows or len(rows) < len(written) / 3:
            continue
        width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
        first = next(index for index, cells in rows if len(cells) >= width)
        above = [(n, cells) for n, cells in table if n < first and len(cells) >= width and cells[1].strip()]
        # A name such as best_accuracy holds a status's word, but is no status.
        names = (
            [cell.strip() for cell in above[-1][1] if not directions.named(cell) or is_number(cell.strip())]
            if above
            else []
        )
        if above and not any(is_status(name) or is_number(name) for name in names):
            return Layout(separator, _names(above[-1][1]), above[-1][0], has_header=True)
        return Layout(separator, _names([""] * width), above[0][0] if above else first, has_header=False)
    return None


def _lacks_tabs(layout: Layout, lines: list[str]) -> bool:
    """Whether the first rows have a cell for each word of the header, and not for each of its names."""
    words = " ".join(layout.names).split()
    below = [line for line in lines[layout.start + 1 : layout.start + 4] if line.strip()]
    widths = {line.count("\t") + 1 for line in below}
    return layout.separator == "\t" and widths == {len(words)} != {len(layout.names)}


def _filled(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in split(line, separator) if cell.strip()]


def _header_score(filled: list[str]) -> int:
    return 0 if len(filled) < 2 or any(map(is_number, filled)) else roles_named(filled[:MAX_COLUMNS])


def _has_result(filled: list[str]) -> bool:
    return any(map(is_number, filled)) and any(map(is_status, filled))


def _names(cells: list[str]) -> list[str]:
    """A name for each column, no two the same."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = cell.strip()
        names[f"{name or 'column'}_{number}" if not name or name in names else name] = None
    return list(names)


def _note(number: int, line: str, sheet: Sheet, *, is_preamble: bool) -> None:
    """Takes a title or a comment, such as `# metric_direction: higher_is_better`."""
    text = line.lstrip('#/" \t').rstrip(',;" \t')
    if not text or _RULE.fullmatch(text):
        return
    if is_preamble:
        sheet.about.append(text)
    setting = _SETTING.fullmatch(text)
    key, value = (key_of(setting[1]), setting[2].strip()) if setting else ("", "")
    if key in ("metric_direction", "direction", "best_direction"):
        sheet.direction = directions.spelled(value) or sheet.direction
    elif said := _IS_BETTER.search(text):
        sheet.direction = sheet.direction or directions.spelled(said[1])
    if key in ("metric", "metric_name", "primary_metric"):
        sheet.metric = re.split(r"[(,;]", value)[0].strip() or None
    # Above the header, a title or a line such as `goal: …` is about the run.
    is_remark = key in ("note", "lesson") or (_COMMENT.match(line) and not key and len(text.split()) > 4)
    declares = "metric" in key or "direction" in key or _IS_BETTER.search(text)
    if (is_remark or not is_preamble) and not declares:
        sheet.notes.append((number, text))


class _Places(NamedTuple):
    """The two columns by which a ragged row is put right."""

    status: int | None
    text: int

    @classmethod
    def among(cls, names: list[str]) -> "_Places":
        keys = [key_of(name) for name in names]
        status, text = (
            [keys.index(k) for k in NAMES[role] if k in keys] for role in ("status", "description")
        )
        return cls(status[0] if status else None, text[0] if text else len(names) - 1)


def _is_margin(cells: list[str], places: _Places) -> bool:
    """Whether this is a row of totals or of units, as spreadsheets have."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    if any(map(is_status, filled)) or len("".join(cells[places.text : places.text + 1]).split()) > 1:
        return False
    if not cells[0].strip() or (cells[0].strip() == "-" and not "".join(cells[places.text :][:1]).strip()):
        return not any(map(is_number, filled))
    return key_of(cells[0]) in ("total", "sum", "average", "mean")


def _fit(cells: list[str], width: int, places: _Places, separator: str) -> list[str] | None:
    """At most `width` cells, each in its column; None for a line that is no row."""
    while len(cells) > width and not cells[-1].strip():
        cells.pop()
    if sum(1 for cell in cells if cell.strip()) < 2:
        cells = "".join(cells).split(maxsplit=width - 1)  # typed with spaces
        if places.status is None or not any(map(is_status, cells[places.status : places.status + 1])):
            return None
    if len(cells) > width and places.status and places.status < places.text:
        late = [cell.strip() for cell in cells[places.status : places.status + len(cells) - width + 1]]
        if extra := next((n for n, cell in enumerate(late) if is_status(cell)), 0):  # cells the header lacks
            surplus = f"({', '.join(late[:extra])})"
            cells = [*cells[: places.status], *cells[places.status + extra :]]
            cells[places.text] += f" {surplus}"
    if len(cells) > width:  # the description holds the separator
        end = places.text + len(cells) - width + 1
        return [*cells[: places.text], separator.join(cells[places.text : end]), *cells[end:]]
    if len(cells) < width and places.status is not None:
        found = [n for n, cell in enumerate(cells[: places.status + 1]) if is_status(cell.strip())]
        if found and places.status - found[-1] <= width - len(cells):  # cells are missing before the status
            cells = [*cells[: found[-1]], *[""] * (places.status - found[-1]), *cells[found[-1] :]]
        elif len(cells) <= places.status and not any(is_number(cell.strip()) for cell in cells):
            return None
    if len(cells) < width == places.text + 1 and len(cells[-1].split()) > 3 and cells[1:]:
        return [*cells[:-1], *[""] * (width - len(cells)), cells[-1]]  # a sentence is the description
    return cells
