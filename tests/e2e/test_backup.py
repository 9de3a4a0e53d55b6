"""`thermite backup` of a SQLite control at work, restored into the kind of database that the tests run on."""

import json
import stat

import pytest

from tests.e2e import checks
from tests.e2e.control import Control
from tests.e2e.rigs import Rig

pytestmark = pytest.mark.e2e


def write(rig, run, text):
    rig.record(run, "journal_note", {"kind": "lesson", "text": text})


def settle(control, rig, *runs):
    checks.wait_until_control_has_the_ledger(control, rig)
    items = checks.items_of(control)
    for run in runs:
        checks.wait_until_folder_holds(rig, run, items)
    return sorted(item["title"] for item in items if item["kind"] == "note")


def test_after_a_restore_from_an_older_backup_a_rig_resends_and_its_folders_miss_nothing(tmp_path):
    with Control(tmp_path / "lost", DATABASE_URL="") as lost, Rig(lost, "rig-c", tmp_path / "rig") as rig:
        rig.start_run("sum-speed", "writer")
        rig.start_run("sum-speed", "reader")
        write(rig, "writer", "1 before the backup")
        settle(lost, rig, "reader")

        saved = json.loads(lost.cli("backup", tmp_path, "--json").stdout)
        [file] = tmp_path.glob("thermite-*.jsonl.gz")
        assert (saved["path"], saved["items"]) == (str(file), 3)
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert "replaces no file" in lost.cli("backup", file, check=False).stderr

        # The backup knows neither this assignment, nor these events, nor the cursors that follow them.
        rig.start_run("sum-speed", "late")
        write(rig, "writer", "2 after the backup")
        write(rig, "late", "3 by a later run")
        settle(lost, rig, "reader", "late")
        lost.kill()
        write(rig, "writer", "4 while control was away")

        restored = Control(tmp_path / "restored")
        restored.port, restored.url = lost.port, lost.url
        restored.cli("restore", file)
        with restored:
            assert (restored.token, restored.password) == (lost.token, lost.password)
            rig.control = restored
            rig.start_run("sum-speed", "newest")  # the rig takes only what its pinned key signed
            write(rig, "newest", "5 after the restore")

            notes = settle(restored, rig, "writer", "reader", "late", "newest")

            assert [title[0] for title in notes] == list("12345")
            audit = restored.owner.get("/v1/audit")["entries"]
            assert [entry["action"] for entry in audit].count("command_adopted") == 1
            checks.assert_verified(restored)
            assert "already holds data" in restored.cli("restore", file, check=False).stderr
