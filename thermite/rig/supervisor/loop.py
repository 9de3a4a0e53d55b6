"""The supervisor's schedule. Polls, syncs and exports each have a thread, so none holds up another."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from kb.protocol.errors import Refusal
from thermite.client import Unreachable
from thermite.rig.log import Trouble
from thermite.rig.supervisor.commands import deliver_commands, fetch_servers
from thermite.rig.supervisor.links import Links
from thermite.rig.supervisor.reporting import report
from thermite.rig.supervisor.results import Results
from thermite.rig.supervisor.syncing import Syncer

SERVERS_SECONDS = 60
PUSH_RETRY_SECONDS = 60

Spell = tuple[str, int]  # a run, and the event that last set it running


def _running(links: Links) -> list[Spell]:
    runs = links.harness.get("/v1/runs")["runs"]
    return [(run["run"], run["status_event"]) for run in runs if run["status"] == "running"]


def one_round(links: Links) -> dict[str, Any]:
    """Commands, a report and a sync of every running run, now. A run whose sync fails stops no other."""
    syncer = Syncer(links)
    commands = deliver_commands(links)
    reported = report(links)
    if reported.resent:
        syncer.forget_waits()
    fetch_servers(links)
    runs: list[dict[str, Any]] = []
    for run, _ in _running(links):
        try:
            runs.append({"run": run, "items": syncer.sync(run)})
        except Refusal as refusal:
            runs.append({"run": run, "items": None, "error": refusal.message})
        links.harness.post(f"/v1/runs/{run}/settled")
    return {"commands": commands, "events": reported.events, "runs": runs}


class Supervisor:
    def __init__(self, links: Links) -> None:
        self._links = links
        self._settings = links.settings
        self._syncer = Syncer(links)
        self._results = Results(links)
        self._polled = threading.Event()
        self._restored = threading.Event()
        self._spells: list[Spell] = []
        self._sync_due: dict[Spell, float] = {}
        self._servers_due = 0.0
        self._export_due = time.monotonic() + self._settings.export_seconds
        self._troubles = {
            work: Trouble(f"{work} error")
            for work in ("commands", "report", "MCP servers", "past research sync", "export", "export push")
        }

    def start(self, stop: threading.Event) -> None:
        """Work in the background until `stop`. Work that is cut off there is done again at the next start."""
        settings = self._settings

        def repeat(work: Callable[[], None], pause: Callable[[], object]) -> None:
            while not stop.is_set():
                work()
                pause()

        rounds = [
            (self.poll, lambda: stop.wait(settings.poll_seconds)),
            (self.sync_due_runs, lambda: self._polled.wait(settings.sync_seconds or None)),
        ]
        if settings.export_seconds:
            rounds.append((self.export, lambda: stop.wait(min(settings.export_seconds, PUSH_RETRY_SECONDS))))
        for work_and_pause in rounds:
            threading.Thread(target=repeat, args=work_and_pause, daemon=True).start()

    def poll(self) -> None:
        with self._troubles["commands"].surviving():
            deliver_commands(self._links)
        spells = self._spells
        with self._troubles["report"].surviving():
            # Listed before the report, so that control has heard of each run by the time it is synced.
            spells = _running(self._links)
            if report(self._links).resent:
                self._restored.set()
        if spells and (spells != self._spells or time.monotonic() >= self._servers_due):
            with self._troubles["MCP servers"].surviving():
                self._servers_due = 0
                fetch_servers(self._links)
                self._servers_due = time.monotonic() + SERVERS_SECONDS
        self._spells = spells
        self._polled.set()

    def sync_due_runs(self) -> None:
        self._polled.clear()
        if self._restored.is_set():
            self._restored.clear()
            self._sync_due.clear()
            with self._troubles["past research sync"].surviving():
                self._syncer.forget_waits()
        for run, _ in self._sync_due.keys() - self._spells:
            self._troubles["past research sync"].ended(run=run)
        self._sync_due = {spell: self._sync_due.get(spell, 0) for spell in self._spells}
        # A run that has just started or resumed is due at 0, and so goes first.
        for spell, due in sorted(self._sync_due.items(), key=lambda entry: entry[1]):
            if due <= time.monotonic():
                self._sync_due[spell] = time.monotonic() + self._sync(spell[0])
                if not due:
                    with suppress(Refusal):  # unheard, the harness stops waiting by itself
                        self._links.harness.post(f"/v1/runs/{spell[0]}/settled")

    def _sync(self, run: str) -> float:
        """Sync the run, and say how many seconds to leave it."""
        interval, trouble = self._settings.sync_seconds, self._troubles["past research sync"]
        if not interval:
            return math.inf
        try:
            self._syncer.sync(run)
        except Exception as error:
            trouble.failed(error, run=run)
            return min(interval, self._settings.poll_seconds) if isinstance(error, Unreachable) else interval
        trouble.ended(run=run)
        return interval

    def export(self) -> None:
        if time.monotonic() >= self._export_due:
            with self._troubles["export"].surviving():
                self._results.export()
                self._export_due = time.monotonic() + self._settings.export_seconds
        with self._troubles["export push"].surviving():
            self._results.push()
