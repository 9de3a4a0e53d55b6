"""The harness: one ledger, one copy of past research, and a research folder for each of its runs."""

import logging
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from kb.protocol.caching import cached_property
from kb.protocol.errors import Conflict
from kb.protocol.text import storable
from kb.protocol.wire import checked
from thermite.loop.machine import this_machine
from thermite.rig import shift_locks
from thermite.rig.enrolment import Identity
from thermite.rig.feed import FeedPart, split_by_known_kind, well_formed
from thermite.rig.harness import running, shifts, trials
from thermite.rig.harness.commands import apply_command
from thermite.rig.harness.ledger import Json, Ledger
from thermite.rig.harness.old_copies import take_in_old_copies
from thermite.rig.harness.own_items import own_items
from thermite.rig.harness.past_copy import PastCopy
from thermite.rig.harness.past_view import View
from thermite.rig.harness.read_only import remove
from thermite.rig.harness.research_folder import INDEX, ResearchFolder
from thermite.rig.harness.runs import all_runs, get_run
from thermite.rig.harness.servers import Servers
from thermite.rig.log import log, log_unknown_kind
from thermite.rig.settings import Settings

# How long a new run's first brief waits for word from the supervisor before it goes without past research.
FIRST_SYNC_SECONDS = 20
# Indexing waits this long after the last item arrived, so that it does not slow a sync of many pages.
_QUIET_SECONDS = 2
_SHARED = "_shared"  # no run can have this name


