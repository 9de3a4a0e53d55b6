"""The rows on sync, with a real `thermite rig serve` whose run may read every folder."""

import filecmp
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from benchmarks.speed.corpus import Corpus, Writer
from benchmarks.speed.figures import Figure, Wrong, in_turns, timed
from benchmarks.speed.lab import Lab, new_name
from benchmarks.speed.programs import Control, Program, Reporter
from thermite.rig.harness_client import HarnessClient
from thermite.rig.settings import Settings
from thermite.rig.supervisor.links import Links
from thermite.rig.supervisor.syncing import Syncer

RUN = "reader-1"
SAMPLES = 15  # for each round


class Follower:
    """A rig with one run, and a second rig that writes to that run's folder."""

    def __init__(self, control: Control, corpus: Corpus, scratch: Path, stack: ExitStack) -> None:
        self._control = control
        self._name = f"reader-{new_name()}"  # of the rig and of its campaign
        folder = scratch / self._name
        environment = {
            "THERMITE_RIG_DIR": str(folder),
            "THERMITE_HARNESS_LISTEN": "127.0.0.1:0",
            "THERMITE_POLL_SECONDS": "1",
            "THERMITE_KB_SYNC_SECONDS": "86400",  # after the first, only the syncs that are timed
            "THERMITE_EXPORT_SECONDS": "0",
            "CONTROL_URL": control.url,
        }
        log = folder.with_suffix(".log")
        joining = environment | {"THERMITE_TOKEN": control.token}
        Program("thermite", "rig", "join", self._name, settings=joining, log=log).finish()
        self.rig = stack.enter_context(
            closing(Program("thermite", "rig", "serve", settings=environment, log=log))
        )
        self.rig.says("supervisor started")
        settings = Settings.from_environment(environment)
        self.files = settings.research(RUN) / "knowledge"
        harness = stack.enter_context(closing(HarnessClient(settings)))
        self._links = stack.enter_context(closing(Links(settings, harness)))
        self._other = stack.enter_context(closing(Reporter(control, f"writer-{new_name()}")))
        self._writer = Writer(corpus, "writer-1")

    def first_sync(self, folders: list[str]) -> float:
        """The seconds from the run's start until its last file is written."""
        self._control.owner.post("/v1/campaigns", {"campaign": self._name, "mode": "hill_climb"})
        for folder in folders:
            self._control.owner.request("PUT", f"/v1/campaigns/{self._name}/reads/{folder}")
        self._control.assign(rig=self._name, run=RUN, campaign=self._name)
        self.rig.says("command delivered")
        return timed(self.rig.says, "past research synced")

    def index(self) -> None:
        """A search waits until all is indexed. The corpus has no reports, so this one reads no words."""
        self._links.harness.get("/v1/knowledge", run=RUN, kinds="report")

    def start_writer(self) -> None:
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
        followers, peaks, notes = {}, {}, {}
        for store in lab.stores(tenths=True):
            control = stack.enter_context(lab.serve(store))
            follower = followers[store] = Follower(control, lab.corpus, lab.scratch, stack)
            plain, baseline = lab.write_files(store.items)
            seconds = follower.first_sync(sorted(folder.name for folder in plain.iterdir()))
            indexing = timed(follower.index)
            _require_same_files(plain, follower.files)
            peaks[store], notes[store] = (
                follower.rig.peak_megabytes(),
                f"control: {control.peak_megabytes():.0f} MB",
            )
            if store in lab.stores():
                note = f"searchable on the rig {indexing:.1f} s later"
                yield Figure("first sync", *store, "s", seconds, baseline, 4, note)
            follower.start_writer()
        yield from lab.beside_a_tenth("memory of sync, on the rig", "MB", peaks, notes)
        for work, action in [("idle sync", Follower.sync), ("one-item change", Follower.change_one_item)]:
            timings = {store: partial(action, follower) for store, follower in followers.items()}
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
