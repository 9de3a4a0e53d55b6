"""Which rows of a file a run holds already."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from itertools import product, takewhile

from kb.protocol.text import cut
from kb.text.verdicts import BASELINE
from sync.imports.history import History, RowMark, words_digest
from sync.imports.log import Record, Row

_MOST_CELLS = 60
_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?(?:e-?\d{1,3})?")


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
        self._pair_by(lambda mark: (*mark[:2], mark.commit))
        self._pair_by(lambda mark: mark[:2], where=lambda held, mark: not _differ(held.commit, mark.commit))
        self._pair_by(lambda mark: mark.commit, where=lambda held, mark: held.pending)
        if history.is_outdated:
            for index, record in enumerate(records):
                self._pair_outdated(index, record)
        commits = Counter(mark.commit for mark in marks)
        for index, mark in enumerate(marks):
            following = self.numbers.get(index - 1, index) + 1
            if not (held := self._free.get(following)):
                continue
            has_its_commit = mark.commit and held.commit == mark.commit and commits[mark.commit] == 1
            is_cut = self._is_cut(index) and not _differ(held.commit, mark.commit)
            if _is_edit(held, mark) or has_its_commit or is_cut:
                self._pair(index, following)
        # Many rows may name the commit that they started from. Only the first can have made it.
        firsts = {mark.commit: index for index, mark in reversed(list(enumerate(marks))) if mark.commit}
        self._with_own_commit = {
            i for i in firsts.values() if i in self.numbers and history.rows[self.numbers[i]].commit
        }
        # Independent runs start alike.
        self.starts = {
            index
            for index, number in self.numbers.items()
            if (number == 1 and not marks[index].key) or (rows and index and rows[index].status == BASELINE)
        }

    def is_damaged(self, index: int) -> bool:
        """Whether the file has lost a part of a finished row that the run holds."""
        held, mark = self.history.rows[self.numbers[index]], self.marks[index]
        return not held.pending and held[:2] != mark[:2] and (mark.pending or self._is_cut(index))

    def is_repeat(self, index: int) -> bool:
        """Whether a row of the same log is also unchanged."""
        held, mark = self.history.rows[self.numbers[index]], self.marks[index]
        unchanged = held.words == mark.words and (held.value == mark.value or held.measure != mark.measure)
        return (unchanged or index in self.reread) and not (_differ(held.commit, mark.commit) or held.pending)

    def is_same_log(self) -> bool:
        """Whether this may be the run's log after edits: half of the shorter one's tries are the same."""
        same = set(filter(self._is_same_try, self.numbers.keys() - self.starts))
        half = self._telling_tries() / 2
        is_keyed = any(mark.key for mark in self.marks)
        # What is left of a trimmed log stands at its top, and new rows may soon outnumber it.
        top = takewhile(lambda index: index in self.numbers and self.is_repeat(index), range(len(self.marks)))
        is_trimmed = any(index in same and self.numbers[index] > index + 1 for index in top)
        return len(same) >= max(1, min(3, half) if is_keyed else half) or is_trimmed or bool(self.copied())

    def copied(self) -> set[int]:
        """The rows that were copied from the run's log, or that both logs were copied from a third.

        Independent runs also have equal rows, above all unmeasured ones. So it takes a row's own commit, or
        an equal opening with three measurements, or most of the shorter log.
        """
        repeats = set(filter(self.is_repeat, self.numbers))
        telling = {index for index in repeats - self.starts if self._is_same_try(index)}
        shorter = min(len(self.marks), len(self.history.rows))
        if telling and 3 * len(telling) >= 2 * self._telling_tries() and 3 * len(repeats) >= 2 * shorter:
            return repeats
        own = repeats & self._with_own_commit
        opening = set(takewhile(lambda i: i in repeats and self.numbers[i] == i + 1, range(shorter)))
        if own & telling:
            return {index for index in repeats if index <= max(own)} | opening
        return opening if len(opening & telling) >= 3 else set()

    def _telling_tries(self) -> int:
        """How many rows of the shorter log could show that the two are one."""
        logs = (self.marks, list(self.history.rows.values()))
        return min(sum(_is_telling(mark) for mark in marks[1:]) for marks in logs)

    def _is_same_try(self, index: int) -> bool:
        """Two loops may try the same idea. They do not also get the same measurement."""
        held, mark = self.history.rows[self.numbers[index]], self.marks[index]
        if _differ(held.commit, mark.commit) or not (_is_telling(mark) or index in self.reread):
            return False
        if index in self.reread:
            return True
        if held.measure != mark.measure or mark.value is None:
            # Read by another metric, a copy still has the run's measurement in one of its cells.
            cells = [cell for row in self.rows[index : index + 1] for cell in row.details.values()]
            numbers = {None, mark.value, *(float(n) for cell in cells for n in _NUMBER.findall(cell))}
            return held.words == mark.words and bool(
                held.value in numbers or mark.key or index in self._with_own_commit
            )
        if index in self._with_own_commit:
            # In a log that has lost no row, it is that commit's row after a correction.
            return held.words == mark.words or held.value == mark.value or not self._free
        return held.value == mark.value and (held.words == mark.words or not mark.key or held.key == mark.key)

    def _is_cut(self, index: int) -> bool:
        """A loop sends a character that was cut in half as U+FFFD."""
        return any("\ufffd" in str((row.description, row.details)) for row in self.rows[index : index + 1])

    def _pair(self, index: int, number: int) -> None:
        if index not in self.numbers:
            self.numbers[index] = number
            del self._free[number]

    def _pair_by(
        self,
        identity: Callable[[RowMark], Hashable],
        where: Callable[[RowMark, RowMark], bool] = lambda held, mark: True,
    ) -> None:
        waiting: defaultdict[Hashable, list[int]] = defaultdict(list)
        for number in sorted(self._free, reverse=True):
            waiting[identity(self._free[number])].append(number)
        for index, mark in enumerate(self.marks):
            alike = waiting.get(identity(mark)) if index not in self.numbers and identity(mark) else None
            if alike and where(self._free[alike[-1]], mark):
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


def _differ(commit: str, other: str) -> bool:
    return bool(commit and other) and commit != other


def _is_telling(mark: RowMark) -> bool:
    """Whether an equal row in another log would say anything. A skip or a crash would not."""
    return mark.value is not None or bool(mark.key) or mark.measure == "no metric"


def _is_edit(held: RowMark, mark: RowMark) -> bool:
    """Whether the row that stands in the held one's place is that row, filled in or corrected."""
    if held.key and mark.key:
        return held.value == mark.value and held.value is not None
    same_value = held.value == mark.value and held.value is not None
    if _differ(held.commit, mark.commit) and not held.pending:
        return False
    return held.pending or held.words == mark.words or same_value
