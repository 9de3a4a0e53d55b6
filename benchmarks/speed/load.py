"""Many rigs at once against one `thermite serve`, with searches alongside. Each caller is a thread."""

import itertools
import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import NamedTuple

from benchmarks.speed import questions
from benchmarks.speed.corpus import Corpus, Writer
from benchmarks.speed.figures import Figure, Wrong, p95, timed
from benchmarks.speed.lab import Lab, Store, new_name
from benchmarks.speed.programs import Control, Reporter
from kb.protocol.errors import Refusal

POLL_SECONDS = 5  # a supervisor's default
SYNC_SECONDS = 60  # three times as often as a supervisor's default
SEARCH_SECONDS = 0.5
SEARCHERS = 2
REPORT_ITEMS = 20
RUN = "load-1"


class Caller(NamedTuple):
    work: str
    call: Callable[[], object]
    every: float  # seconds from the start of one call to the next


class BusyRig(Reporter):
    def __init__(self, control: Control, corpus: Corpus, *, name: str, campaign: str) -> None:
        super().__init__(control, name)
        self.reported = 0
        self._writer = Writer(corpus, RUN, first=int(name.rpartition("-")[2]))
        self._after = 0
        control.assign(rig=name, run=RUN, campaign=campaign)
        for command in self._pending():
            self.client.post(
                f"/v1/rigs/{name}/commands/{command['envelope']['id']}/ack", {"status": "delivered"}
            )
        self.report([self._writer.run_created(campaign)])

    def poll(self) -> None:
        self._pending()
        self.report()

    def report_items(self) -> None:
        self.report(self._writer.items(REPORT_ITEMS))
        self.reported += REPORT_ITEMS

    def sync(self) -> None:
        self._after = self.client.get(f"/v1/rigs/{self.name}/kb", run=RUN, after=self._after)["next"]

    def _pending(self) -> list[dict[str, dict[str, str]]]:
        return self.client.get(f"/v1/rigs/{self.name}/commands/pending")["commands"]


def load(lab: Lab) -> Iterator[Figure]:
    for store in lab.stores():
        with lab.serve(store) as control, ExitStack() as stack:
            name, reporting = f"load-{new_name()}", max(lab.rigs // 10, 1)
            rigs = [
                stack.enter_context(
                    closing(
                        BusyRig(control, lab.corpus, name=f"{name}-{n}", campaign=f"{name}-{n % reporting}")
                    )
                )
                for n in range(reporting + lab.rigs)
            ]
            reporters, pollers = rigs[:reporting], rigs[reporting:]
            search = _searcher(control, lab.corpus)
            others = [
                *(Caller("poll", rig.poll, POLL_SECONDS) for rig in pollers),
                *(Caller("sync", rig.sync, SYNC_SECONDS) for rig in pollers),
                *[Caller("search", search, SEARCH_SECONDS)] * SEARCHERS,
            ]
            before = control.items()
            for pace, every in [("paced", POLL_SECONDS), ("flat out", 0)]:
                callers = others + [Caller("report", rig.report_items, every) for rig in reporters]
                yield from _run(callers, store, pace=pace, seconds=lab.seconds)
            if control.items() - before != sum(rig.reported for rig in reporters):
                raise Wrong("control does not hold exactly the items that it acknowledged")


def _searcher(control: Control, corpus: Corpus) -> Callable[[], object]:
    asked = [
        question.params | {"mode": mode}
        for question in questions.with_and_without_filters(corpus)
        for mode in ("words", "ranked")
    ]
    for params in asked:  # a server that has been up for a while has its index in memory
        control.owner.get("/v1/kb/search", **params)
    random.Random(corpus.seed).shuffle(asked)
    endless = itertools.cycle(asked)
    return lambda: control.owner.get("/v1/kb/search", **next(endless))


def _run(callers: list[Caller], store: Store, *, pace: str, seconds: float) -> Iterator[Figure]:
    times: defaultdict[str, list[float]] = defaultdict(list)
    errors: defaultdict[str, list[str]] = defaultdict(list)
    chance, start = random.Random(0), time.monotonic()

    def keep_calling(caller: Caller, due: float) -> None:
        while due < start + seconds:
            time.sleep(max(due - time.monotonic(), 0))
            try:
                times[caller.work].append(timed(caller.call))
            except Refusal as refusal:
                errors[caller.work].append(refusal.message)
            due = max(due + caller.every, time.monotonic())

    with ThreadPoolExecutor(len(callers)) as threads:
        list(
            threads.map(
                keep_calling, callers, [start + chance.uniform(0, caller.every) for caller in callers]
            )
        )
    elapsed = max(time.monotonic() - start, seconds)
    for work, taken in sorted(times.items()):
        items = f" ({len(taken) * REPORT_ITEMS / elapsed:,.0f} items/s)" if work == "report" else ""
        note = f"{len(taken) / elapsed:.1f} a second{items}; {len(errors[work])} errors"
        yield Figure(f"{pace}: {work}, p95", *store, "ms", 1000 * p95(taken or [float("inf")]), note=note)
    if failures := Counter(itertools.chain(*errors.values())):
        raise Wrong(f"requests failed under load: {dict(failures)}")
