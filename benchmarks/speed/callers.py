"""Rigs that only speak the protocol, and threads that call control at a pace."""

import itertools
import math
import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any, NamedTuple

from benchmarks.speed import questions
from benchmarks.speed.corpus import Corpus, Writer
from benchmarks.speed.figures import Wrong, in_parallel, timed
from benchmarks.speed.lab import new_name
from benchmarks.speed.programs import Control, Reporter
from kb.protocol.errors import Refusal
from kb.protocol.waiting import MAX_WAIT_SECONDS
from thermite.rig.supervisor.loop import SERVERS_SECONDS
from thermite.rig.supervisor.waiting import GATHER_SECONDS

POLL_SECONDS, SYNC_SECONDS = 5, 180  # a supervisor's defaults
REPORT_ITEMS = 20
RUN = "load-1"


class Caller(NamedTuple):
    work: str
    call: Callable[[], object]
    every: float  # seconds from the start of one call to the next


class PlayedRig(Reporter):
    """Has one running run, and makes the requests that a supervisor would."""

    def __init__(self, control: Control, corpus: Corpus, *, number: int, campaign: str) -> None:
        super().__init__(control, f"load-{new_name()}-{number}")
        self.campaign = campaign
        self.reported = self.received = 0
        self.writer = Writer(corpus, RUN, first=number)
        self._route = f"/v1/rigs/{self.name}"
        self._after, self._seen = 0, None
        self._syncing = threading.Lock()
        command = control.assign(rig=self.name, run=RUN, campaign=campaign)
        self.client.post(f"{self._route}/commands/{command}/ack", {"status": "delivered"})
        self.report([self.writer.run_created(campaign)])

    def polling(self) -> list[Caller]:
        """What an idle rig does while it cannot wait."""
        return [
            Caller("poll", self._poll, POLL_SECONDS),
            Caller("servers", lambda: self.client.get(f"{self._route}/mcp-servers"), SERVERS_SECONDS),
            Caller("sync", self.sync, SYNC_SECONDS),
        ]

    def report_items(self) -> None:
        self.report(self.writer.items(REPORT_ITEMS))
        self.reported += REPORT_ITEMS

    def sync(self) -> None:
        with self._syncing:
            page: dict[str, Any] = {"more": True}
            while page["more"]:
                page = self.client.get(f"{self._route}/kb", run=RUN, after=self._after)
                self._after = page["next"]
                self.received += sum(item["kind"] != "run" for item in page["items"])

    def wait(self, seconds: int = MAX_WAIT_SECONDS) -> None:
        """One wait, and the requests that its news calls for. The first wait stands for a rig's start."""
        starting = self._seen is None
        params = {"seconds": seconds} if starting else {"seconds": seconds, "seen": self._seen}
        news = self.client.request("GET", f"{self._route}/wait", params=params, timeout=2 * MAX_WAIT_SECONDS)
        self._seen = news["next"]
        if news["changed"] and not starting:
            self._poll()
            self.client.get(f"{self._route}/mcp-servers")
            self.client.get(f"{self._route}/corrections")
        if news["changed"] or news["runs"]:
            self.sync()

    def _poll(self) -> None:
        self.client.get(f"{self._route}/commands/pending")
        self.report()


def played_rigs(
    controls: Sequence[Control], corpus: Corpus, campaigns: Sequence[str], stack: ExitStack
) -> list[PlayedRig]:
    """A rig for each of `campaigns`, which may repeat. They take the web processes in turn."""

    def play(number: int) -> PlayedRig:
        control = controls[number % len(controls)]
        return PlayedRig(control, corpus, number=number, campaign=campaigns[number])

    return [stack.enter_context(closing(rig)) for rig in in_parallel(play, range(len(campaigns)))]


@contextmanager
def waiting(rigs: Sequence[PlayedRig]) -> Iterator[None]:
    """Each rig waits on a thread of its own. The threads end when control stops."""
    failures: list[str] = []
    over = threading.Event()

    def keep_waiting(rig: PlayedRig, first_seconds: int) -> None:
        try:
            rig.wait(first_seconds)
            while not over.wait(GATHER_SECONDS):
                rig.wait()
        except Exception as error:
            failures.append(str(error))

    # The first waits end evenly spread, as those of a fleet that has been up for long do.
    for number, rig in enumerate(rigs, 1):
        seconds = math.ceil(MAX_WAIT_SECONDS * number / len(rigs))
        threading.Thread(target=keep_waiting, args=(rig, seconds), daemon=True).start()
        time.sleep(0.003)
    try:
        yield
    finally:
        over.set()
    if failures:
        raise Wrong(f"waits failed: {dict(Counter(failures))}")


def searcher(controls: Sequence[Control], corpus: Corpus) -> tuple[Callable[[], object], int]:
    """A call that asks the next question of the next web process, and the number of questions."""
    asked = [
        question.params | {"mode": mode}
        for question in questions.with_and_without_filters(corpus)
        for mode in ("words", "ranked")
    ]
    for control, params in itertools.product(controls, asked):  # brings the index into memory
        control.owner.get("/v1/kb/search", **params)
    random.Random(corpus.seed).shuffle(asked)
    endless = zip(itertools.cycle(controls), itertools.cycle(asked))

    def search() -> object:
        control, params = next(endless)
        return control.owner.get("/v1/kb/search", **params)

    return search, len(asked)


def keep_calling(callers: Sequence[Caller], *, seconds: float) -> dict[str, list[float]]:
    """The seconds that each call of each work took. Callers of one work start evenly spread."""
    times: defaultdict[str, list[float]] = defaultdict(list)
    failures: list[str] = []
    counts, started = Counter(caller.work for caller in callers), Counter[str]()
    start, planned = time.monotonic() + 0.2, []
    for caller in callers:
        if (delay := caller.every * (started[caller.work] + 0.5) / counts[caller.work]) < seconds:
            planned.append((caller, start + delay))
        started[caller.work] += 1

    def call(plan: tuple[Caller, float]) -> None:
        caller, due = plan
        while due < start + seconds:
            time.sleep(max(due - time.monotonic(), 0))
            try:
                times[caller.work].append(timed(caller.call))
            except Refusal as refusal:
                failures.append(refusal.message)
            due = max(due + caller.every, time.monotonic())

    in_parallel(call, planned, threads=max(len(planned), 1))
    time.sleep(max(start + seconds - time.monotonic(), 0))
    if failures:
        raise Wrong(f"requests failed under load: {dict(Counter(failures))}")
    return times
