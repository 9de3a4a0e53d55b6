"""tests/stores/control-v* are stores and their backups, without keys. Every later release must open them."""

import contextlib
import gzip
import json
import shutil
from pathlib import Path

import pytest

from tests.e2e.control import Control, wait_for
from tests.thermite.loop.repos import Repo
from thermite.loop.recording import Recording

pytestmark = pytest.mark.e2e

STORES = Path(__file__).parents[2] / "stores"
STORE = STORES / "control-v1"
SOUND = {"events": 36, "items": 22, "differences": []}
SOUND_BY_VERSION = {
    "v1": SOUND,
    "v2": {"events": 39, "items": 13, "differences": []},
    "v3": {"events": 44, "items": 15, "differences": []},
}
each_version = pytest.mark.parametrize("version", SOUND_BY_VERSION)


def verified(control):
    return json.loads(control.cli("manage", "kb_verify", "--json").stdout)


def in_place(version, folder):
    folder.mkdir()
    packed = (STORES / f"control-{version}/control.sqlite3.gz").read_bytes()
    (folder / "control.sqlite3").write_bytes(gzip.decompress(packed))
    return Control(folder)


@pytest.mark.sqlite
@each_version
def test_a_released_store_opens_in_place(version, tmp_path):
    with in_place(version, tmp_path / "control") as control:
        assert control.owner.get("/v1/kb/search", q="unroll")["items"]
        assert verified(control) == SOUND_BY_VERSION[version]


@each_version
def test_its_backup_restores_even_after_a_copy_cut_short_was_refused(version, tmp_path):
    whole, cut = STORES / f"control-{version}/backup.jsonl.gz", tmp_path / "cut"
    cut.write_bytes(whole.read_bytes()[:-20])
    control = Control(tmp_path / "control")

    assert "damaged or cut short" in control.cli("restore", cut, check=False).stderr
    control.cli("restore", whole)

    with control:
        assert control.owner.get("/v1/kb/search", q="unroll")["items"]
        assert verified(control) == SOUND_BY_VERSION[version]
        if version >= "v3":
            answer = control.owner.get("/v1/kb/tried", q="go faster", campaign="sum-speed")
            assert [one["ideas"] for one in answer["items"]] == [["rate-up"]]
            assert [note["text"] for note in answer["notes"]] == ["Bolder steps overshoot."]


@pytest.mark.sqlite
def test_a_loop_and_a_recording_of_the_third_format_send_what_waited(tmp_path):
    repo = Repo.new(tmp_path / "loop")
    repo.commit("start", {"train.py": "RATE = 0.04\n"})
    shutil.copy(STORES / "loop-v3/results.tsv", repo.path)
    state = shutil.copytree(STORES / "loop-v3/thermite", repo.path / ".git/thermite")
    identity = json.loads((state / "identity.json").read_text()) | {"inode": state.stat().st_ino}
    (state / "identity.json").write_text(json.dumps(identity))  # or it would be a copy, with a run of its own
    settings = json.loads(json.loads((STORES / "loop-v3/config").read_text())["thermite.settings"])
    recorded = shutil.copytree(STORES / "recording-v3", tmp_path / "records") / "sum-speed/sweep-1"

    with in_place("v3", tmp_path / "control") as control, contextlib.chdir(repo.path):
        repo.git("config", "thermite.settings", json.dumps(settings | {"url": control.url}))
        Recording(recorded).send(lambda: control.client(control.token))

        def attempts(words):
            return control.owner.get("/v1/kb/search", q=words, kinds="attempt")["items"]

        try:
            control.cli("brief")
            [late] = wait_for(lambda: attempts("away"), "the last row")
        finally:
            (state / "token").unlink()  # which ends its watcher

        assert [one["run"] for one in attempts("bolder")] == [late["run"]]
        assert "+RATE = 0.08" in control.owner.get(f"/v1/kb/items/{late['id']}")["diff"]
        assert "sweep-1" in [one["run"] for one in attempts("unroll")]


@pytest.mark.sqlite
def test_a_released_loop_sends_what_waited_to_a_store_that_kept_its_corrections(tmp_path):
    repo = Repo.new(tmp_path / "loop")
    repo.commit("start", {"train.py": "RATE = 0.04\n"})
    shutil.copy(STORES / "loop-v2/results.tsv", repo.path)
    settings = shutil.copytree(STORES / "loop-v2/thermite", repo.path / ".git/thermite") / "settings.json"

    with in_place("v2", tmp_path / "control") as control, contextlib.chdir(repo.path):
        settings.write_text(json.dumps(json.loads(settings.read_text()) | {"url": control.url}))
        try:
            control.cli("brief")
            [late] = wait_for(
                lambda: control.owner.get("/v1/kb/search", q="away", kinds="attempt")["items"], "the last row"
            )
        finally:
            status = json.loads(control.cli("status", "--json").stdout)
            settings.with_name("token").unlink()  # which ends its watcher

        assert (late["run"], status["rows"], status["hook"]) == ("gpu-1-2026-12-29-results.tsv", 4, True)
        assert not settings.exists()
        assert len(control.owner.get("/v1/kb/search", q="bolder", kinds="attempt")["items"]) == 1
        assert "+RATE = 0.08" in control.owner.get(f"/v1/kb/items/{late['id']}")["diff"]
        assert control.owner.get("/v1/kb/search", q="timid", kinds="attempt")["items"] == []
        repeat = control.owner.get("/v1/kb/tried", q="pace 0.04 -> 0.06", campaign="sum-speed")
        assert repeat["advice"]["kind"] == "repeat"


def test_a_backup_from_before_a_migration_is_restored_as_it_was_and_then_migrated(tmp_path):
    header, *rest = gzip.decompress((STORE / "backup.jsonl.gz").read_bytes()).splitlines(keepends=True)
    older = json.loads(header)
    older["migrations"].remove(["kb", "0002_search"])
    (tmp_path / "older").write_bytes(gzip.compress(b"".join([json.dumps(older).encode(), b"\n", *rest])))
    control = Control(tmp_path / "control")

    with contextlib.ExitStack() as stack:
        stack.push(control)  # it is never started, but its database is dropped
        control.cli("restore", tmp_path / "older")

        assert verified(control) == SOUND
