"""What a log holds, whatever its format."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import Literal, NamedTuple

from kb.protocol.errors import Refusal, TooLarge

MAX_BYTES = 16 * 2**20
MAX_LINES = 250_000
MAX_ROWS = 50_000
MAX_COLUMNS = 500
MAX_LINE_LENGTH = 1_000_000

Direction = Literal["lower", "higher"]
IdeaState = Literal["open", "dead_ends", "done"]


class Undecided(Refusal):
    """The log says too little as it stands. One that a loop is still writing may say more later."""

    def __init__(self, message: str) -> None:
        super().__init__(message, code="undecided")


class Warnings:
    """What the person importing should know. The same remark on many lines is said once."""

    def __init__(self) -> None:
        self._lines: defaultdict[str, list[int]] = defaultdict(list)

    def add(self, message: str, *lines: int) -> None:
        self._lines[message].extend(lines)

    def as_list(self) -> list[str]:
        return [f"{_named(lines)}: {message}" if lines else message for message, lines in self._lines.items()]


def _named(lines: list[int]) -> str:
    """Such as `lines 3, 4, 20-90`."""
    parts = []
    for _, pairs in groupby(enumerate(lines), key=lambda pair: pair[1] - pair[0]):
        stretch = [str(line) for _, line in pairs]
        parts += [f"{stretch[0]}-{stretch[-1]}"] if len(stretch) > 10 else stretch
    return f"line{'s' if len(lines) > 1 else ''} {', '.join(parts)}"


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


@dataclass
class Sheet:
    """A log of results, before its columns are understood."""

    records: list[Record] = field(default_factory=list)
    about: list[str] = field(default_factory=list)  # its titles, goals and comments
    metric: str | None = None  # as a comment declares
    direction: Direction | None = None
    decimal_comma: bool = False  # how to read 1,234 when nothing else in its column tells

    def add(self, record: Record) -> None:
        if len(self.records) == MAX_ROWS:
            raise TooLarge(f"file: a log holds at most {MAX_ROWS:,} rows: split it")
        if len(record.cells) > MAX_COLUMNS:
            raise TooLarge(f"file: line {record.line}: a row has at most {MAX_COLUMNS} columns")
        self.records.append(record)


@dataclass(slots=True)
class Row:
    """One experiment, understood."""

    number: int
    line: int
    description: str
    word: str  # its status as written
    status: str | None  # one of statuses.py's meanings; None for an unknown word
    segment: int
    details: dict[str, str]
    at: datetime | None = None
    reason: str | None = None
    metric: Metric | None = None
    value: float | None = None
    delta: float | None = None
    worse: bool | None = None


class Idea(NamedTuple):
    line: int
    name: str  # the part that stays the same when the idea moves to another section
    title: str
    details: str
    state: IdeaState
    why: str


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
