"""The rows on taking and keeping data: reports, backups and the upgrade's backfill."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial

from benchmarks.speed.figures import Figure, Wrong, in_parallel, timed
from benchmarks.speed.lab import Lab, Setup
from benchmarks.speed.programs import Program, Reporter


def ingest(lab: Lab) -> Iterator[Figure]:
    """Measured while the stores are built. A kept store repeats the figures of its build."""
    peaks = {}
    for setup in lab.setups(tenths=True):
        record = lab.build_record(setup.items)
        built = record[setup.database]
        peaks[setup] = built["peak"]
        if setup in lab.setups():
            note = (
                f"that is {setup.items / built['seconds']:,.0f} items a second, and "
                f"{record['characters'] / 1e6:,.0f} MB of text takes {built['bytes'] / 1e6:,.0f} MB"
            )
            work = "taking reports until they are searchable, against an FTS5 table"
            yield Figure(work, *setup, "s", built["seconds"], record["baseline"], 2, note)
    yield from lab.beside_a_tenth("control's memory while it takes reports", "MB", peaks)


def screening(lab: Lab) -> Iterator[Figure]:
    """Each batch goes to two new controls in turn, of which one screens for secrets."""
    items = max(lab.sizes[0] // 10, 100)
    with ExitStack() as stack:
        on, off = (stack.enter_context(lab.serve_empty(THERMITE_SCREEN_SECRETS=flag)) for flag in "10")
        seconds = {stack.enter_context(closing(Reporter(control, "screened"))): 0.0 for control in (on, off)}
        for batch in lab.corpus.batches(items):
            for rig in seconds:
                seconds[rig] += timed(rig.report, batch.events)
        if {on.items(), off.items()} != {items}:
            raise Wrong("a control does not hold exactly the items that it acknowledged")
    screened, plain = seconds.values()
    work = "taking reports with screening for secrets, against without"
    yield Figure(work, "sqlite", items, "s", screened, plain, 1.15)


def backup(lab: Lab) -> Iterator[Figure]:
    return _memory(lab, "memory of a backup", _backup)


def backfill(lab: Lab) -> Iterator[Figure]:
    return _memory(lab, "control's memory during the backfill of an upgrade", _backfill)


def _memory(lab: Lab, work: str, measure: Callable[[Lab, Setup], tuple[float, str]]) -> Iterator[Figure]:
    """Two stores at a time, since a process's memory does not depend on what else runs."""
    setups = lab.setups(tenths=True)
    for setup in setups:
        lab.build_record(setup.items)
    taken = in_parallel(partial(measure, lab), setups, threads=2)
    peaks, notes = (dict(zip(setups, values, strict=True)) for values in zip(*taken, strict=True))
    return lab.beside_a_tenth(work, "MB", peaks, notes)


def _backup(lab: Lab, setup: Setup) -> tuple[float, str]:
    file = lab.scratch / f"{setup.name}.backup"
    program = Program(
        "thermite", "backup", str(file), settings=lab.settings(setup), log=file.with_suffix(".log")
    )
    seconds, size = timed(program.finish), file.stat().st_size
    file.unlink()
    return program.peak_megabytes(), f"it writes {size / 1e6:,.0f} MB in {seconds:.0f} s"


def _backfill(lab: Lab, setup: Setup) -> tuple[float, str]:
    older = Program(
        "benchmarks.speed.older_store", settings=lab.settings(setup), log=lab.scratch / f"{setup.name}.log"
    )
    older.finish()
    kept, before = map(int, older.says(r"kept (\d+) of (\d+)").groups())
    if kept == before:
        raise Wrong("the backfill has nothing to do")
    with lab.serve(setup) as control:
        start = time.perf_counter()
        control.wait_until(lambda: control.items() >= before, every=0.5)
        seconds = time.perf_counter() - start
        return control.peak_megabytes(), f"it adds {before - kept:,} items in {seconds:.0f} s"
