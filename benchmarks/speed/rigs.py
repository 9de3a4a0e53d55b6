"""The rows on real rigs with default settings: a note's way between two, their disk, and a worker's brief."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from benchmarks.speed.corpus import BATCH, CAMPAIGNS, Writer
from benchmarks.speed.figures import FLEET, NO_DATABASE, Figure, Wrong, in_turns, p95
from benchmarks.speed.lab import Lab, new_name
from benchmarks.speed.programs import Control, Reporter, Rig
from thermite.rig.harness.item_files import file_of

SAMPLES = 15  # for each round


def crossing(lab: Lab) -> Iterator[Figure]:
    """On Postgres each rig has its own web process."""
    for setup in lab.smallest():
        with lab.serve_fleet(setup) as controls, ExitStack() as stack:
            campaign, chance = f"crossing-{new_name()}", random.Random(0)
            writer, reader = (
                stack.enter_context(closing(Rig(control, lab.scratch / f"rig-{new_name()}")))
                for control in (controls[0], controls[-1])
            )
            controls[0].assign(rig=writer.name, run="writer", campaign=campaign)
            writer.says("command delivered")
            reader.start_run("reader", campaign)
            notes, taken = reader.settings.research("reader") / "knowledge" / campaign / "notes", []
            for number in range(1, max(SAMPLES * lab.rounds, lab.seconds) + 1):
                time.sleep(chance.uniform(0, 0.3))  # so that the notes keep step with no timer
                start = time.perf_counter()
                writer.harness.post(
                    "/v1/records",
                    {"kind": "lesson", "text": f"Note {number}"},
                    run="writer",
                    kind="journal_note",
                )
                reader.wait_until((notes / f"{writer.name}--writer--{number}.md").exists, every=0.005)
                taken.append(time.perf_counter() - start)
            work = "a note from one rig until it is a file on another, at p95"
            yield Figure(work, *setup, "s", p95(taken), reach=2, table=FLEET)


def disk(lab: Lab) -> Iterator[Figure]:
    setup, name = lab.smallest()[0], f"disk-{new_name()}"
    with lab.serve(setup) as control, closing(Rig(control, lab.scratch / name)) as rig:
        control.open_campaign(name, reads=CAMPAIGNS[:1])
        used, files = [], []
        for run in ("first", "second"):
            rig.start_run(run, name)
            rig.index(run)
            used.append(_megabytes(rig.folder))
            files.append(len(list((rig.settings.research(run) / "knowledge" / CAMPAIGNS[0]).glob("*/*"))))
    if not 0 < files[0] == files[1]:
        raise Wrong(f"the two runs see {files} files of one folder")
    work = "a rig's disk for two runs that read one folder, against one run"
    yield Figure(work, NO_DATABASE, files[0], "MB", used[1], used[0], 1.25, table=FLEET)


def _megabytes(folder: Path) -> float:
    """As `du` counts: in blocks, and a file with several names once."""
    blocks = {status.st_ino: status.st_blocks for status in map(Path.lstat, folder.rglob("*"))}
    return sum(blocks.values()) * 512 / 1e6


def brief(lab: Lab) -> Iterator[Figure]:
    with lab.serve_empty() as control, ExitStack() as stack:
        rigs, first = {}, 0.0
        for tries in (lab.tries // 10, lab.tries):
            name = f"brief-{tries}"
            rig = rigs[name] = stack.enter_context(
                closing(Rig(control, lab.scratch / f"{name}-{new_name()}"))
            )
            control.assign(rig=rig.name, run="worker", campaign=name)
            rig.says("command delivered")
            last = _report_tries(lab, control, campaign=name, tries=tries)
            rig.wait_until((rig.settings.research("worker") / "knowledge" / last).exists)
            first = _brief(rig, name)
            rig.index("worker")

        def figure(work: str, timing: Callable[[Rig, str], float], *, rounds: int, note: str = "") -> Figure:
            timings = {name: partial(timing, rig, name) for name, rig in rigs.items()}
            small, large = in_turns(timings, rounds=rounds * lab.rounds).values()
            return Figure(work, NO_DATABASE, lab.tries, "ms", large, small, 2, note, table=FLEET)

        small, large = (rig.peak_megabytes() for rig in rigs.values())
        note = (
            f"the first brief, asked as soon as the last try has arrived, takes {first:.1f} s. "
            f"The rig's peak memory is {large:,.0f} MB, and {small:,.0f} MB with a tenth of the tries"
        )
        against = "against a tenth of the tries"
        yield figure(f"a worker's brief, {against}", _brief, rounds=SAMPLES, note=note)
        yield figure(
            f"a worker's brief straight after a verdict, {against}",
            _brief_after_a_verdict,
            rounds=SAMPLES // 2,
        )


def _report_tries(lab: Lab, control: Control, *, campaign: str, tries: int) -> str:
    """Returns the path that the last try has in a run's past research."""
    with closing(Reporter(control, f"tries-{new_name()}")) as reporter:
        control.assign(rig=reporter.name, run="earlier", campaign=campaign)
        writer = Writer(lab.corpus, "earlier")
        reporter.report([writer.run_created(campaign)])
        for start in range(0, tries, BATCH):
            reporter.report(writer.tries(min(BATCH, tries - start)))
    last = {
        "campaign": campaign,
        "rig": reporter.name,
        "run": "earlier",
        "kind": "attempt",
        "ref": f"a-{tries}",
    }
    return file_of(last)


def _brief(rig: Rig, campaign: str) -> float:
    start = time.perf_counter()
    if campaign not in rig.harness.get("/v1/brief", run="worker", role="worker", lane=1)["text"]:
        raise Wrong("the brief says nothing of past research")
    return time.perf_counter() - start


def _brief_after_a_verdict(rig: Rig, campaign: str) -> float:
    """A new try makes the harness work out the wins and dead ends again."""
    record = partial(rig.harness.post, "/v1/records", run="worker")
    attempt = record({"hypothesis": "set warmup_length from 10 to 20"}, kind="attempt_recorded")["answer"]
    record({"attempt": attempt["id"], "verdict": "neutral", "delta": 0}, kind="verdict")
    return _brief(rig, campaign)
