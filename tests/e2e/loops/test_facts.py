"""What a row gains from its commit and its output, and what a loop can do inside a sandbox."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.e2e.control import THERMITE
from tests.e2e.loops.lab import changes
from thermite.loop import asking, connection, delivery
from thermite.loop.state import Loop

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]


def recorded(lab, kind):
    """The bodies of the campaign's events of that kind, by row."""
    with closing(sqlite3.connect(lab.control.folder / "control.sqlite3")) as database:
        query = (
            "SELECT data FROM kb_event e JOIN kb_ledger l ON l.id = e.ledger_id WHERE kind = ? AND l.name = ?"
        )
        events = [json.loads(data) for (data,) in database.execute(query, [kind, lab.campaign])]
    return {event["subject"]: event["body"] for event in events}


def test_a_row_gets_its_trailers_its_crashs_output_and_whether_it_is_a_rerun(lab):
    clone, key = lab.clone(), "ghp_" + "a1B2c3" * 6
    commit = clone.commit("bolder\n\nIdea: raise the rate\nPorted-from: 1", clone.edit("0.04", "0.06"))
    clone.write({"run.log": "all is well\n"})
    clone.log(commit, 1.9, "keep", "bolder")
    clone.thermite("status")
    clone.log(commit, 1.91, "discard", "once more")
    clone.thermite("status")
    clone.git("commit", "-q", "--allow-empty", "-m", "nothing")
    clone.log(clone.git("rev-parse", "HEAD"), 1.92, "discard", "and again")
    crashed = clone.commit("deeper", clone.edit("= 8", "= 99"))
    clone.write({"run.log": "step\n" * 9000 + f"{key}\nOutOfMemoryError\n"})
    clone.log(crashed, 0, "crash", "deeper")
    lab.attempts(5)

    tried, verdicts = recorded(lab, "attempt_recorded"), recorded(lab, "verdict")
    assert [tried["a-2"][name] for name in ("commit", "ideas", "ported_from")] == [
        commit,
        ["raise the rate"],
        [1],
    ]
    assert [ref for ref in tried if tried[ref].get("same_code")] == ["a-3", "a-4"]
    assert [ref for ref in verdicts if "output" in verdicts[ref]] == ["a-5"]
    assert verdicts["a-5"]["output"].endswith("step\n[secret removed]\nOutOfMemoryError")


def test_a_row_that_is_written_after_its_change_was_undone_gets_its_diff(lab):
    clone = lab.clone()
    undoings = {"9": ["reset", "-q", "--hard", "HEAD~"], "10": ["revert", "--no-edit", "HEAD"]}
    for depth, undo in undoings.items():
        clone.commit(f"depth {depth}", clone.edit("= 8", f"= {depth}"))
        clone.git(*undo)
        clone.log(clone.git("rev-parse", "HEAD"), 2.1, "discard", f"depth {depth}")
    clone.commit("dropped unmeasured", clone.edit("= 8", "= 11"))
    clone.git("reset", "-q", "--hard", "HEAD~")
    clone.log(clone.git("rev-parse", "HEAD"), 2.01, "discard", "rerun of the best")

    attempts = lab.attempts(4)
    assert [changes(attempts[f"depth {depth}"]) for depth in undoings] == [{"DEPTH": "9"}, {"DEPTH": "10"}]
    assert attempts["rerun of the best"]["diff"] is None
    clone.write(clone.edit("= 8", "= 9"))
    assert clone.json("check")["advice"]["kind"] == "repeat"


def test_a_claim_whose_answer_was_lost_is_the_loops_own_and_is_withdrawn(lab, monkeypatch):
    monkeypatch.setattr("thermite.loop.watcher.start", lambda loop: None)
    clone = lab.clone(attach=False)
    (clone.path / "results.tsv").unlink()
    lab.attach(clone)
    loop, upload = Loop.at(clone.path), connection.upload
    clone.write(clone.edit("= 8", "= 9"))

    def is_running(**question):
        question |= {"campaign": lab.campaign, "changes": [{"setting": "DEPTH", "after": "9"}]}
        return lab.control.owner.post("/v1/kb/tried", question)["advice"]["kind"] == "running"

    def upload_and_die(*arguments):
        upload(*arguments)
        raise ConnectionResetError

    with monkeypatch.context() as dying:
        dying.setattr(connection, "upload", upload_and_die)
        clone.thermite("check", "--starting")
    assert (is_running(), delivery.sent_by(loop).run) == (True, None)
    assert asking.ask(loop, idea="DEPTH 8 -> 9", diff="")["advice"]["kind"] != "running"

    clone.git("checkout", "--", "train.py")
    clone.thermite("check", "--starting")
    assert not is_running()


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_reading_needs_no_write_and_a_blocked_connection_is_named(lab):
    def sandboxed(*arguments, more=()):
        command = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", *more, THERMITE, *arguments]
        return subprocess.run(command, cwd=clone.path, capture_output=True, text=True, timeout=120)

    clone = lab.clone()
    clone.attempt("deeper", "= 8", "= 9", 2.2)
    lab.attempts(2)
    clone.write(clone.edit("= 8", "= 9") | {"new.py": "step()\n"})
    for command, said in (("brief", "baseline"), ("status", "2 rows"), ("check", "DEPTH")):
        done = sandboxed(command)
        assert (done.returncode, said in done.stdout, done.stderr) == (0, True, ""), done
    blocked = sandboxed("brief", more=["--unshare-net", "--setenv", "SANDBOX_RUNTIME", "1"])
    assert "a sandbox blocks the connection" in blocked.stderr


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_a_commit_in_a_sandbox_keeps_its_diff_and_points_to_check(lab):
    clone = lab.clone()
    clone.write(clone.edit("= 8", "= 9"))
    clone.git("-c", "core.hooksPath=/dev/null", "commit", "-qam", "deeper")
    sandbox = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--setenv", "SANDBOX_RUNTIME", "1"]
    hook_without_its_deadline = [sys.executable, "-c", "from thermite.loop import checking; checking.main(1)"]
    said = subprocess.check_output([*sandbox, *hook_without_its_deadline], cwd=clone.path, text=True)
    # `attach --agent` lets `thermite check` out of the sandbox, but never `git commit`.
    assert ("`thermite check" in said, "attach" in said) == (True, False), said

    clone.log(clone.git("rev-parse", "HEAD"), 2.2, "discard", "deeper")
    assert changes(lab.attempts(2)["deeper"]) == {"DEPTH": "9"}
