"""Decides which run a log belongs to, and reads it as that run was read."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain

from django.utils import timezone

from kb.protocol.errors import Conflict, Forbidden, Refusal
from kb.text.verdicts import BASELINE
from sync.imports import directions
from sync.imports.contents import ListOfIdeas, Log, Results, read_with
from sync.imports.history import WAYS_OUT, History, default_run, night_run
from sync.imports.log import NONE, Choices, Undecided, Warnings
from sync.imports.ordering import in_held_order, is_disordered
from sync.imports.request import ImportRequest
from sync.imports.runs import ImportedRuns, is_live


@dataclass
class ReadLog:
    log: Log
    choices: Choices
    warnings: Warnings
    as_before: bool = False  # it keeps to an outdated run's metric, against today's choice


@dataclass
class Placement:
    reading: ReadLog
    history: History
    shared: set[int] = field(default_factory=set)  # the indexes of rows that other runs have recorded
    is_revised: bool = False  # more rows have overturned a guess of the direction
    is_copy: bool = False  # the run holds all of it already, and is not the caller's to write


def place(request: ImportRequest) -> Placement:
    return _Placing(request).place()


class _Placing:
    def __init__(self, request: ImportRequest) -> None:
        self.request = request
        self.runs = ImportedRuns(request.campaign)
        self.remarks: list[str] = []

    def place(self) -> Placement:
        request = self.request
        own = self._own_runs()
        reading = self._read(own[0] if own else None)
        if request.follow and own:
            reading = self._with_held_measure(reading, own[0])
        history = self._among_own(reading.log, own) or self._among_others(reading.log, afresh=bool(own))
        if not history.is_empty and history is not (own[0] if own else None):
            reading = self._read(history)
        if request.follow and isinstance(reading.log, Results) and is_disordered(reading.log, history):
            reading.log = in_held_order(reading.log, history)
        placement = Placement(reading, history)
        if history.is_empty:
            placement = self._without_repeats(placement)
        else:
            self._check(placement)
        if placement.history.folder != request.campaign:
            if request.token:
                raise Forbidden(f"run {history.run} was moved to another folder: attach the loop to that one")
            self.remarks.append(f"run {history.run} was moved, and continues in {history.folder}")
        for remark in self.remarks:
            placement.reading.warnings.add(remark)
        return placement

    def _own_runs(self) -> list[History]:
        """The runs that the caller names or that came from the same file, the newest first."""
        run, turn = self.request.run, self.request.turn
        from_file = list(filter(self._may_write, self.runs.of_origin(self.request.origin)))
        if turn:  # an attached loop's runs are its own wherever it moves, and no other loop's are
            unheld = [h for h in from_file if not h.turn or h.turn.is_last]
            mine = list(filter(self._may_write, self.runs.of_loop(turn.loop)))
            from_file = mine or unheld
            if any(h.turn and not turn.may_follow(h.turn) for h in mine or [self.runs.named(run or "")]):
                raise Conflict("turn: a copy of this loop has continued its run", code="forked")
            run = None if mine else run
        if not run:
            return from_file
        named = self.runs.named(run)
        if not (named.is_empty or self._may_write(named)):
            raise Forbidden(f"run: {run} is another machine's run", code="taken")
        restarts = [
            h for h in from_file if self.request.follow and re.fullmatch(rf"{re.escape(run)}-\d+", h.run)
        ]
        return [] if named.is_empty else [*restarts, named]

    def _may_write(self, history: History) -> bool:
        """A loop's run is its own, and passes to a new token for that file once the old one is revoked."""
        token, origin = self.request.token, self.request.origin
        if token is None or history.token == token:
            return True
        if history.token is None:  # the owner imported it, and anybody can guess where its file lies
            return False
        if self.request.turn and history.turn and self.request.turn.loop == history.turn.loop:
            return True
        return bool(origin) and history.origin == origin and not is_live(history.token)

    def _read(self, history: History | None) -> ReadLog:
        """The log with the caller's choices, and for the rest those that the run was imported with."""
        given = self.request.choices
        if history and self.request.replace and self.request.keeps_choices:
            earlier = dict(history.choices)
            if given.metric not in (None, earlier.get("metric")):
                earlier.pop("direction", None)  # it was chosen for another metric
            with suppress(Refusal):  # the file may no longer have those columns
                return self._read_with(replace(Choices(), **(earlier | given.made())))  # type: ignore[arg-type]
        if history is None or self.request.replace:
            return self._read_with(given)
        kept = replace(Choices(), **(history.choices | given.made()))  # type: ignore[arg-type]
        candidates = list(dict.fromkeys([kept, given]))
        if history.is_outdated:
            candidates.append(replace(_measure_of(history), **kept.made()))  # type: ignore[arg-type]
        readings, refusals = [], []
        for choices in candidates:
            try:
                readings.append(self._read_with(choices))
            except Refusal as refusal:
                refusals.append(refusal)
                continue
            if not _other_measure(readings[-1].log, history):
                readings[-1].as_before = choices not in (kept, given) and len(readings) > 1
                return readings[-1]
        if not readings:
            raise refusals[0]
        return readings[0]

    def _read_with(self, choices: Choices) -> ReadLog:
        request, warnings = self.request, Warnings()
        try:
            return ReadLog(read_with(request.name, request.content, choices, warnings), choices, warnings)
        except Undecided as doubt:
            if request.running is None or request.replace:
                raise
            warnings.add(doubt.message)  # what a loop is trying counts before its first row does
            return ReadLog(Results([], [f"imported from {request.name}"]), choices, warnings)

    def _with_held_measure(self, reading: ReadLog, history: History) -> ReadLog:
        """Sorting a log can change the guess at its metric or its direction. The run's own then hold."""
        log = reading.log
        if not (isinstance(log, Results) and log.marks and history.rows and is_disordered(log, history)):
            return reading
        if log.marks[-1].measure != history.rows[max(history.rows)].measure:
            with suppress(Refusal):
                again = self._read_with(replace(_measure_of(history), **reading.choices.made()))  # type: ignore[arg-type]
                if again.log.resembles(history):
                    return replace(again, choices=reading.choices)
        return reading

    def _among_own(self, log: Log, own: list[History]) -> History | None:
        request = self.request
        is_reread = own and (
            _is_other_format(log, own[0]) or (isinstance(log, Results) and log.has_other_reader(own[0]))
        )
        if own and (request.replace or (request.run and not request.follow) or is_reread):
            return own[0]
        if own and (log.continues(own[0]) or not (own[0].rows or own[0].ideas)):
            return own[0]
        # An earlier night's last rows may come late, if they were refused at first.
        earlier = (history for history in own if history.rows and log.continues(history))
        return next(filter(log.resembles, own), None) or next(earlier, None)

    def _among_others(self, log: Log, *, afresh: bool) -> History:
        request, plain = self.request, default_run(self.request.name)
        if request.run:
            return self._unused(request.run)

        def is_unplaced(history: History) -> bool:
            """Where only one of the two says where it lies, they may be one file."""
            return self._may_write(history) and not (request.origin and history.origin)

        def fits(history: History) -> bool:
            # A loop that runs keeps a run to itself, even if it began with a copy of another's log.
            return is_unplaced(history) or (self._may_write(history) and not request.follow)

        def is_namesake(history: History) -> bool:
            return log.continues(history) and bool(log.summary()["rows"]) and fits(history)

        def may_be_it(history: History) -> bool:
            return is_unplaced(history) and (log.resembles(history) or _is_other_format(log, history))

        # Nearly every loop calls its log results.tsv, so it takes a row in common to know its run.
        *taken, unused = self.runs.namesakes(plain)
        found = next(chain(filter(is_namesake, [] if afresh else taken), filter(may_be_it, taken)), unused)
        if not found.is_empty and is_unplaced(found):
            return found
        for history in filter(fits, self.runs.in_use()) if found.is_empty else [found]:
            if history is found or (log.resembles(history) and (request.replace or log.continues(history))):
                self.remarks.append(
                    f"this is the log of run {history.run}: rows that are already there do not count twice"
                )
                return history
        if request.replace and found.run != plain:
            if not self._may_write(self.runs.named(plain)):
                raise Forbidden(f"run: {plain} is another machine's run")
            raise Conflict(
                f"run: no run holds rows of this log: pass --run with the one to replace, such as {plain}"
            )
        if (host := request.machine.get("host")) and request.follow:
            found = self._unused(night_run(request.name, host, timezone.localdate()))
        if afresh:
            self.remarks.append(f"the log has started afresh, so it is a new run, {found.run}")
        elif found.run != plain and not request.follow:
            self.remarks.append(f"run {plain} holds another log, so this one is run {found.run}")
        return found

    def _unused(self, name: str) -> History:
        return self.runs.namesakes(name if self.runs.named(name).is_empty else name[:58])[-1]

    def _without_repeats(self, placement: Placement) -> Placement:
        """A new run leaves out the tries that the folder holds already."""
        log = placement.reading.log
        for other in filter(log.resembles, self.runs.in_use()):
            if isinstance(log, Results):
                held = log.pairing(other)
                same = held.copied()
                is_copy = bool(same) and len(held.numbers) == len(log.rows) and log.continues(other)
            else:
                same, is_copy = set(), not log.unrecorded(other)
            if is_copy and not self.request.follow:
                self.remarks = [
                    f"this log is already there, as run {other.run}, so nothing is added: "
                    "to change how it is read, import it into that run with --replace"
                ]
                return Placement(self._read(other), other, is_copy=True)
            if isinstance(log, Results):
                same = {index for index in same if log.rows[index].status != BASELINE} - placement.shared
                placement.shared |= same
            if same:
                self.remarks.append(
                    f"{len(same):,} of its rows are already there, in run {other.run}, and are left out"
                )
        return placement

    def _check(self, placement: Placement) -> None:
        request, log, history = self.request, placement.reading.log, placement.history
        if request.replace or _is_other_format(log, history):
            return
        objection = log.objection(history)
        is_mended = isinstance(log, Results) and request.follow and not history.ideas
        if objection and not is_mended:
            raise Conflict(objection)
        if isinstance(log, Results) and (measures := _other_measure(log, history)):
            asked = {
                name: choice
                for name, choice in request.choices.made().items()
                if name in ("metric", "direction")
            }
            is_same_metric = measures[0].rpartition(" (")[0] == measures[1].rpartition(" (")[0]
            placement.is_revised = (
                is_same_metric and len(log.rows) > len(history.rows) and not history.is_outdated
            )
            may_change = request.follow or log.sheet.editable or placement.is_revised
            if not may_change or not asked.items() <= history.choices.items():
                raise Conflict(
                    f"run {history.run} was imported with {measures[0]}, not {measures[1]}: {WAYS_OUT}"
                )
            self.remarks.append(f"the log now reads as {measures[1]}, not {measures[0]}")


def _other_measure(log: Log, history: History) -> tuple[str, str] | None:
    """The run's metric and direction and the log's, if they differ."""
    if isinstance(log, ListOfIdeas):
        return None
    for index, number in log.pairing(history).numbers.items():
        held, mark = history.rows[number], log.marks[index]
        if not held.pending and held.measure.lower() != mark.measure.lower():
            return held.measure, mark.measure
    return None


def _measure_of(history: History) -> Choices:
    """The choices that give the run's last metric and direction."""
    name, _, better = history.rows[max(history.rows)].measure.rpartition(" (")
    return Choices(name or NONE, directions.spelled(better))


def _is_other_format(log: Log, history: History) -> bool:
    """An earlier version read a journal as a list of ideas, or all its tables as one."""
    is_journal = isinstance(log, Results) and bool(log.sheet.roles)
    return is_journal and (history.is_outdated or bool(history.ideas))
