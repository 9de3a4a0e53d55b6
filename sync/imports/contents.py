"""A log that has been read, and the events that bring a run up to date with it."""

from collections import Counter
from dataclasses import replace
from itertools import accumulate, count
from typing import Any

from kb.text.verdicts import BASELINE, KEEP
from sync.imports.events import Recorder
from sync.imports.formats import read_log
from sync.imports.history import WAYS_OUT, History, IdeaMark, RowMark, digest
from sync.imports.log import Choices, Row, Sheet, Warnings
from sync.imports.pairing import Pairing
from sync.imports.rows import Understood, best_measured, last_kept, understand

Entries = list[tuple[int, int]]  # the index in the log, and the number of the experiment


class Results:
    """Rows in the order in which they ran."""

    def __init__(
        self, rows: list[Row], about: list[str], sheet: Sheet | None = None, read: Understood | None = None
    ) -> None:
        self.rows = rows
        self.about = about
        self.sheet = sheet or Sheet()
        self.notes = {f"n-{digest(f'{n.place} {n.description}')}": n for n in read.notes} if read else {}
        self.columns = read.columns if read else None
        self.started = rows[0].at if rows else None
        self.marks = [RowMark.of(row) for row in rows]
        if reader := self.sheet.reader:
            self.marks = [mark._replace(reading=f"{reader}:{mark.reading}") for mark in self.marks]
        self.champions = list(accumulate(int(row.status == KEEP) for row in rows))
        self._pairings: dict[tuple[str, str, int, int], Pairing] = {}

    def summary(self) -> dict[str, Any]:
        if not self.rows:
            return {"rows": 0, "statuses": {}}
        best, peak = last_kept(self.rows), best_measured(self.rows)
        metric = (best or self.rows[-1]).metric
        return {
            "rows": len(self.rows),
            "statuses": dict(Counter(row.word for row in self.rows if row.word)),
            "metric": metric and metric.name,
            "direction": metric and metric.direction,
            "best": best and {"row": best.number, "value": best.value},
            "best_measurement": peak and {"row": peak.number, "value": peak.value},
            **({"columns": self.columns.used()} if self.columns else {}),
        }

    def pairing(self, history: History) -> Pairing:
        key = (history.ledger, history.run, history.through, len(history.rows))
        if key not in self._pairings:
            self._pairings[key] = Pairing(self.rows, self.marks, self.sheet.records, history)
        return self._pairings[key]

    def objection(self, history: History) -> str | None:
        """Why this is not the run's log with more rows at its end, if it is not."""
        readers = {_reader_of(mark) for mark in history.rows.values()}
        if readers and ("agent" in readers) != (self.sheet.reader == "agent"):
            way = (
                "by an agent: run `thermite import --with AGENT` again, or"
                if "agent" in readers
                else "without an agent:"
            )
            return f"run {history.run} was read {way} {WAYS_OUT}"
        if not self.rows:
            return None
        if not (history.rows and (self.sheet.editable or history.renumbered or history.is_outdated)):
            return history.objection(self.rows, self.marks)
        pairing = self.pairing(history)
        if self.sheet.editable:
            return (
                None if pairing.is_same_log() or self._is_start(history) else history.differs_at(self.rows[0])
            )
        last = max(pairing.numbers, default=-1)
        for index, row in enumerate(self.rows):
            if held := history.rows.get(pairing.numbers.get(index, 0)):
                mark = self.marks[index]
                # An earlier version took some zeros as measurements, and could not read a fraction.
                remeasured = held.measure != mark.measure or not (held.reading or (held.value and mark.value))
                same = held[:2] == mark[:2] or (held.words == mark.words and remeasured)
                if not (same or held.pending or index in pairing.reread):
                    return history.differs_at(row)
            elif history.is_outdated and self.sheet.records[index].meaning == BASELINE:
                continue  # an earlier version skipped a JSON entry of that type
            elif index < last or (row.place in history.rows and not (history.renumbered and last > 0)):
                return history.differs_at(row)
        return None

    def _is_start(self, history: History) -> bool:
        """Whether the run holds only this log's opening: a baseline, or entries that had no result yet."""
        held = {mark[:2] if not mark.pending else mark.key for mark in history.rows.values()}
        return held <= {part for mark in self.marks for part in (mark[:2], mark.key)}

    def continues(self, history: History) -> bool:
        return self.objection(history) is None

    def resembles(self, history: History) -> bool:
        if not (self.rows or history.rows):
            return _document_ref(self.sheet) in history.notes
        return bool(history.rows) and self.pairing(history).is_same_log()

    def has_other_reader(self, history: History) -> bool:
        """Whether the run was read otherwise: by an agent, by rules, or by an earlier release's rules."""
        return any(_reader_of(m) != self.sheet.reader for m in history.rows.values())

    def absent(self, history: History) -> int:
        return len(history.rows) - len(self.pairing(history).numbers) if self.rows else 0

    def number(self, history: History, *, replacing: bool = False) -> list[int]:
        """Gives each row the number under which the run holds it, or else the next one."""
        if replacing and not self.sheet.editable:
            numbers = list(range(1, len(self.rows) + 1))
        else:
            held = self.pairing(history).numbers
            fresh = count(max([0, *history.rows, *([] if replacing else history.ideas)]) + 1)
            numbers = [held.get(index) or next(fresh) for index in range(len(self.rows))]
        for row, number in zip(self.rows, numbers, strict=True):
            row.number = number
        return numbers

    def unrecorded(self, history: History, *, replacing: bool = False, updating: bool = False) -> Entries:
        """The entries that the run lacks. With `updating`, also those that it holds otherwise."""

        def is_due(number: int, mark: RowMark) -> bool:
            held = history.rows.get(number)
            if held and number in history.shared and held.words == mark.words:
                return False
            is_same_reader = held and held.reading and _reader_of(held) == self.sheet.reader
            may_change = replacing or bool(is_same_reader and (updating or self.sheet.editable))
            return history.lacks(number, mark) or (may_change and held != mark)

        numbered = enumerate(self.number(history, replacing=replacing))
        return [(index, number) for index, number in numbered if is_due(number, self.marks[index])]

    def record(self, entries: Entries, history: History, recorder: Recorder) -> dict[str, Any]:
        """Adds the entries' events, and returns what their receipt says."""
        for index, _ in entries:
            row = self.rows[index]
            elsewhere = row.against is not None and row.against.number in history.shared
            recorder.row(replace(row, against=None) if elsewhere else row, champion=self.champions[index])
        if recorder.held and (
            best := last_kept([row for row in self.rows if row.number not in history.shared])
        ):
            recorder.champion(best, self.champions[-1])
        return {"rows": [[number, *self.marks[index]] for index, number in entries]}


