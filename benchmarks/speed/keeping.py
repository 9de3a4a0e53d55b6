"""The rows on taking and keeping data: reports, backups and the upgrade's backfill."""

import time
from collections.abc import Iterator

from benchmarks.speed.figures import Figure, Wrong, timed
from benchmarks.speed.lab import Lab, Store
from benchmarks.speed.programs import Program


def ingest(lab: Lab) -> Iterator[Figure]:
    """Measured while the stores are built. A kept store repeats the figures of its build."""
    peaks = {}
    for store in lab.stores(tenths=True):
        record = lab.build_record(store.items)
        built = record[store.database]
        peaks[store] = built["peak"]
        if store in lab.stores():
            note = (
                f"{store.items / built['seconds']:,.0f} items/s; "
                f"{record['characters'] / 1e6:,.0f} MB of text in {built['bytes'] / 1e6:,.0f} MB"
            )
            yield Figure(
                "reports, until searchable", *store, "s", built["seconds"], record["baseline"], 2, note
            )
    yield from lab.beside_a_tenth("memory of ingest", "MB", peaks)


def backup(lab: Lab) -> Iterator[Figure]:
    peaks, notes = {}, {}
    for store in lab.stores(tenths=True):
        file = lab.scratch / f"{store.name}.backup"
        program = Program(
            "thermite", "backup", str(file), settings=lab.settings(store), log=file.with_suffix(".log")
        )
        seconds = timed(program.finish)
        peaks[store], notes[store] = (
            program.peak_megabytes(),
            f"{file.stat().st_size / 1e6:,.0f} MB in {seconds:.0f} s",
        )
        file.unlink()
    yield from lab.beside_a_tenth("memory of backup", "MB", peaks, notes)


def backfill(lab: Lab) -> Iterator[Figure]:
    peaks, notes = {}, {}
    for store in lab.stores(tenths=True):
        peaks[store], notes[store] = _backfill(lab, store)
    yield from lab.beside_a_tenth("memory of backfill", "MB", peaks, notes)


def _backfill(lab: Lab, store: Store) -> tuple[float, str]:
    older = Program(
        "benchmarks.speed.older_store", settings=lab.settings(store), log=lab.scratch / "older.log"
    )
    older.finish()
    kept, before = map(int, older.says(r"kept (\d+) of (\d+)").groups())
    if kept == before:
        raise Wrong("the backfill has nothing to do")
    with lab.serve(store) as control:
        start = time.perf_counter()
        control.wait_until(lambda: control.items() >= before, every=0.5)
        return control.peak_megabytes(), f"{before - kept:,} items in {time.perf_counter() - start:.0f} s"
