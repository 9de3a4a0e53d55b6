"""Which rows of a file a run holds already."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from itertools import product

from kb.protocol.text import cut
from kb.text.verdicts import BASELINE
from sync.imports.history import History, RowMark, words_digest
from sync.imports.log import Record, Row

_MOST_CELLS = 60


class Pairing:
    """`numbers` gives the run's number for the index of each row that it holds, edited or not."""

    def __init__(
        self, rows: list[Row], marks: list[RowMark], records: list[Record], history: History
    ) -> None:
        self.rows, self.marks, self.history = rows, marks, history
        self.numbers: dict[int, int] = {}
        self.reread: set[int] = set()  # rows that an earlier version took from other columns
        self._free = dict(history.rows)
        self._earlier_columns: tuple[str, str] | None = None
        self._pair_by(lambda mark: mark.key)
        for index, mark in enumerate(marks):
            if (held := self._free.get(index + 1)) and held[:2] == mark[:2] and held.key == mark.key:
                self._pair(index, index + 1)
        self._pair_by(lambda mark: mark[:2])
        if history.is_outdated:
            for index, record in enumerate(records):
                self._pair_outdated(index, record)
        for index, mark in enumerate(marks):
            following = self.numbers.get(index - 1, index) + 1
            if (held := self._free.get(following)) and _is_edit(held, mark):
                self._pair(index, following)

    def is_same_try(self, index: int) -> bool:
        """Two loops may try the same idea. They do not also get the same measurement, or the same commit."""
        held, mark = self.history.rows[self.numbers[index]], self.marks[index]
        if held.commit and mark.commit:
            return held.commit == mark.commit
        if held.measure != mark.measure or index in self.reread:
            return held.words == mark.words or index in self.reread
        if mark.value is None:
            return held.words == mark.words and bool(mark.key or mark.measure == "no metric")
        return held.value == mark.value and (held.words == mark.words or not mark.key or held.key == mark.key)

    def is_repeat(self, index: int) -> bool:
        """Whether a row of the same log is also unchanged."""
        held, mark = self.history.rows[self.numbers[index]], self.marks[index]
        unchanged = held.words == mark.words and (held.value == mark.value or held.measure != mark.measure)
        other_commit = held.commit and mark.commit and held.commit != mark.commit
        return (unchanged or index in self.reread) and not (other_commit or held.pending)

    def is_same_log(self) -> bool:
        """Whether the two share more than a baseline: half of the shorter one's tries, or three."""
        starts = {
            index for index, row in enumerate(self.rows) if row.status == BASELINE or not (index or row.key)
        }
        shared = sum(self.is_same_try(index) for index in self.numbers if index not in starts)
        tries = min(len(self.rows), len(self.history.rows)) - 1
        return shared >= max(1, min(3, tries / 2))

    def _pair(self, index: int, number: int) -> None:
        if index not in self.numbers:
            self.numbers[index] = number
            del self._free[number]

    def _pair_by(self, identity: Callable[[RowMark], Hashable]) -> None:
        waiting: defaultdict[Hashable, list[int]] = defaultdict(list)
        for number in sorted(self._free, reverse=True):
            waiting[identity(self._free[number])].append(number)
        for index, mark in enumerate(self.marks):
            if index not in self.numbers and identity(mark) and (alike := waiting.get(identity(mark))):
                self._pair(index, alike.pop())

    def _pair_outdated(self, index: int, record: Record) -> None:
        """An earlier version numbered every record in the file's order, and may have used other columns."""
        place = self.rows[index].place
        held = self._free.get(place)
        if index in self.numbers or held is None or held.reading:
            return
        if held.words == self.marks[index].words:
            self._pair(index, place)
            return
        cells = {"\0row": f"Row {place}", "\0none": "", **dict(list(record.cells.items())[:_MOST_CELLS])}
        for text, status in [self._earlier_columns] if self._earlier_columns else product(cells, cells):
            if words_digest(cells.get(text, ""), cut(cells.get(status, ""), 200)) == held.words:
                self._earlier_columns = (text, status)
                self.reread.add(index)
                self._pair(index, place)
                return
        if index > 20 and not self._earlier_columns:  # it is another log: search no further
            self._earlier_columns = ("\0row", "\0none")


def _is_edit(held: RowMark, mark: RowMark) -> bool:
    """Whether the row that stands in the held one's place is that row, filled in or corrected."""
    if held.key and mark.key:
        return held.value == mark.value and held.value is not None
    same_commit = bool(held.commit) and held.commit == mark.commit
    same_value = held.value == mark.value and held.value is not None
    if held.commit and mark.commit and not (same_commit or held.pending):
        return False
    return held.pending or held.words == mark.words or same_value
