"""Any text, with the rows that the user's agent found in it. What a row claims must stand in its own lines.

`thermite import --with` sends the text, then a line of JSON for each row, then a line that counts those.
"""

import re
from collections import Counter
from itertools import accumulate
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from kb.protocol.errors import Refusal
from kb.protocol.text import cut
from kb.text.verdicts import BASELINE, CRASH, DISCARD, KEEP, PENDING, RAN, UNCLEAR
from sync.imports.formats import journal
from sync.imports.formats.entries import Entry, Measurement, VerdictTag
from sync.imports.formats.markdown import MAX_CHARACTERS, plain
from sync.imports.log import Sheet, Warnings
from sync.imports.numbers import is_number, read_column

_LAST_LINE = re.compile(r"read by an agent: (\d{1,6}) rows")
_NUMBERS = [
    re.compile(rf"(?<![A-Za-z\d.])[-−]?{digits}(?:e[-+]?\d+)?(?:[kKM]\b)?")
    for digits in (r"\d*\.?\d+", r"\d+(?:[,. ]\d{3})*(?:[.,/]\d+)?")
]
Line = Annotated[int, Field(ge=1)]
Text = Annotated[str, Field(max_length=1000)]


class AgentRow(BaseModel):
    """One experiment."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    first_line: Line
    last_line: Line
    other_lines: Annotated[list[Line], Field(max_length=10)] = []
    id: Text | None = None
    title: Annotated[str, Field(min_length=1, max_length=1000)]
    verdict: Literal["keep", "discard", "crash", "baseline", "pending", "ran", "unclear"]
    quote: Text | None = None
    metric: Text | None = None
    direction: Literal["lower", "higher"] | None = None
    value: Text | None = None
    before: Text | None = None
    date: Text | None = None

    @property
    def lines(self) -> list[int]:
        return sorted({*range(self.first_line, self.last_line + 1), *self.other_lines})


def with_rows(lines: list[str], rows: list[AgentRow]) -> bytes:
    written = [row.model_dump_json(exclude_defaults=True) for row in rows]
    return "\n".join([*lines, *written, f"read by an agent: {len(rows)} rows"]).encode()


def claims(name: str, lines: list[str]) -> bool:
    return _LAST_LINE.fullmatch(lines[-1]) is not None


def read(name: str, lines: list[str], warnings: Warnings) -> Sheet:
    end = len(lines) - 1 - int(lines[-1].split()[-2])
    try:
        rows = [AgentRow.model_validate_json(line) for line in lines[max(end, 0) : -1]]
    except ValidationError as error:
        raise Refusal(f"file: a row that the agent gave is malformed: {error.errors()[0]['msg']}") from None
    if any(
        not row.first_line <= row.last_line <= end or max(row.other_lines, default=0) > end for row in rows
    ):
        raise Refusal("file: a row that the agent gave names lines that the file does not have")
    sizes = [0, *accumulate(len(line) + 1 for line in lines)]
    spans = [(row.first_line, row.last_line) for row in rows] + [(n, n) for r in rows for n in r.other_lines]
    if sum(sizes[last] - sizes[first - 1] for first, last in spans) > 10 * MAX_CHARACTERS:
        raise Refusal("file: the rows that the agent gave overlap too much: each needs its own lines")
    entries = [_entry(row, lines, warnings) for row in rows]
    sheet = journal.sheet_of(entries, lines[:end], warnings, reader="agent")
    said = {row.direction for row in rows if row.direction and row.metric == sheet.metric}
    sheet.direction = said.pop() if len(said) == 1 else None
    # An agent may word a title otherwise next time, so a row with no id is known by its first line.
    seen: Counter[str] = Counter()
    for index, (row, record) in enumerate(zip(rows, sheet.records, strict=True)):
        seen[first := lines[row.first_line - 1].strip()] += 1
        sheet.records[index] = record if row.id else record._replace(key=f"{first} {seen[first]}")
    return sheet


def _entry(row: AgentRow, lines: list[str], warnings: Warnings) -> Entry:
    source = "\n".join(lines[number - 1] for number in row.lines).strip()
    meaning = row.verdict
    quote = plain(row.quote or "").casefold().strip(" .")
    if meaning in (KEEP, DISCARD, CRASH) and not (quote and quote in plain(source).casefold()):
        warnings.add("the agent's verdict is refused, since its quote is not in these lines", row.first_line)
        meaning = "unclear"
    verdict = VerdictTag("" if meaning in (RAN, UNCLEAR, PENDING, BASELINE) else meaning, meaning)
    entry = Entry(range(row.first_line, row.last_line + 1), row.title, source, row.id or "", verdict)
    entry.date = row.date or ""
    if row.value and _is_written(row.value, source):
        before = row.before if row.before and _is_written(row.before, source) else ""
        entry.measurements = [Measurement(row.metric or "", row.value, before)]
    elif row.value:
        warnings.add(
            f"the agent's measurement {cut(row.value, 40)} is refused, since it is not in these lines",
            row.first_line,
        )
    return entry


def _is_written(value: str, source: str) -> bool:
    """By its size, since an agent may give 0.9 for 0.90."""
    written = {number for pattern in _NUMBERS for number in pattern.findall(source)}
    return is_number(value) and _size(value) in set(map(_size, written)) - {None}


def _size(number: str) -> float | None:
    return read_column([number], decimal_comma=False).values[0]
