"""What earlier imports put in a run, and so which run a log belongs to and what in it is new."""

import hashlib
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from itertools import count
from typing import Any, NamedTuple

from kb.protocol.text import one_line, storable
from kb.text.verdicts import PENDING
from sync.imports.log import ListedIdea, Row, key_of

# The kind of event that remembers what an import took. It changes no item, and holds none of the log's text.
RECEIPT = "log_imported"
RECEIPT_VERSION = 2

WAYS_OUT = "use --replace to take this reading instead, or --run to import it as a new run"


class RowMark(NamedTuple):
    """Enough of a row to know it again, also after a spreadsheet has saved the log its own way."""

    words: str
    value: float | None
    measure: str
    pending: bool  # the log may still fill this row in
    # A receipt of version 1 lacks the rest.
    key: str = ""
    commit: str = ""
    reading: str = ""  # of all that was worked out for it

    @classmethod
    def of(cls, row: Row) -> "RowMark":
        measure = f"{row.metric.name} ({row.metric.direction} is better)" if row.metric else "no metric"
        unfinished = row.status == PENDING or (row.status is None and not row.word)
        worked_out = (row.status, row.base, row.segment, row.at and row.at.timestamp(), row.changes, row.text)
        return cls(
            words_digest(row.written, row.word),
            row.value,
            storable(measure),
            unfinished,
            row.key and digest(row.key),
            row.commit[:7],
            digest(repr(worked_out)),
        )


class IdeaMark(NamedTuple):
    name: str
    words: str
    state: str

    @classmethod
    def of(cls, idea: ListedIdea) -> "IdeaMark":
        words = one_line(f"{idea.title} {idea.details} {idea.why if idea.state == 'dead_ends' else ''}")
        return cls(digest(key_of(idea.name)), digest(words), idea.state)


class Turn(NamedTuple):
    """Where an attached loop stands in its own series of requests. `thermite.loop.identity` says why."""

    loop: str
    number: int
    claim: str  # a random word, which a copy of the loop that takes the same turn does not have
    attempt: int
    is_last: bool  # the loop has left, and the next one in its place may continue the run

    def may_follow(self, held: "Turn") -> bool:
        is_again = self[:3] == held[:3] and self.attempt >= held.attempt
        return is_again or (self.number > held.number if self.loop == held.loop else held.is_last)


@dataclass
class History:
    """A run's receipts, added up."""

    run: str
    rows: dict[int, RowMark] = field(default_factory=dict)
    ideas: dict[int, IdeaMark] = field(default_factory=dict)
    origin: str | None = None
    through: int = 0  # the number of the last receipt's event
    ledger: str = ""  # the campaign that it was first imported into
    folder: str = ""  # where it is now
    choices: dict[str, str] = field(default_factory=dict)  # they hold for later imports too
    token: int | None = None  # the loop token that writes it
    turn: Turn | None = None  # the last one that an attached loop took
    renumbered: bool = False  # rows have left the file or moved in it, so row n need not be x-n
    shared: set[int] = field(default_factory=set)  # rows that another run of the folder has recorded
    dropped: set[int] = field(default_factory=set)  # rows that a later reading no longer has
    diffs: set[int] = field(default_factory=set)
    notes: set[str] = field(default_factory=set)

    @property
    def is_empty(self) -> bool:
        return not (self.rows or self.ideas or self.through)

    @property
    def is_outdated(self) -> bool:
        """Whether it holds rows as an earlier version of the importer read them."""
        return any(not mark.reading for mark in self.rows.values())

    def take(self, receipt: dict[str, Any]) -> None:
        rows = {number: RowMark(*mark) for number, *mark in receipt.get("rows", ())}
        ideas = {number: IdeaMark(*mark) for number, *mark in receipt.get("ideas", ())}
        for number in (*rows, *ideas, *receipt.get("dropped", ())):
            self.rows.pop(number, None)
            self.ideas.pop(number, None)
            self.shared.discard(number)
            self.dropped.discard(number)
            self.diffs.discard(number)
        self.rows |= rows
        self.ideas |= ideas
        for name in ("shared", "dropped", "diffs", "notes"):
            getattr(self, name).update(receipt.get(name, ()))
        for name in ("origin", "choices", "token", "renumbered"):
            setattr(self, name, receipt.get(name, getattr(self, name)))
        if receipt.get("turn"):
            self.turn = Turn(*receipt["turn"])

    def objection(self, rows: list[Row], marks: list[RowMark]) -> str | None:
        """Why these rows cannot continue this run in their own order, if they cannot."""
        if self.ideas:
            return f"run {self.run} holds ideas, not results: {WAYS_OUT}"
        for row, mark in zip(rows, marks, strict=True):
            known = self.rows.get(row.number)
            if known is None or known.pending:
                continue
            if known.words != mark.words or (known.value != mark.value and known.measure == mark.measure):
                return self.differs_at(row)
        return None

    def differs_at(self, row: Row) -> str:
        return (
            f"line {row.line}: row {row.number} differs from the one that run {self.run} holds, "
            f"so the log was rewritten or is another log: {WAYS_OUT}"
        )

    def lacks(self, number: int, mark: RowMark) -> bool:
        known = self.rows.get(number)
        return known is None or (known.pending and known[:2] != mark[:2])

    def numbers_for(self, marks: list[IdeaMark]) -> list[int]:
        """Each idea's experiment: the very same idea, or else one of the same name, or else a new one."""
        numbers: dict[int, int] = {}
        free = dict(self.ideas)

        def pair(known_as: Callable[[IdeaMark], object], sought_as: Callable[[IdeaMark], object]) -> None:
            waiting: dict[object, list[int]] = {}
            for number, known in reversed(free.items()):
                waiting.setdefault(known_as(known), []).append(number)
            for index, mark in enumerate(marks):
                if index not in numbers and (alike := waiting.get(sought_as(mark))):
                    numbers[index] = alike.pop()
                    del free[numbers[index]]

        pair(lambda known: known, lambda mark: mark)
        pair(lambda known: (known.name, known.state), lambda mark: (mark.name, mark.state))
        # Only an open idea changes its state. No event opens an experiment again: it would be a new one.
        pair(lambda known: (known.name, known.state), lambda mark: (mark.name, "open"))
        fresh = count(max([0, *self.ideas, *self.rows]) + 1)
        return [numbers.get(index) or next(fresh) for index in range(len(marks))]


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def words_digest(description: str, status: str) -> str:
    return digest(f"{' '.join(description.split())}\n{status.lower()}")


def default_run(file_name: str) -> str:
    """A run's name from a file's, extension and all: a project may keep a .tsv and a .jsonl of one name."""
    base = re.split(r"[/\\]", file_name)[-1]
    plain = unicodedata.normalize("NFKD", base).encode("ascii", "ignore").decode().lower()
    name = re.sub(r"[^a-z0-9._-]+", "-", plain).strip("._-")
    # Room is left for the number that tells apart logs of one name.
    if not name or len(name) > 58 or not base.isascii():
        return f"{name[:49] or 'log'}-{digest(base)[:8]}"
    return name


def night_run(file_name: str, host: str, day: date) -> str:
    """Such as gpu-2-2026-03-01-results.tsv."""
    machine = default_run(host.partition(".")[0])[:24]
    return f"{machine}-{day.isoformat()}-{default_run(file_name)}"[:58].rstrip("._-")
