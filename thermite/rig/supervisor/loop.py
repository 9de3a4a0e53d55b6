"""The supervisor's schedule. Polls, syncs and exports each have a thread, so none holds up another.

While it waits for control's news, work is done when there is news or a new event. Otherwise it is done at the
intervals of the settings.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any

from kb.protocol.errors import Refusal
from thermite.rig.harness_client import NOT_RUNNING
from thermite.rig.log import FailureLog
from thermite.rig.supervisor.commands import deliver_commands, fetch_servers
from thermite.rig.supervisor.corrections import follow_corrections
from thermite.rig.supervisor.links import Links
from thermite.rig.supervisor.reporting import report
from thermite.rig.supervisor.results import ResultsRepository
from thermite.rig.supervisor.syncing import Syncer
from thermite.rig.supervisor.waiting import Backoff, FetchedNews, NewsWaiter, wait_for_events

SERVERS_SECONDS = 60
CORRECTIONS_SECONDS = 180  # while the rig polls, if syncing is off or less frequent
PUSH_RETRY_SECONDS = 60

RunStart = tuple[str, int]  # a run, and the event that last set it running


def _running_runs(links: Links) -> list[RunStart]:
    runs = links.harness.get("/v1/runs")["runs"]
    return [(run["run"], run["status_event"]) for run in runs if run["status"] == "running"]


def _is_outage(error: Exception) -> bool:
    """Whether control is away, and not the harness."""
    return isinstance(error, Refusal) and error.status == 503 and error.message != NOT_RUNNING


def _was_set(signal: threading.Event) -> bool:
    """Whether it was set. It is cleared before the work that it asks for, so no later call is missed."""
    if was_set := signal.is_set():
        signal.clear()
    return was_set


def one_round(links: Links) -> dict[str, Any]:
    """Commands, a report, corrections and a sync of every running run. A failed sync stops no other."""
    syncer = Syncer(links)
    commands = deliver_commands(links)
    reported = report(links)
    if reported.resent:
        syncer.forget_waits()
    fetch_servers(links)
    follow_corrections(links)
    events = reported.events + report(links, even_if_empty=False).events  # a redaction is an event too
    runs: list[dict[str, Any]] = []
    for run, _ in _running_runs(links):
        try:
            runs.append({"run": run, "items": syncer.sync(run)})
        except Refusal as refusal:
            runs.append({"run": run, "items": None, "error": refusal.message})
        links.harness.post(f"/v1/runs/{run}/settled")
    return {"commands": commands, "events": events, "runs": runs}


class Supervisor:
    def __init__(self, links: Links) -> None:
        self._links = links
        self._settings = links.settings
        self._syncer = Syncer(links)
        self._results = ResultsRepository(links)
        self._waiter = NewsWaiter(links, self._take_news)
        self._backoff = Backoff(self._settings.poll_seconds)
        # What one thread asks of another.
        self._poll_now, self._sync_now = threading.Event(), threading.Event()
        self._control_changed, self._sync_everything = threading.Event(), threading.Event()
        self._restored = threading.Event()
        self._runs_with_news: SimpleQueue[str] = SimpleQueue()

        self._poll_errors: list[Exception] = []
        self._running: list[RunStart] = []
        self._sync_due: dict[RunStart, float] = {}
        self._servers_due = self._corrections_due = 0.0
        self._export_due = time.monotonic() + self._settings.export_seconds
        works = ("commands", "report", "MCP servers", "corrections", "past research sync")
        self._failures = {work: FailureLog(f"{work} error") for work in (*works, "export", "export push")}

    def start(self, stop: threading.Event) -> None:
        """Work in the background until `stop`. Work that is cut off there is done again at the next start."""
        settings = self._settings
        for failures in self._failures.values():
            failures.quiet_after(stop)

        def repeat(work: Callable[[], None], pause: Callable[[], object]) -> None:
            while not stop.is_set():
                work()
                pause()

        threads: list[Callable[[], None]] = [
            lambda: self._waiter.run(stop),
            lambda: wait_for_events(self._links, self._poll_now.set, stop),
            lambda: repeat(self.poll, self._pause_after_poll),
            lambda: repeat(self.sync_due_runs, lambda: self._sync_now.wait(settings.sync_seconds or None)),
        ]
        if export_pause := min(settings.export_seconds, PUSH_RETRY_SECONDS):
            threads.append(lambda: repeat(self.export, lambda: stop.wait(export_pause)))
        for thread in threads:
            threading.Thread(target=thread, daemon=True).start()

    def _take_news(self, news: FetchedNews) -> None:
        if news.changed:
            self._control_changed.set()
            self._poll_now.set()
        for run in news.runs:
            self._runs_with_news.put(run)
            self._sync_now.set()

    def poll(self) -> None:
        """Fetch commands and report. While the rig waits, control is called only when there is a reason."""
        self._poll_now.clear()
        changed, waiting = _was_set(self._control_changed), self._waiter.is_waiting
        ask_control = changed or not waiting or bool(self._poll_errors)
        self._poll_errors = []
        if ask_control:
            with self._surviving("commands"):
                deliver_commands(self._links)
        running = self._running
        with self._surviving("report"):
            # Listed before the report, so that control has heard of each run by the time it is synced.
            running = _running_runs(self._links)
            if report(self._links, even_if_empty=ask_control).resent:
                self._restored.set()
        if changed or running != self._running:
            self._servers_due = 0
        if running and (not self._servers_due or (not waiting and time.monotonic() >= self._servers_due)):
            with self._surviving("MCP servers"):
                self._servers_due = 0
                fetch_servers(self._links)
                self._servers_due = time.monotonic() + SERVERS_SECONDS
        self._running = running
        if changed:
            self._sync_everything.set()
        self._sync_now.set()

    @contextmanager
    def _surviving(self, work: str) -> Iterator[None]:
        with self._failures[work].surviving():
            try:
                yield
            except Exception as error:
                self._poll_errors.append(error)
                raise

    def _pause_after_poll(self) -> None:
        if any(map(_is_outage, self._poll_errors)):
            self._control_changed.wait(self._backoff.pause())  # new events do not cut this pause short
        else:
            self._backoff.reset()
            self._poll_now.wait(self._settings.poll_seconds)

    def sync_due_runs(self) -> None:
        self._sync_now.clear()
        if _was_set(self._restored):
            self._sync_due.clear()
            with self._failures["past research sync"].surviving():
                self._syncer.forget_waits()
        everything = _was_set(self._sync_everything)
        with_news = {self._runs_with_news.get() for _ in range(self._runs_with_news.qsize())}
        self._follow_corrections(changed=everything)
        running = self._running
        for run, _ in self._sync_due.keys() - running:
            self._failures["past research sync"].ended(run=run)
        self._sync_due = {start: self._sync_due.get(start, 0) for start in running}
        # A run that has just started or resumed is due at 0, and so goes first.
        for start, due in sorted(self._sync_due.items(), key=lambda entry: entry[1]):
            run = start[0]
            if everything or run in with_news or due <= time.monotonic():
                self._sync_due[start] = self._sync(run)
                if not due:
                    with suppress(Refusal):  # if this is lost, the harness stops waiting for it by itself
                        self._links.harness.post(f"/v1/runs/{run}/settled")

    def _follow_corrections(self, *, changed: bool) -> None:
        """Also with syncing off and with no run running: a revoke or a redaction must reach every copy."""
        polling = not self._waiter.is_waiting
        if changed or not self._corrections_due or (polling and time.monotonic() >= self._corrections_due):
            interval = min(self._settings.sync_seconds or math.inf, CORRECTIONS_SECONDS)
            with self._failures["corrections"].surviving():
                self._corrections_due = 0  # after a failure, at the next poll
                follow_corrections(self._links)
                self._corrections_due = time.monotonic() + interval

    def _sync(self, run: str) -> float:
        """Sync the run, unless syncing is off, and say when it is next due."""
        interval, failures = self._settings.sync_seconds, self._failures["past research sync"]
        if not interval:
            return math.inf
        try:
            self._syncer.sync(run)
        except Exception as error:
            failures.failed(error, run=run)
            if isinstance(error, Refusal) and error.status == 503:  # control or the harness is restarting
                interval = min(interval, self._settings.poll_seconds)
        else:
            failures.ended(run=run)
        return time.monotonic() + interval

    def export(self) -> None:
        if time.monotonic() >= self._export_due:
            with self._failures["export"].surviving():
                self._results.export()
                self._export_due = time.monotonic() + self._settings.export_seconds
        with self._failures["export push"].surviving():
            self._results.push()
