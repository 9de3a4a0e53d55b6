"""The rows on many rigs at once. On Postgres they share two web processes."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial

from benchmarks.speed.callers import (
    POLL_SECONDS,
    REPORT_ITEMS,
    SYNC_SECONDS,
    Caller,
    PlayedRig,
    keep_calling,
    played_rigs,
    searcher,
    waiting,
)
from benchmarks.speed.corpus import BATCH, Json
from benchmarks.speed.figures import FLEET, Figure, Wrong, in_parallel, p95, timed
from benchmarks.speed.lab import Lab, Setup, new_name
from benchmarks.speed.programs import Control

REPORTERS = 20
RIGS_OF_A_CAMPAIGN = 10
POLLING_SHARE = 5  # a fifth as many rigs poll as wait: one process does not carry a thousand that poll


def small_reports(lab: Lab) -> Iterator[Figure]:
    for setup in lab.smallest():
        with lab.serve_fleet(setup) as controls, ExitStack() as stack:
            name = f"small-{new_name()}"
            campaigns = [f"{name}-{number}" for number in range(REPORTERS + 1)]
            bulk, *rigs = played_rigs(controls, lab.corpus, campaigns, stack)
            before, each = controls[0].items(), REPORT_ITEMS * max(lab.seconds // 4, 1)
            large = small = 0.0
            for _ in range(lab.rounds + 1):  # in turns, with the same number of items
                large += _report([bulk], items=each * REPORTERS, at_a_time=BATCH)
                small += _report(rigs, items=each, at_a_time=REPORT_ITEMS)
            items = (lab.rounds + 1) * each * REPORTERS
            _require_added(controls[-1], before + 2 * items)
            rates = ("a second", items / small, items / large, 0.35)
            work = "items taken in reports of 20, against reports of 500"
            yield Figure(work, setup.database, setup.items, *rates, table=FLEET, higher_is_better=True)


def _report(rigs: Sequence[PlayedRig], *, items: int, at_a_time: int) -> float:
    """The seconds until each rig, flat out, has signed and sent so many items."""
    sizes = [min(at_a_time, items - start) for start in range(0, items, at_a_time)]
    reports: dict[PlayedRig, list[list[Json]]] = {rig: [rig.writer.items(n) for n in sizes] for rig in rigs}

    def send(rig: PlayedRig) -> None:
        for events in reports[rig]:
            rig.report(events)

    return timed(partial(in_parallel, send, rigs, threads=len(rigs)))


def fleet(lab: Lab) -> Iterator[Figure]:
    for setup in lab.smallest():
        # The rigs close last, since their waits end only when control stops.
        with ExitStack() as stack, lab.serve_fleet(setup) as controls:
            name = f"fleet-{new_name()}"
            campaigns = [f"{name}-{number // RIGS_OF_A_CAMPAIGN}" for number in range(lab.rigs)]
            reporters = played_rigs(controls, lab.corpus, campaigns[::RIGS_OF_A_CAMPAIGN][:REPORTERS], stack)
            rigs = played_rigs(controls, lab.corpus, campaigns, stack)
            before, load = controls[0].items(), _Load(lab, setup, controls, rigs, reporters)
            yield from load.waiting()
            _require_added(controls[0], before + sum(rig.reported for rig in reporters))


class _Load:
    def __init__(
        self,
        lab: Lab,
        setup: Setup,
        controls: list[Control],
        rigs: list[PlayedRig],
        reporters: list[PlayedRig],
    ) -> None:
        self._seconds, self._setup, self._controls = lab.seconds, setup, controls
        self._rigs, self._reporters = rigs, reporters
        self._search, self._questions = searcher(controls, lab.corpus)
        self._reports = [Caller("report", rig.report_items, POLL_SECONDS) for rig in reporters]
        self._pollers = max(len(rigs) // POLLING_SHARE, 1)
        self._polls = [caller for rig in rigs[: self._pollers] for caller in rig.polling()]

    def waiting(self) -> Iterator[Figure]:
        rigs, seconds = self._rigs, self._seconds
        in_parallel(PlayedRig.wait, rigs)
        # Every question is asked once in each measurement, however long that is.
        searching = Caller("search", self._search, seconds / self._questions)
        alone = p95(keep_calling([searching], seconds=seconds)["search"])
        polling_cpu = _processor_share(self._controls, self._polls, seconds=seconds) / self._pollers

        # Waiting rigs keep this interval too.
        syncs = [Caller("sync", rig.sync, SYNC_SECONDS) for rig in rigs]
        with waiting(rigs):
            time.sleep(1)
            waiting_cpu = _processor_share(self._controls, syncs, seconds=seconds) / len(rigs)
            costs = ("ms/min", 60_000 * waiting_cpu, 60_000 * polling_cpu, 0.1)
            work = "control's processor time for an idle rig that waits, against one that polls"
            yield Figure(work, self._setup.database, self._setup.items, *costs, table=FLEET)

            times = keep_calling([searching, *self._reports, *syncs], seconds=seconds)
            late = timed(_wait_for_delivery, rigs, self._reporters)
        reports = 1000 * p95(times["report"] or [0])
        note = (
            f"reports take {reports:,.0f} ms at p95, "
            f"and every reader has every item {late:.0f} s after the last report"
        )
        searches = ("ms", 1000 * p95(times["search"]), 1000 * alone, 3, note)
        work = f"search at p95 in a busy fleet of {len(rigs):,} rigs, against an idle control"
        yield Figure(work, self._setup.database, self._setup.items, *searches, table=FLEET)


def _processor_share(controls: Sequence[Control], callers: Sequence[Caller], *, seconds: float) -> float:
    """How much of a core the web processes use meanwhile, their background jobs included."""
    before = sum(control.cpu_seconds() for control in controls)
    elapsed = timed(partial(keep_calling, callers, seconds=seconds))
    return (sum(control.cpu_seconds() for control in controls) - before) / elapsed


def _wait_for_delivery(rigs: Sequence[PlayedRig], reporters: Sequence[PlayedRig]) -> None:
    sent = Counter({rig.campaign: rig.reported for rig in reporters})
    deadline = time.monotonic() + SYNC_SECONDS
    while missing := sum(rig.received != sent[rig.campaign] for rig in rigs):
        if time.monotonic() > deadline:
            raise Wrong(f"{missing} waiting rigs do not have exactly the items of their folders")
        time.sleep(0.1)


def _require_added(control: Control, expected: int) -> None:
    if control.items() != expected:
        raise Wrong("control does not hold exactly the items that it acknowledged")
