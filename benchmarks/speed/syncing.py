"""The rows on sync, with a real `thermite rig serve` whose run may read every folder."""

import filecmp
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from benchmarks.speed.corpus import Corpus, Writer
from benchmarks.speed.figures import Figure, Wrong, in_parallel, in_turns, timed
from benchmarks.speed.lab import Lab, new_name
from benchmarks.speed.programs import Control, Reporter, Rig
from thermite.rig.supervisor.links import Links
from thermite.rig.supervisor.syncing import Syncer

RUN = "reader-1"
SAMPLES = 15  # for each round


class Follower:
    """A rig with one run, and a second rig that writes to that run's folder.

    The run has no agents, so the rig prepares no briefs. What those cost is in the brief's rows.
    """

    def __init__(self, control: Control, corpus: Corpus, scratch: Path, stack: ExitStack) -> None:
        self._control = control
        self._name = f"reader-{new_name()}"  # of the rig and of its campaign
        self.rig = stack.enter_context(
            closing(Rig(control, scratch / self._name, THERMITE_EXPORT_SECONDS="0"))
        )
        self.files = self.rig.settings.research(RUN) / "knowledge"
        self._links = stack.enter_context(closing(Links(self.rig.settings, self.rig.harness)))
        self._other = stack.enter_context(closing(Reporter(control, f"writer-{new_name()}")))
        self._writer = Writer(corpus, "writer-1")

    def first_sync(self, folders: list[str]) -> float:
        self._control.open_campaign(self._name, reads=folders)
        return self.rig.start_run(RUN, self._name, agents=False)

    def start_writer(self) -> None:
        self.rig.stop_supervisor()  # from now on, only the syncs that are timed
        self._control.assign(rig=self._other.name, run="writer-1", campaign=self._name)
        self._other.report([self._writer.run_created(self._name), self._writer.document("plan.md")])
        self.sync(expecting=2)

    def sync(self, *, expecting: int = 0) -> float:
        """What the supervisor does for a run. Called here, so that no interpreter's start hides its cost."""
        start = time.perf_counter()
        if (arrived := Syncer(self._links).sync(RUN)) != expecting:
            raise Wrong(f"a sync brought {arrived} items, not {expecting}")
        return time.perf_counter() - start

    def change_one_item(self) -> float:
        """From the report of a changed document until its file is replaced."""
        return timed(self._other.report, [self._writer.document("plan.md")]) + self.sync(expecting=1)


def sync(lab: Lab) -> Iterator[Figure]:
    with ExitStack() as stack:
        setups = lab.setups(tenths=True)
        controls = stack.enter_context(lab.serve_all(setups))
        started = in_parallel(lambda control: Follower(control, lab.corpus, lab.scratch, stack), controls)
        followers, times = dict(zip(setups, started, strict=True)), {}
        with ExitStack() as pauses:
            for setup, follower in followers.items():
                plain, baseline = lab.write_files(setup.items)
                times[setup] = follower.first_sync(sorted(one.name for one in plain.iterdir())), baseline
                # It would now start to index, and slow the next rig's sync.
                pauses.enter_context(follower.rig.paused())
                _require_same_files(plain, follower.files)
        indexing = in_parallel(lambda follower: timed(follower.rig.index, RUN), started)
        peaks, notes = {}, {}
        for (setup, follower), control, seconds in zip(followers.items(), controls, indexing, strict=True):
            peaks[setup] = follower.rig.peak_megabytes()
            notes[setup] = f"control takes {control.peak_megabytes():.0f} MB"
            if setup in lab.setups():
                note = f"the rig can search them {seconds:.0f} s later, while other rigs index too"
                work = "a rig's first sync, against writing the same files"
                yield Figure(work, *setup, "s", *times[setup], 4, note)
        in_parallel(Follower.start_writer, started)
        yield from lab.beside_a_tenth("a rig's memory during its first sync", "MB", peaks, notes)
        for work, action in [
            ("a sync with nothing new", Follower.sync),
            ("one changed item, from its report to its file on a rig", Follower.change_one_item),
        ]:
            timings = {setup: partial(action, follower) for setup, follower in followers.items()}
            yield from lab.beside_a_tenth(work, "ms", in_turns(timings, rounds=SAMPLES * lab.rounds))


def _require_same_files(plain: Path, synced: Path) -> None:
    """Every name, and the bytes of a few files in each folder."""
    for folder in plain.glob("*/*"):
        twin = synced / folder.relative_to(plain)
        names = sorted(file.name for file in folder.iterdir())
        if not twin.is_dir() or names != sorted(file.name for file in twin.iterdir()):
            raise Wrong(f"{twin} does not hold the files of {folder}")
        if differing := filecmp.cmpfiles(folder, twin, names[:10], shallow=False)[1]:
            raise Wrong(f"{twin / differing[0]} differs from the baseline's")
