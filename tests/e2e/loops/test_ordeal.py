"""A loop is moved, copied, sorted and damaged while its watcher and control are killed."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.disk import files_holding
from tests.e2e.loops.lab import Clone
from thermite.loop import identity, state
from thermite.loop.state import Loop

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]

KEYS = ["3f" * 20, "gsk_" + "a1B2" * 13, "ghp_" + "a1B2c3" * 6, "a-planted-Passw0rd-9"]


def kill_watcher(clone):
    """The watcher is the process whose last argument is this clone's folder."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            command = (process / "cmdline").read_bytes()
            if command.endswith(b"\0%b\0" % bytes(clone.path)) and b"thermite.loop.watcher" in command:
                os.kill(int(process.name), signal.SIGKILL)


def test_every_row_arrives_once_and_no_result_changes_and_no_key_leaves(lab):
    def results(count):
        return {
            title: (a["id"], a["run"], a["outcome"], a["body"]) for title, a in lab.attempts(count).items()
        }

    def keep(clone, title, old, new, loss, files=None):
        clone.log(clone.commit(title, clone.edit(old, new) | (files or {})), loss, "keep", title)

    first = lab.clone()
    secrets = f'os.environ["WANDB_API_KEY"] = "{KEYS[0]}"\nclient = Groq("{KEYS[1]}")\n'
    keep(first, "bolder", "0.04", "0.06", 1.8, {"setup.py": secrets, "prod.env": f"DB={KEYS[3]}\n"})
    commit = first.commit(f"{'x' * 470} {KEYS[2]}", first.edit("= 8", "= 9"))
    first.log(commit, 1.98, "discard", "deeper")
    first.git("reset", "-q", "--hard", "HEAD~")
    past = results(3)

    first.log("abcdef1", 2.5, "discard", "just before the move")
    kill_watcher(first)
    moved = Clone(Path(shutil.move(first.path, lab.folder / "moved")))
    moved.attempt("after the move", "relu", "tanh", 1.9)

    lab.control.kill()
    try:
        moved.attempt("while control was away", "relu", "silu", 1.85)
        kill_watcher(moved)
        copy = Clone(Path(shutil.copytree(moved.path, lab.folder / "copy")))
        subprocess.run(["sort", "-k2", "-o", "results.tsv", "results.tsv"], cwd=moved.path, check=True)
        with (moved.path / "results.tsv").open("ab") as log:
            log.write("abcdef2\t2.6\tdiscard\tgrö".encode()[:-1])
        moved.log("abcdef3", 2.7, "discard", "after the damage")
    finally:
        lab.control.start()
    copy.attempt("in the copy", "= 8", "= 12", 2.16)
    copy.thermite("status")
    keep(moved, "smoother", "relu", "gelu", 1.62)
    moved.thermite("status")
    past |= {title: result for title, result in results(11).items() if title not in ("baseline", *past)}

    kill_watcher(moved)
    subprocess.run(
        "tail -n 2 results.tsv > cut && mv cut results.tsv", shell=True, cwd=moved.path, check=True
    )
    moved.attempt("after the trim", "= 8", "= 10", 1.782)
    assert [clone.json("status")["waiting"] for clone in (moved, copy)] == [0, 0]

    now = results(12)  # the copy's run has its own baseline
    assert len(now) == 11
    assert {title: now[title] for title in past if title != "baseline"}.items() <= past.items()
    changes = {
        "bolder": "+10.00%",
        "smoother": "+10.00%",
        "in the copy": "-20.00%",
        "after the trim": "-10.00%",
    }
    assert all(change in now[title][3] for title, change in changes.items()), now
    others = {title for title, result in now.items() if result[1] != now["bolder"][1]}
    assert others - {"baseline"} == {"in the copy"}
    lab.control.cli("backup", backup := lab.folder / "backup.jsonl.gz")
    saved = subprocess.check_output(["gzip", "-dc", backup]).decode()
    assert not [key for key in KEYS if files_holding(key[:20], lab.control.folder) or key[:20] in saved]


def test_a_new_host_name_continues_the_run_and_a_twin_that_looks_the_same_starts_another(lab, monkeypatch):
    clone = lab.clone()
    kill_watcher(clone)
    monkeypatch.setattr("thermite.loop.watcher.start", lambda loop: None)
    monkeypatch.setattr("platform.node", lambda: "renamed")
    clone.log("abcdef1", 2.1, "discard", "before the image")
    run = clone.json("status")["run"]
    twin = Clone(Path(shutil.copytree(clone.path, lab.folder / "twin")))
    place = identity._place(Loop.at(clone.path))
    monkeypatch.setattr(identity, "_place", lambda loop: place)

    for number, one in enumerate([clone, twin, clone, twin], 2):
        one.log(f"abcdef{number}", 2 + number / 10, "discard", f"try {number}")
        one.thermite("status")

    runs = {title: attempt["run"] for title, attempt in lab.attempts(7).items()}
    assert len(set(runs.values())) == 2
    assert run == runs["before the image"] == runs["try 2"] == runs["try 4"] != runs["try 3"] == runs["try 5"]


def test_no_file_that_a_sandbox_leaves_writable_makes_a_loop_work_in_another_repository(lab, monkeypatch):
    """Git would run whatever that repository's settings name, outside the sandbox."""
    monkeypatch.setattr("thermite.loop.watcher.start", lambda loop: None)
    clone, other = lab.clone(), lab.clone("other")
    mine, theirs = Loop.at(clone.path), Loop.at(other.path)
    planted = state.read(theirs.folder / "identity.json")
    state.write(mine.folder / "identity.json", planted)
    other.log("abcdef1", 2.1, "discard", "not this loop's to send")

    clone.thermite("status")

    assert state.read(theirs.folder / "identity.json") == planted
