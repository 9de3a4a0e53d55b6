"""Each of tests/stores/rig-v* was written by a release. Later releases must keep opening it as it is."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from kb.protocol.errors import Refusal
from tests.thermite.rig.cast import RUN, DirectRig
from thermite.rig.enrolment import Membership
from thermite.rig.harness.brief_text import brief_text
from thermite.rig.harness.briefs import brief_of
from thermite.rig.harness.database import connect
from thermite.rig.harness.shifts import Briefed
from thermite.rig.settings import Settings
from thermite.rig.supervisor.reporting import ReportState
from thermite.rig.supervisor.syncing import SyncState


def copy_of(version, folder):
    shutil.copytree(Path(__file__).parents[2] / f"stores/rig-{version}", folder)
    return Settings.from_environment({"THERMITE_RIG_DIR": str(folder)})


@pytest.fixture
def settings(tmp_path):
    return copy_of("v1", tmp_path / "rig")


@pytest.mark.parametrize("version", ["v2", "v3"])
def test_a_rig_carries_on_from_a_store_with_corrections(tmp_path, version):
    rig, run = DirectRig(copy_of(version, tmp_path / "rig")), "sum-speed-1"
    with closing(rig.harness):
        lane = rig.trial(run=run)
        assert "the benchmark was broken" in brief_text(
            brief_of(rig.harness, Briefed(role="worker").in_run(run))
        )
        assert rig.call(lane, "tried", idea="pace 0.04 -> 0.06")["advice"]["kind"] == "repeat"
        assert any("a-2" in file for file in rig.files(run))
        assert not any("a-3" in file for file in rig.files(run))
        assert rig.call(lane, "note", kind="note", text="Next")["id"] == 3

        place = SyncState.load(rig.settings.home / "kb-state.json").runs[run]
        assert place.copy_id == rig.harness.folder(run).knowledge.copy_id


def test_a_rig_carries_on_from_a_store_of_the_first_format(settings):
    rig = DirectRig(settings)
    with closing(rig.harness):
        lane = rig.trial()
        brief = rig.text("worker")
        assert "Title: Use vector loads" in brief
        assert "The loop waits on memory." in brief
        assert "Time a fresh input on every call." in brief
        assert len(rig.files()) == rig.call(lane, "search_past_research", query="text")["matched"] == 2
        assert rig.call(lane, "tried", idea="unroll the loop")["tally"]["outcomes"]["regress"] == 1
        assert rig.call(lane, "add_claim", text="Lines", source="s-1", quote="one cache line")["verified"]
        assert rig.call(lane, "note", kind="note", text="Next")["id"] == 2

        place = SyncState.load(settings.home / "kb-state.json").runs[RUN]
        assert (place.cursor, place.copy_id) == (2, rig.harness.folder(RUN).knowledge.copy_id)
        assert ReportState.load(settings.home / "report-state.json").ledger_id == rig.harness.ledger.id
        assert Membership.of(settings).rig == rig.harness.rig


def test_the_copies_of_the_first_format_become_one_and_a_closed_runs_is_freed(settings):
    with closing(sqlite3.connect(settings.state / "ledger.sqlite3")) as db, db:
        for run, status in (("paused", "paused"), ("done", "closed")):
            db.execute(
                "INSERT INTO runs VALUES (?, 'sum-speed', 'goal', 1, '', '', ?, 0, '[]')", [run, status]
            )
            shutil.copytree(settings.state / "knowledge" / RUN, settings.state / "knowledge" / run)
            (settings.research(run) / "knowledge/sum-speed/notes").mkdir(parents=True)
            (settings.research(run) / "knowledge/sum-speed/notes/old.md").write_text("Old")
    rig = DirectRig(settings)
    with closing(rig.harness):
        rig.harness.tidy()

        assert (len(rig.files()), rig.files("paused"), rig.files("done")) == (2, rig.files(), [])
        assert {(rig.knowledge / file).stat().st_nlink for file in rig.files()} == {2}
        assert len({path.resolve() for path in settings.state.glob("knowledge/*/items.sqlite3")}) == 1


def test_a_migration_that_fails_changes_nothing_and_is_applied_later(tmp_path):
    first, second = "CREATE TABLE one (a)", "CREATE TABLE two (a)"
    with pytest.raises(sqlite3.OperationalError):
        connect(tmp_path / "db", migrations=[first, f"{second}; not sql"])
    with closing(connect(tmp_path / "db", migrations=[first, second])) as db:
        assert [name for [name] in db.execute("SELECT name FROM sqlite_master")] == ["one", "two"]


def test_a_store_of_a_later_format_is_refused(settings):
    with closing(sqlite3.connect(settings.state / "ledger.sqlite3")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(Refusal, match="has format 99"):
        DirectRig(settings)
