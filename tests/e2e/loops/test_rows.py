"""A log's rows arrive once, whatever happens to control or to the log."""

import signal

import pytest

from tests.e2e.control import Control, wait_for
from tests.e2e.loops.lab import changes

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]


def test_rows_wait_while_control_is_away_and_arrive_once(lab):
    clone = lab.clone()
    lab.control.process.send_signal(signal.SIGSTOP)
    try:
        clone.commit("frozen", clone.edit("0.04", "0.06"))
        assert "not checked" in clone.said
    finally:
        lab.control.kill()
    try:
        clone.log(clone.git("rev-parse", "HEAD"), 1.9, "keep", "frozen")
        clone.attempt("away", "DEPTH = 8", "DEPTH = 9", 2.2)
        status = clone.json("status")
        assert (status["waiting"], "cannot reach" in status["problem"]) == (2, True)
        (clone.path / "results.tsv").unlink()
        clone.log("abcdef1", 3.0, "keep", "another night")
    finally:
        lab.control.start()

    attempts = lab.attempts(4)
    assert changes(attempts["away"]) == {"DEPTH": "9"}
    assert attempts["another night"]["run"] != attempts["away"]["run"]


def test_a_refused_row_waits_and_is_sent_once_the_cause_is_mended(lab):
    clone = lab.clone()
    run, elsewhere = clone.json("status")["run"], f"{lab.campaign}-b"
    lab.control.owner.post(f"/v1/campaigns/{lab.campaign}/runs/{run}/move", {"to": elsewhere})
    clone.log("abcdef1", 3.0, "discard", "the last of the night")
    status = clone.json("status")
    assert (status["waiting"], "moved" in status["problem"]) == (1, True)

    lab.control.owner.post(f"/v1/campaigns/{elsewhere}/runs/{run}/move", {"to": lab.campaign})

    status = clone.json("status")
    assert (status["rows"], status["waiting"], status["problem"]) == (2, 0, None)


def test_a_committed_log_keeps_the_rows_that_a_reset_takes_back(lab):
    clone = lab.clone()
    clone.git("add", "results.tsv")
    clone.git("commit", "-q", "-m", "log")
    for number, depth in enumerate(("9", "10"), 2):
        commit = clone.commit(f"depth {depth}", clone.edit("= 8", f"= {depth}"))
        clone.log(commit, 2.5, "discard", f"depth {depth}")
        clone.git("commit", "-qam", "log")
        clone.git("reset", "-q", "--hard", "HEAD~2")
        attempts = lab.attempts(number)

    assert len({attempt["run"] for attempt in attempts.values()}) == 1
    assert "results.tsv" not in attempts["depth 10"]["diff"]


def test_a_row_that_is_reset_at_once_is_kept(lab):
    clone = lab.clone()
    clone.git("add", "results.tsv")
    clone.git("commit", "-q", "-m", "log")
    clone.log("abcdef1", 2.1, "discard", "seen by the watcher")
    lab.attempts(2)
    for depth in ("9", "10", "11"):
        clone.attempt(f"depth {depth}", "= 8", f"= {depth}", 2.5)

    attempts = lab.attempts(5)
    assert len({attempt["run"] for attempt in attempts.values()}) == 1
    assert changes(attempts["depth 10"]) == {"DEPTH": "10"}


def test_refused_rows_outlast_a_log_that_starts_afresh(lab):
    clone = lab.clone()
    run, elsewhere = clone.json("status")["run"], f"{lab.campaign}-b"
    lab.control.owner.post(f"/v1/campaigns/{lab.campaign}/runs/{run}/move", {"to": elsewhere})
    clone.log("abcdef1", 3.0, "discard", "the last of the night")
    clone.thermite("status")
    (clone.path / "results.tsv").unlink()
    clone.log("abcdef2", 4.0, "keep", "another night")
    status = clone.json("status")
    assert (status["waiting"] > 0, "moved" in status["problem"]) == (True, True)

    lab.control.owner.post(f"/v1/campaigns/{elsewhere}/runs/{run}/move", {"to": lab.campaign})

    assert clone.json("status")["waiting"] == 0
    attempts = lab.attempts(3)
    assert attempts["the last of the night"]["run"] == run != attempts["another night"]["run"]


def test_after_a_restore_a_loop_sends_again_what_the_backup_lacks(lab, tmp_path, monkeypatch):
    with Control(tmp_path / "lost") as lost:
        monkeypatch.setenv("THERMITE_CONTROL_DIR", str(lost.folder))
        lab.control, backup = lost, str(tmp_path / "backup.gz")
        clone = lab.clone()
        lost.cli("backup", backup)
        clone.attempt("deeper", "= 8", "= 9", 2.1)
        lab.attempts(2)
    lab.control = restored = Control(tmp_path / "restored")
    restored.port, restored.url = lost.port, lost.url
    restored.cli("restore", backup)
    with restored:
        clone.thermite("status")
        wait_for(lambda: lab.attempts(2)["deeper"]["diff"], "its diff")
        assert changes(lab.attempts(2)["deeper"]) == {"DEPTH": "9"}
