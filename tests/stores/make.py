"""Writes a small store of each of today's formats, without keys: python -m tests.stores.make vN"""

import gzip
import json
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
django.setup()

from grants.tokens import digest_of  # noqa: E402
from tests.e2e.control import Control, wait_for  # noqa: E402
from tests.e2e.rigs import Rig  # noqa: E402
from tests.thermite.loop.repos import Repo  # noqa: E402
from thermite.loop.recording import Recording  # noqa: E402

STORES = Path(__file__).parent
NOWHERE = "http://127.0.0.1:1"
TRIAL = """
thermite-trial note --kind lesson 'The door code is 4711-quokka.'
thermite-trial note --kind decision 'The loop waits on memory.'
thermite-trial submit 'UNROLL 4 -> 8'
"""


def experiment(repo, message, rate, loss):
    repo.log(repo.commit(message, {"train.py": f"RATE = {rate}\n"}), loss, "discard", message)
    repo.git("reset", "-q", "--hard", "HEAD~")


def attach_loop(control, repo):
    repo.log(repo.commit("start", {"train.py": "RATE = 0.04\n"}), 2.0, "keep", "baseline")
    with chdir(repo.path):
        control.cli("attach", "--campaign", "sum-speed")
    experiment(repo, "bolder steps", 0.06, 2.1)
    experiment(repo, "timid steps", 0.01, 2.3)
    wait_for(lambda: found(control, "attempt", "timid"), "the loop's rows")


def found(control, kind, words):
    return [item["id"] for item in control.owner.get("/v1/kb/search", q=words, kinds=kind)["items"]]


def work_and_correct(control, rig):
    [timid] = found(control, "experiment", "timid")
    run = control.owner.post("/v1/campaigns/sum-speed/runs", {"rig": rig.name, "past": [timid]})["run"]
    rig.trial(rig.wait_for_run(run), TRIAL)
    rig.wait_until_reported()
    [note] = found(control, "note", "quokka")
    control.cli("kb", "alias", "-c", "sum-speed", "RATE", "pace")
    [bolder] = found(control, "experiment", "bolder")
    ideas = [{"key": "rate-up", "name": "raise the rate", "also": ["go faster"]}]
    control.owner.post(
        "/v1/campaigns/sum-speed/tags", {"ideas": ideas, "tries": [{"id": bolder, "ideas": ["rate-up"]}]}
    )
    control.cli("note", "--campaign", "sum-speed", "--about", bolder, "Bolder steps overshoot.")
    control.cli("kb", "retract", timid, "--why", "the benchmark was broken")
    control.cli("kb", "redact", note, "--why", "a door code", "--text", "4711-quokka")
    wait_for(lambda: control.owner.get(f"/v1/kb/items/{note}")["erasures"], "the rig to erase it")


def copy_database(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(source)) as database:
        database.execute("VACUUM INTO ?", [str(target)])


def copy_with(source, target, **fields):
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(json.dumps(json.loads(source.read_text()) | fields, indent=2))


def save_control(control, store):
    with closing(sqlite3.connect(control.folder / "control.sqlite3")) as database, database:
        database.execute("DELETE FROM auth_user")  # so that its first start makes a password
        database.execute(
            "UPDATE grants_token SET digest = ? WHERE role = 'loop'", [digest_of("the-loops-token")]
        )
    copy_database(control.folder / "control.sqlite3", plain := store / "control.sqlite3")
    plain.with_suffix(".sqlite3.gz").write_bytes(gzip.compress(plain.read_bytes(), mtime=0))
    plain.unlink()
    control.cli("backup", backup := store / "backup.jsonl.gz")
    header, rest = gzip.decompress(backup.read_bytes()).split(b"\n", 1)
    header = json.dumps(json.loads(header) | {"keys": {}}).encode()
    backup.write_bytes(gzip.compress(header + b"\n" + rest, mtime=0))


def save_rig(rig, store):
    for path in rig.folder.glob("state/**/*.sqlite3"):
        if not any(part.is_symlink() for part in (path, path.parent)):
            copy_database(path, store / path.relative_to(rig.folder))
    for name in ("state/identity.json", "supervisor/kb-state.json", "supervisor/report-state.json"):
        copy_with(rig.folder / name, store / name)
    membership = "supervisor/control.json"
    copy_with(rig.folder / membership, store / membership, url=NOWHERE, token="the-rigs-token")


def save_loop(repo, store):
    state = repo.path / ".git/thermite"
    shutil.copytree(state, store / "thermite", ignore=shutil.ignore_patterns("*.lock", "token"))
    (store / "thermite/token").write_text("the-loops-token")
    settings = json.loads(repo.git("config", "thermite.settings")) | {"url": NOWHERE}
    (store / "config").write_text(json.dumps({"thermite.settings": json.dumps(settings)}))
    shutil.copy(repo.path / "results.tsv", store)
    (state / "token").unlink()  # which ends its watcher


def save_recording(folder, store):
    row = {
        "timestamp": "2026-01-02T03:04:05.000Z",
        "description": "UNROLL 2",
        "status": "keep",
        "metric": 1.9,
    }
    Recording(folder).add(row, metric="loss", direction="lower")
    shutil.copytree(folder, store / "sum-speed/sweep-1", ignore=shutil.ignore_patterns("*.lock"))


def main(version, folder):
    repo = Repo.new(folder / "loop")
    with (
        Control(folder / "control", DATABASE_URL="") as control,
        Rig(control, "rig-d", folder / "rig") as rig,
    ):
        control.owner.post("/v1/campaigns", {"campaign": "sum-speed", "mode": "hill_climb"})
        attach_loop(control, repo)
        work_and_correct(control, rig)
    experiment(repo, "sent while control was away", 0.08, 2.5)
    save_loop(repo, STORES / f"loop-{version}")
    save_recording(folder / "recording", STORES / f"recording-{version}")
    save_rig(rig, STORES / f"rig-{version}")
    save_control(control, STORES / f"control-{version}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main(sys.argv[1], Path(scratch))
