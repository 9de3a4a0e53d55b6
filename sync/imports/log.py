"""What a log holds, whatever its format."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from datetime import datetime
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from typing_extensions import TypedDict

from kb.protocol.errors import Refusal, TooLarge
from sync.imports.numbers import read_column

MAX_BYTES = 16 * 2**20
MAX_LINES = 250_000
MAX_ROWS = 50_000
MAX_COLUMNS = 500
MAX_LINE_LENGTH = 1_000_000

NONE = "none"  # in place of a column's name: the log has no such column

Direction = Literal["lower", "higher"]
IdeaState = Literal["open", "dead_ends", "done"]


class Undecided(Refusal):
    """The log says too little as it stands. One that a loop is still writing may say more later."""

    def __init__(self, message: str) -> None:
        super().__init__(message, code="undecided")


@dataclass(frozen=True)
class Choices:
    """The columns and the direction that the caller names. The rest is worked out from the log."""

    metric: str | None = None
    direction: Direction | None = None
    description: str | None = None
    status: str | None = None
    time: str | None = None
    group: str | None = None

    def made(self) -> dict[str, str]:
        return {name: choice for name, choice in asdict(self).items() if choice}


class ColumnsUsed(TypedDict):
    description: str | None
    status: str | None
    metric: str | None
    time: str | None
    commit: str | None
    group: str | None
    settings: list[str]


class Warnings:
    """What the person importing should know. The same remark on many lines is said once."""

    def __init__(self) -> None:
        self._lines: defaultdict[str, list[int]] = defaultdict(list)
        self.unit = "line"  # what their numbers count

    def add(self, message: str, *lines: int) -> None:
        self._lines[message].extend(lines)

    def about_lines(self, *, after: int, shift: int) -> "Warnings":
        """The remarks on the lines after one, with `shift` added to their numbers."""
        later = Warnings()
        for message, lines in self._lines.items():
            if numbers := [line + shift for line in lines if line > after]:
                later.add(message, *numbers)
        return later

    def as_list(self) -> list[str]:
        return [
            f"{_named(lines, self.unit)}: {message}" if lines else message
            for message, lines in self._lines.items()
        ]


def _named(lines: list[int], unit: str) -> str:
    """Such as `lines 3, 4, 20-90`."""
    parts = []
    for _, pairs in groupby(enumerate(lines), key=lambda pair: pair[1] - pair[0]):
        stretch = [str(line) for _, line in pairs]
        parts += [f"{stretch[0]}-{stretch[-1]}"] if len(stretch) > 10 else stretch
    if len(parts) > 40:
        parts[40:] = ["…"]
    return f"{unit}{'s' if len(lines) > 1 else ''} {', '.join(parts)}"


class Metric(NamedTuple):
    name: str
    unit: str | None = None
    direction: Direction | None = None


class Record(NamedTuple):
    """One experiment as written."""

    line: int
    cells: dict[str, str]  # by column name
    segment: int = 0
    metric: Metric | None = None  # what the log says that its `metric` cell measures
    direction: Direction | None = None  # as the last comment above it declares
    meaning: str | None = None  # of its status, where the format knows better than the word
    text: str = ""  # a journal's whole entry
    key: str = ""  # what stays the same when the entry is edited or moved
    last_line: int = 0  # of that entry
    diff: str = ""


class ListedIdea(NamedTuple):
    """An entry of an ideas file."""

    line: int
    name: str  # the part that stays the same when the idea moves to another section
    title: str
    details: str
    state: IdeaState
    why: str


@dataclass
class Sheet:
    """A log of results before its columns are understood, or a list of ideas."""

    records: list[Record] = field(default_factory=list)
    ideas: list[ListedIdea] = field(default_factory=list)
    document: str = ""  # the text that belongs to no entry
    reader: str = ""  # of a journal: `rules` or `agent`
    about: list[str] = field(default_factory=list)  # its titles, goals and comments
    notes: list[tuple[int, str]] = field(default_factory=list)  # remarks between its rows, with their lines
    metric: str | None = None  # as a comment declares
    direction: Direction | None = None
    decimal_comma: bool = False  # how to read 1,234 when nothing else in its column tells
    # A journal or a tracker's export is edited and sorted freely. A loop's log only grows at its end.
    editable: bool = False
    is_export: bool = False  # a tracker's table of settings and results, with no keeps or discards
    has_parents: bool = False  # each row is compared with the one that it was made from, not with the best
    # Each role's column, from a journal's reader. Its entries may well have no measurement.
    roles: dict[str, str | None] = field(default_factory=dict)
    commits_keeps_only: bool = False  # so the commit of any other row is not that row's own
    by_line: bool = False  # each record can be read from its own lines and the header's
    header_lines: list[int] = field(default_factory=list)  # the lines without which a row cannot be read

    def add(self, record: Record) -> None:
        if len(self.records) == MAX_ROWS:
            raise TooLarge(f"file: a log holds at most {MAX_ROWS:,} rows: split it")
        if len(record.cells) > MAX_COLUMNS:
            raise TooLarge(f"file: line {record.line}: a row has at most {MAX_COLUMNS} columns")
        self.records.append(record)

    def cells(self, column: str | None) -> list[str]:
        return [record.cells.get(column or "", "") for record in self.records]

    def numbers(self, column: str | None) -> list[float | None]:
        return read_column(self.cells(column), decimal_comma=self.decimal_comma).values

    def keep_other_lines(self, lines: list[str], taken: set[int], warnings: Warnings) -> None:
        """Makes a document of the lines that no entry has taken, unless they are only headings."""
        others = [(number, line) for number, line in enumerate(lines, 1) if number not in taken]
        below = [(n, line) for n, line in others if not (line.startswith("|") and n + 2 in taken)]  # a header
        if texts := [number for number, line in below if re.match(r"(?!#).*\w", line)]:
            self.document = re.sub(r"\n{3,}", "\n\n", "\n".join(line for _, line in others)).strip()
            starts = [
                n for above, n in pairwise([0, *texts]) if not (above and taken.isdisjoint(range(above, n)))
            ]
            warnings.add("text that is no experiment starts here: it is kept as a document", *starts)


@dataclass(slots=True)
class Row:
    """One experiment, understood."""

    number: int
    line: int
    description: str
    word: str  # its status as written
    status: str | None  # one of the meanings in kb.text.verdicts; None for an unknown word
    segment: int
    details: dict[str, str]
    at: datetime | None = None
    reason: str | None = None
    metric: Metric | None = None
    value: float | None = None
    delta: float | None = None
    worse: bool | None = None
    place: int = 0  # among the file's records, notes included, counting from 1
    written: str = ""  # its description in the log, or else its settings
    key: str = ""
    text: str = ""
    commit: str = ""
    diff: str = ""
    group: str = ""  # rows are compared within their group, such as one kernel among several
    settings: dict[str, str] = field(default_factory=dict)
    changes: list[dict[str, str | None]] = field(default_factory=list)
    base: float | None = None  # the measurement that it is compared with
    role: str | None = None  # `rerun`, `note` or `unmeasured`, where its status or a flag says so
    is_too_good: bool = False  # so no later row is measured against it
    has_own_commit: bool = True
    ideas: list[str] = field(default_factory=list)
    samples: list[float] = field(default_factory=list)  # its own repeated measurements
    others: dict[str, float] = field(default_factory=dict)  # its other metrics
    against: "Row | None" = field(default=None, repr=False, compare=False)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge(f"file: a log is at most {MAX_BYTES // 2**20} MiB: split it")


def words_of(name: str) -> list[str]:
    """`valLoss (ms)` as val, loss, ms."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+", spaced.lower())


def key_of(name: str) -> str:
    """A name without its case and punctuation."""
    return "_".join(words_of(name)) or name.strip()
