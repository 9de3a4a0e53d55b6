"""Control on SQLite, with its write lock held by another program, and with no room left to write."""

import contextlib
import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from kb.protocol.errors import Refusal
from tests.cast import created, note
from tests.e2e import checks
from tests.e2e.control import Control

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    with Control(tmp_path_factory.mktemp("faults") / "control") as running:
        yield running
        checks.assert_verified(running)


def notes_of(control, run):
    return [item["ref"] for item in checks.items_of(control, run=run, kind="note")]


def test_while_the_write_lock_is_held_reads_are_answered_and_reports_wait(control):
    rigs = [control.enrol(f"rig-{n}") for n in range(8)]
    for rig in rigs:
        rig.report(created(rig.name, "waiting"), note(rig.name, 1, "before the lock"))

    with (
        ThreadPoolExecutor(8) as pool,
        contextlib.closing(sqlite3.connect(control.folder / "control.sqlite3")) as db,
    ):
        db.execute("BEGIN IMMEDIATE")
        reports = [pool.submit(rig.report, note(rig.name, 2, "under the lock")) for rig in rigs]
        assert not wait(reports, timeout=2).done
        assert len(control.owner.get("/v1/kb/search", q="lock", kinds="note")["items"]) == 8
        assert rigs[0].pending() == []
        db.rollback()

    assert [report.result() for report in reports] == [{"added": 1}] * 8
    assert [notes_of(control, rig.name) for rig in rigs] == [["1", "2"]] * 8


def test_on_a_full_disk_a_report_is_refused_whole_and_taken_once_there_is_room(control):
    rig = control.enrol("rig-full")
    rig.report(created("full-1", "full"))
    largest = max(path.stat().st_size for path in control.folder.iterdir())
    # No file of the server may grow past this, which needs no right to mount a small disk.
    _, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(control.process.pid, resource.RLIMIT_FSIZE, (largest + 500_000, hard))

    def report():
        rig.report(*(note("full-1", rig.cursor + n, f"word{rig.cursor + n} " * 500) for n in range(10)))

    def report_until_refused():
        for _ in range(1000):
            report()

    with pytest.raises(Refusal, match="try again") as refused:
        report_until_refused()

    assert refused.value.status == 503
    assert len(checks.events_at(control.owner, "/v1/rigs/rig-full/events")) == rig.cursor > 1
    assert control.owner.get("/v1/kb/search", campaigns="full")["items"]

    resource.prlimit(control.process.pid, resource.RLIMIT_FSIZE, (hard, hard))
    report()

    assert notes_of(control, "full-1") == [str(number) for number in range(1, rig.cursor)]
