"""Rigs that wait, and a rig of the last release, around one control."""

import subprocess
from pathlib import Path

import pytest

from tests.cast import created, note
from tests.disk import files_holding
from tests.e2e import checks
from tests.e2e.control import Control, wait_for
from tests.e2e.rigs import Rig

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]

NO_INTERVALS = {"THERMITE_POLL_SECONDS": "3600", "THERMITE_KB_SYNC_SECONDS": "3600"}
RELEASE = "6a2fa2e"
CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    with Control(tmp_path_factory.mktemp("fleet") / "control") as running:
        yield running


@pytest.fixture(scope="module")
def waiting(control, tmp_path_factory):
    with Rig(control, "waiting", tmp_path_factory.mktemp("waiting"), **NO_INTERVALS) as rig:
        yield rig


@pytest.fixture
def released(control, tmp_path):
    archive = subprocess.run(["git", "archive", RELEASE, "thermite", "kb"], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the git history")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path, check=True)
    with Rig(control, "released", tmp_path / "rig", PYTHONPATH=str(tmp_path)) as rig:
        yield rig


def test_a_revoke_reaches_a_paused_run_and_a_closed_one_frees_its_copy(control, waiting):
    control.enrol("source").report(created("first", "private"), note("first", 1, "zyzzogeton"))
    for run, kind in [("paused", "pause_run"), ("closed", "close_run")]:
        waiting.start_run(f"of-{run}", run)
        control.owner.request("PUT", f"/v1/campaigns/of-{run}/reads/private")
        wait_for(lambda run=run: "private/notes/source--first--1.md" in waiting.files(run), "the grant")
        payload = {"run": run, "reason": "enough"}
        control.owner.post("/v1/commands", {"rig": waiting.name, "kind": kind, "payload": payload})
    wait_for(lambda: waiting.harness.get("/v1/runs/closed")["status"] == "closed", "the commands")
    assert waiting.files("closed") == []
    assert files_holding("zyzzogeton", waiting.folder / "scratch/research/paused")

    control.owner.request("DELETE", "/v1/campaigns/of-paused/reads/private")

    wait_for(lambda: not files_holding("zyzzogeton", waiting.folder), "the text to leave the rig", seconds=30)
    assert waiting.files("paused") == []


def test_a_rig_of_the_first_release_is_heard_and_told_to_upgrade(control, waiting, released):
    rigs = {waiting: "new", released: "old"}
    for rig, run in rigs.items():
        rig.start_run("shared", run)
        rig.record(run, "journal_note", {"kind": "note", "text": f"From the {run} rig"})
    for rig in rigs:
        checks.wait_until_control_has_the_ledger(control, rig)
    items = checks.items_of(control, campaign="shared")
    assert len(items) == 4
    checks.wait_until_folder_holds(waiting, "new", items)

    wait_for(lambda: "upgrade it from release 0.1.0" in released.log.read_text(), "the refusal")
    assert released.files("old") == []
    assert "ERROR" not in waiting.log.read_text()
    assert ["waiting for news" in rig.log.read_text() for rig in rigs] == [True, False]
