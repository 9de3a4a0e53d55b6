"""tests/stores/rig-v1 was written by release 0.1.0. Later releases must keep opening it as it is."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from kb.protocol.errors import Refusal
from tests.thermite.rig.cast import RUN, DirectRig
from thermite.rig.enrolment import Membership
from thermite.rig.settings import Settings
from thermite.rig.supervisor.reporting import ReportState
from thermite.rig.supervisor.syncing import SyncState


@pytest.fixture
def settings(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "stores/rig-v1", tmp_path / "rig")
    return Settings.from_environment({"THERMITE_RIG_DIR": str(tmp_path / "rig")})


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


def test_a_store_of_a_later_format_is_refused(settings):
    with closing(sqlite3.connect(settings.state / "ledger.sqlite3")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(Refusal, match="has format 99"):
        DirectRig(settings)