class Harness:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.rig = Identity.of(settings).rig
        self.ledger = Ledger(settings.state / "ledger.sqlite3", screen_secrets=settings.screen_secrets)
        self.servers = Servers(settings.state / "mcp-servers.json")
        self._folders: dict[str, ResearchFolder] = {}
        self.upkeep = threading.Lock()  # keeps a reset from moving folders that are being repaired
        self._first_sync_deadlines: dict[str, float] = {}
        self._unknown_kinds: set[str] = set()
        self.last_arrival = 0.0
        self.copy = PastCopy(settings.state / "knowledge" / _SHARED)
        open_runs = {run.name for run in all_runs(self.ledger) if run.status != "closed"}
        take_in_old_copies(settings, self.copy, open_runs=open_runs)

    def folder(self, name: str) -> ResearchFolder:
        run = get_run(self.ledger, name)
        if name not in self._folders:
            with self.copy.lock:
                folder = ResearchFolder(self.settings, self.ledger, self.copy, rig=self.rig, run=run)
                self._folders.setdefault(name, folder)
        return self._folders[name]

    @contextmanager
    def reading(self, run: str, *, indexed: bool = True) -> Iterator[View]:
        """The run's past research and its own tries, as they are now. It holds no lock."""
        knowledge = self.folder(run).knowledge
        with self.copy.lock:
            through = self.ledger.head.position.latest
            if changed := own_items(self.ledger, rig=self.rig, run=run, after=self.copy.own_through(run)):
                knowledge.receive_own(changed, through=through)
        with self.copy.view(run, indexed=indexed) as view:
            yield view

    def write(self, run: str, change: Callable[[], Json], *, key: str | None) -> Json:
        """Commit `change` to the ledger, once for each `key`, and show it in the run's folder."""
        folder = self.folder(run)
        answer = self.ledger.once(key, change)
        try:
            folder.refresh()
        except OSError as error:  # the record is safe, so its writer must not hear that it failed
            log("research folder not written", level=logging.ERROR, run=run, error=str(error))
        return answer

    @cached_property
    def _machine(self) -> dict[str, str]:
        return this_machine()

    def apply(self, command: Json) -> Json:
        identity = Identity.of(self.settings)  # joining again may pin a new key while the harness runs
        machine = self._machine
        with self.ledger.transaction():
            before = {run.name for run in all_runs(self.ledger)}
            result = apply_command(
                self.ledger, self.settings, identity=identity, command=command, machine=machine
            )
            for run in {run.name for run in all_runs(self.ledger)} - before:
                self._first_sync_deadlines[run] = time.monotonic() + FIRST_SYNC_SECONDS
        with suppress(OSError, sqlite3.Error):  # the command is applied; upkeep tries again and logs it
            self._free_closed_runs()
        return result

    def _free_closed_runs(self) -> None:
        for run in self.copy.runs():
            if get_run(self.ledger, run).status == "closed":
                self.folder(run).knowledge.release()
                self.folder(run).refresh()
        self.copy.scrub()

    def awaits_first_sync(self, run: str) -> bool:
        """Whether the run is new and its first sync is still to come."""
        return self._first_sync_deadlines.get(run, 0) > time.monotonic()

    def note_first_sync(self, run: str) -> None:
        self._first_sync_deadlines.pop(run, None)
        self.folder(run).repair()

    def receive(self, run: str, part: FeedPart) -> Json:
        """Take in one part of a page of past research."""
        if (status := get_run(self.ledger, run).status) != "running":
            raise Conflict(f"run {run} is {status}", code="not_running")
        folder = self.folder(run)
        known, unknown = split_by_known_kind(part.items)
        for kind in unknown.keys() - self._unknown_kinds:
            self._unknown_kinds.add(kind)
            log_unknown_kind(kind, unknown[kind])
        items = well_formed(known, folders=part.folders)
        folder.knowledge.receive(items, folders=part.folders, aliases=part.aliases, guides=part.guides)
        self.copy.scrub()
        if items:
            self.last_arrival = time.monotonic()
        folder.refresh()
        if run in self._first_sync_deadlines:
            self._first_sync_deadlines[run] = time.monotonic() + FIRST_SYNC_SECONDS
        return {"items": len(known), "left_out": unknown.total()}

    def end_shift(self, shift: str, ending: shifts.Ending) -> Json:
        """End the token, and the trial if it is one's. Asked again, it gives the same answer."""

        def end() -> Json:
            writer = shifts.close_shift(self.ledger, shift)
            if writer is None or writer.trial is None:
                return {}
            return shifts.end_trial(self.ledger, writer, ending, folder=self.settings.research(writer.run))

        return self.ledger.once(f"end {shift}", end)

    def end_abandoned_shifts(self) -> None:
        for shift in shifts.open_shifts(self.ledger):
            lock_file = self.settings.shift_locks / shift
            if (ending := shift_locks.ending_of(lock_file)) is not None:
                self.end_shift(shift, checked(shifts.Ending, storable(ending)))
                lock_file.unlink(missing_ok=True)
                shutil.rmtree(self.settings.handovers / shift, ignore_errors=True)

    def tidy(self) -> bool:
        """One round of background work. True when more is waiting."""
        self.end_abandoned_shifts()
        with self.upkeep:
            self._free_closed_runs()
            for run in all_runs(self.ledger):
                if run.status != "closed" or trials.under_way(self.ledger, run.name):
                    running.announce(self.ledger, run.name)
                    self.folder(run.name).repair()
            return self.is_quiet and self.copy.index_some()

    @property
    def is_quiet(self) -> bool:
        return time.monotonic() - self.last_arrival > _QUIET_SECONDS

    def reset(self) -> Json:
        """Start a new, empty ledger. The old one and the runs' folders are moved aside, not deleted."""
        old = self.ledger.id
        retired = self.settings.state / "retired"
        retired.mkdir(exist_ok=True)
        with self.upkeep:
            self.ledger.start_anew(archive=retired / f"{old}.sqlite3")
            with self.copy.lock:
                self._folders.clear()
                self.copy.close()
                remove(self.copy.folder.parent)
                self.copy = PastCopy(self.copy.folder)
        if (research := self.settings.scratch / "research").exists():
            for folder in research.iterdir():
                # Both show past research, and a revoked grant would not reach them under retired/.
                remove(folder / "knowledge")
                remove(folder / INDEX)
            (self.settings.scratch / "retired").mkdir(exist_ok=True)
            shutil.move(research, self.settings.scratch / "retired" / old)
        return {"ledger_id": self.ledger.id, "retired": str(retired / f"{old}.sqlite3")}

    def close(self) -> None:
        self.copy.close()
        self.ledger.close()