class ListOfIdeas:
    """A list that is edited freely: ideas move, change and go."""

    started = None

    def __init__(self, sheet: Sheet, about: list[str]) -> None:
        self.sheet = sheet
        self.ideas = ideas = sheet.ideas
        self.about = about
        self._marks = [IdeaMark.of(idea) for idea in ideas]

    def summary(self) -> dict[str, Any]:
        return {"rows": len(self.ideas), "statuses": dict(Counter(idea.state for idea in self.ideas))}

    def objection(self, history: History) -> str | None:
        return f"run {history.run} holds results, not ideas: {WAYS_OUT}" if history.rows else None

    def continues(self, history: History) -> bool:
        return bool(self._names_in(history))

    def resembles(self, history: History) -> bool:
        return 2 * len(self._names_in(history)) > max(len(history.ideas), len(self.ideas))

    def _names_in(self, history: History) -> set[str]:
        return {mark.name for mark in self._marks} & {mark.name for mark in history.ideas.values()}

    def absent(self, history: History) -> int:
        still_open = {number for number, mark in history.ideas.items() if mark.state == "open"}
        return len(still_open - set(self.number(history)))

    def number(self, history: History, *, replacing: bool = False) -> list[int]:
        return history.numbers_for(self._marks)

    def unrecorded(self, history: History, *, replacing: bool = False, updating: bool = False) -> Entries:
        numbered = enumerate(self.number(history))
        return [
            (index, number) for index, number in numbered if history.ideas.get(number) != self._marks[index]
        ]

    def record(self, entries: Entries, history: History, recorder: Recorder) -> dict[str, Any]:
        for index, number in entries:
            recorder.idea(number, self.ideas[index], is_new=number not in history.ideas)
        return {"ideas": [[number, *self._marks[index]] for index, number in entries]}


Log = Results | ListOfIdeas


def read_with(name: str, content: bytes, choices: Choices, warnings: Warnings) -> Log:
    sheet = read_log(name, content, warnings)
    about = [f"imported from {name}", *sheet.about]
    if sheet.ideas:
        return ListOfIdeas(sheet, about)
    if sheet.document and not sheet.records:
        return Results([], about, sheet)
    read = understand(sheet, choices, warnings)
    return Results(read.rows, about, sheet, read)


def record_remarks(log: Log, name: str, history: History, recorder: Recorder) -> list[str]:
    """Adds the events of the notes and the document that the run lacks, and returns their refs."""
    notes = log.notes if isinstance(log, Results) and not history.is_outdated else {}
    refs = [ref for ref in notes if ref not in history.notes]
    for ref in refs:
        recorder.note(ref, notes[ref])
    if log.sheet.document and _document_ref(log.sheet) not in history.notes:
        recorder.document(name, log.sheet.document)
        refs.append(_document_ref(log.sheet))
    return refs


def _document_ref(sheet: Sheet) -> str:
    return f"d-{digest(sheet.document)}"


def _reader_of(mark: RowMark) -> str:
    return mark.reading.rpartition(":")[0]
