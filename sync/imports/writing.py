"""Appends to a run what it lacks of a log."""

from dataclasses import dataclass, field
from typing import Any

from kb.protocol.batches import batched
from kb.text.verdicts import PENDING
from sync import ledgers
from sync.imports import runs
from sync.imports.commits import RowFinder, fits
from sync.imports.contents import Entries, Log, Results, record_remarks
from sync.imports.events import Recorder
from sync.imports.history import RECEIPT, RECEIPT_VERSION, History
from sync.imports.request import ImportRequest, TryFacts


class OvertakenError(Exception):
    """Another import wrote to the run since its history was read."""


@dataclass
class Appended:
    added: int = 0
    updated: int = 0
    diffs: int = 0
    revived: list[int] = field(default_factory=list)  # dropped rows that the log has again
    secrets: set[str] = field(default_factory=set)


class RunWriter:
    """Each batch is one transaction that ends in its receipt, so an import that is cut short can go on."""

    def __init__(
        self, request: ImportRequest, log: Log, history: History, written: Appended, content: bytes
    ) -> None:
        """`content` is what `log` was read from."""
        self.request, self.log, self.history, self.written = request, log, history, written
        self.finder = RowFinder(log.rows if isinstance(log, Results) else [], content)
        self.found = self.finder.find(list(reversed(request.facts)))
        self.facts: dict[int, TryFacts] = {}
        for key, row in self.found.items():
            given: Any = {name: fact for name, fact in request.facts[key].items() if fact is not None}
            if fits(given, row):
                self.facts[row.number] = self.facts.get(row.number, {}) | given
        self.running: list[dict[str, Any]] = []
        self._crashes = self.finder.runs_after_crashes()

    def begin(self, receipt: dict[str, Any], shared: set[int]) -> None:
        """Starts a new run, and notes what has changed about an old one: its choices, its file, its token."""
        log, history, recorder = self.log, self.history, self._recorder()
        receipt = {name: fact for name, fact in receipt.items() if fact not in (None, getattr(history, name))}
        if history.is_empty:
            recorder.start(
                campaign=history.folder, about=log.about, at=log.started, machine=self.request.machine
            )
            if isinstance(log, Results):  # for alerts, which tell only of the rows that come later
                ended = (row.number for row in log.rows if row.status != PENDING)
                receipt["old_rows"] = max(ended, default=0)
        if shared and isinstance(log, Results):
            rows = [[log.rows[index].number, *log.marks[index]] for index in sorted(shared)]
            receipt |= {"rows": rows, "shared": [row[0] for row in rows]}
        if receipt or recorder.events:
            self._commit(recorder, receipt)

    def add(self, entries: Entries, *, batch: int) -> None:
        history = self.history
        for part in batched(entries, batch):
            recorder, numbers = self._recorder(), [number for _, number in part]
            known = (history.rows, history.ideas, history.dropped)
            if again := [number for number in numbers if any(number in held for held in known)]:
                recorder.held = runs.retained_in(history, again, same_try=self._same_tries(part))
            self._inherit_from_crashes(numbers)
            recorder.facts, recorder.parent_of = self.facts, self.finder.parent_of
            given = {number for number in numbers if self.facts.get(number, {}).get("diff")}
            kept = {number for number, held in recorder.held.items() if held.facts.get("diff")}
            receipt = self.log.record(part, history, recorder)
            revived, gained = history.dropped.intersection(numbers), given - kept
            self._commit(recorder, receipt | {"diffs": sorted(kept | given)})
            self.written.added += len(part)
            self.written.updated += len(again)
            self.written.diffs += len(gained)
            self.written.revived += revived

    def finish(self, *, dropped: list[int]) -> None:
        """Adds the log's notes, the diffs of earlier rows, and what is running now."""
        history, recorder = self.history, self._recorder()
        new_notes = record_remarks(self.log, self.request.name, history, recorder)
        diffs = {number: facts["diff"] for number, facts in self.facts.items() if facts.get("diff")}
        lacking = [
            n for n in diffs if n in history.rows and n not in history.diffs and n not in history.shared
        ]
        for number in lacking:
            recorder.add("attempt_diff", {"diff": diffs[number]}, subject=f"a-{number}")
        before = runs.running_in(history)
        self.running = self.finder.still_running(
            before if self.request.running is None else self.request.running
        )
        if self.running != before:
            recorder.add("work_in_progress", {"running": self.running})
        if recorder.events or dropped or self.request.turn not in (None, history.turn):
            self._commit(recorder, {"notes": new_notes, "diffs": lacking, "dropped": dropped})
        self.written.diffs += len(lacking)

    def diffs_taken(self) -> list[str]:
        return [key for key, row in self.found.items() if row.number in self.history.rows]

    def _inherit_from_crashes(self, numbers: list[int]) -> None:
        """A crash measured nothing, so the next run of its commit is the try, and no rerun."""
        for number in (n for n in numbers if n in self._crashes and not self.facts.get(n, {}).get("diff")):
            crash = self._crashes[number]
            held = runs.retained_in(self.history, [crash], same_try={crash}).get(crash)
            facts: Any = self.facts.get(crash) or (held.facts if held else {})
            if facts.get("diff"):
                self.facts[number] = facts | {"output": self.facts.get(number, {}).get("output")}

    def _same_tries(self, entries: Entries) -> set[int]:
        """The entries that are still the try that the run holds."""
        if not isinstance(self.log, Results):
            return set()
        marks = {n: self.log.marks[i] for i, n in entries if self.log.rows[i].status != PENDING}
        held = {number: self.history.rows[number] for number in marks if number in self.history.rows}
        return {
            n for n, was in held.items() if (was.commit or was.words) in (marks[n].commit, marks[n].words)
        }

    def _recorder(self) -> Recorder:
        return Recorder(run=self.history.run, actor=self.request.actor, fit=self._fit)

    def _fit(self, text: str) -> str:
        text, secrets = ledgers.fit_to_store(text)
        self.written.secrets.update(secrets)
        return text

    def _commit(self, recorder: Recorder, receipt: dict[str, Any]) -> None:
        history = self.history
        # A log's run is looked up by the origin or the loop in its last receipt.
        whose: dict[str, Any] = {"origin": self.request.origin or history.origin}
        if turn := self.request.turn or history.turn:
            whose |= {"loop": f"loop-{turn[0]}", "turn": list(turn)}
        receipt = whose | {name: fact for name, fact in receipt.items() if fact != []}
        recorder.add(RECEIPT, {"version": RECEIPT_VERSION, **receipt})
        with ledgers.own_ledger(history.ledger) as ledger:
            if not runs.is_current(history):
                raise OvertakenError
            self.written.secrets.update(ledgers.append(ledger, recorder.events))
        history.take(receipt)
        history.through = ledger.stored_through
