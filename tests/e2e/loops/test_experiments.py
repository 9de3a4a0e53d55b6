"""What a loop remembers of its experiments, and what it tells other loops."""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.e2e.control import wait_for
from tests.e2e.loops.lab import changes
from tests.thermite.loop.repos import IDENTITY

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]


def test_a_failed_change_is_kept_and_known_again_whatever_the_message(lab):
    first, second = lab.clone(), lab.clone("gpu 2")
    commit = first.commit("bolder steps", first.edit("0.04", "0.06"))
    assert first.said == ""

    second.commit("something else entirely", second.edit("0.04", "0.06"))
    assert "now" in second.said.splitlines()[0]
    second.git("reset", "-q", "--hard", "HEAD~")
    second.attempt("deeper", "DEPTH = 8", "DEPTH = 9", 2.2)
    first.git("reset", "-q", "--hard", "HEAD~")
    first.git("reflog", "expire", "--expire=now", "--all")
    first.git("gc", "-q", "--prune=now")
    first.log(commit, 2.1, "discard", "bolder steps")  # the night's last row

    attempt = lab.attempts(4)["bolder steps"]
    second.git("apply", given=attempt["diff"])
    assert second.json("check")["advice"]["kind"] == "repeat"
    second.commit("wip", second.edit("", ""))
    assert re.match(r"thermite: .*MATRIX_LR 0.04 → 0.06. It was 5% worse.* Action: skip", second.said)
    assert "MATRIX_LR 0.04 → 0.06" in second.thermite("brief")
    assert len(second.thermite("brief", "--budget", "500")) <= 501


def test_in_the_worked_example_the_second_clone_ports_wins_skips_dead_ends_reads_a_lesson_and_does_better(
    control,
):
    script = Path(__file__).parents[3] / "docs/example/two_clones.py"
    done = subprocess.run(
        [sys.executable, script], env=control.env | IDENTITY, capture_output=True, text=True, timeout=600
    )

    assert done.returncode == 0, done.stderr
    second = done.stdout.partition("\nsecond\n")[2]
    assert Counter(re.findall(r"^  (\w+) ", second, re.M)) == {"keep": 5, "skipped": 4, "read": 1}, (
        done.stdout
    )
    assert len(re.findall(r"keep +port ", second)) == 2
    first_size, second_size = map(int, re.findall(r"to (\d+) bytes", done.stdout.replace(",", "")))
    assert second_size < first_size
    attempts = control.owner.get("/v1/kb/items", campaign="pack-table", kind="attempt")["items"]
    assert (len(attempts), len({attempt["run"] for attempt in attempts})) == (12, 2)
    assert all(control.owner.get(f"/v1/kb/items/{attempt['id']}")["diff"] for attempt in attempts)
    assert sum("ported_from" in attempt["idea"] for attempt in attempts) == 2


def test_an_experiment_runs_until_it_is_given_up_or_its_row_has_a_result(lab):
    clone = lab.clone()

    def others_are_told(change):
        question = {"campaign": lab.campaign, "campaigns": [lab.campaign], "changes": [change]}
        return lab.control.owner.post("/v1/kb/tried", question)["advice"]["kind"] == "running"

    deeper = {"setting": "DEPTH", "after": "9"}
    for give_up in (["reset", "-q", "--hard", "HEAD~"], ["revert", "--no-edit", "HEAD"]):
        clone.commit("deeper", clone.edit("= 8", "= 9"))
        wait_for(lambda: others_are_told(deeper), "others to be told", seconds=30)
        clone.git(*give_up)
        wait_for(lambda: not others_are_told(deeper), "the claim to end", seconds=30)

    clone.log(clone.commit("deeper", clone.edit("= 8", "= 9")), "", "running", "deeper")
    assert clone.json("status")["running"] == "deeper"
    log = clone.path / "results.tsv"
    log.write_text(log.read_text().replace("\trunning", "2.2\tdiscard"))
    assert clone.json("status")["running"] is None
    assert changes(lab.attempts(2)["deeper"]) == {"DEPTH": "9"}


def test_an_experiment_stops_running_when_its_log_has_another_name_or_the_loop_is_detached(lab):
    def running():
        return lab.control.owner.get(f"/v1/campaigns/{lab.campaign}/brief")["text"].partition("Running now")[
            2
        ]

    clone = lab.clone(attach=False)
    (clone.path / "results.tsv").unlink()
    lab.attach(clone)
    commit = clone.commit("bolder", clone.edit("0.04", "0.06"))
    wait_for(lambda: "bolder" in running(), "the experiment")

    clone.write({"results.csv": f"commit,loss,status,description\n{commit[:7]},2.1,discard,bolder\n"})
    lab.attempts(1)
    assert running() == ""

    clone.commit("deeper", clone.edit("DEPTH = 8", "DEPTH = 9"))
    wait_for(lambda: "deeper" in running(), "the next experiment")
    clone.thermite("detach")
    assert running() == ""
    assert tries_of_each_run(lab) == [1]


def test_a_log_that_is_named_after_its_first_experiment_began_leaves_no_empty_run(lab):
    clone = lab.clone(attach=False)
    (clone.path / "results.tsv").unlink()
    lab.attach(clone)
    commit = clone.commit("bolder", clone.edit("0.04", "0.06"))
    wait_for(lambda: tries_of_each_run(lab) == [0], "the run")

    clone.write({"night.csv": f"commit,loss,status,description\n{commit[:7]},2.1,discard,bolder\n"})
    lab.attach(clone, "--log", "night.csv")
    assert tries_of_each_run(lab) == [1]


def tries_of_each_run(lab):
    return [run["tries"] for run in lab.control.owner.get("/v1/kb/summary", campaigns=lab.campaign)["runs"]]


def test_several_commits_an_amend_and_a_detached_head_make_one_whole_diff(lab):
    clone = lab.clone()
    clone.git("checkout", "-q", "--detach")
    clone.commit("deeper", clone.edit("DEPTH = 8", "DEPTH = 9"))
    clone.commit("chart", {"progress.png": b"\0"})
    clone.commit("and bolder", clone.edit("0.04", "0.5") | {"uv.lock": "x", ".env": "KEY=hush"})
    commit = clone.commit("and bolder", clone.edit("0.5", "0.05"), "--amend")
    clone.log(commit, 1.9, "keep", "both")
    clone.log(clone.commit("smoother", clone.edit("relu", "gelu")), 1.8, "keep", "smoother")

    attempts = lab.attempts(3)
    assert changes(attempts["both"]) == {"DEPTH": "9", "MATRIX_LR": "0.05"}
    assert not re.search("lock|hush|png", attempts["both"]["diff"])
    assert "+DEPTH" not in attempts["smoother"]["diff"]


def test_reverts_logs_rebases_and_rewordings_are_no_experiments(lab):
    clone = lab.clone()

    def is_quiet():
        return clone.said == "" and clone.json("status")["running"] is None

    clone.log(clone.commit("bolder", clone.edit("0.04", "0.06")), 2.1, "discard", "bolder")
    clone.git("commit", "-q", "--amend", "-m", "bolder, which failed")
    assert is_quiet()
    clone.commit("log bolder", {"results.tsv": (clone.path / "results.tsv").read_text(), "loss.png": b"\0"})
    assert is_quiet()
    clone.commit("back again", clone.edit("0.06", "0.04"))
    assert is_quiet()
    clone.git("rebase", "-q", "--force-rebase", "HEAD~3")
    assert is_quiet()
    assert changes(lab.attempts(2)["bolder"]) == {"MATRIX_LR": "0.06"}


def test_a_loop_that_commits_only_what_it_keeps_still_keeps_its_failures(lab):
    """The steps are those of pi-autoresearch's `log_experiment`."""
    clone = lab.clone(attach=False)
    (clone.path / "results.tsv").unlink()
    clone.write(
        {".auto/log.jsonl": '{"type":"config","name":"n","metricName":"ms","bestDirection":"lower"}\n'}
    )
    lab.attach(clone)
    runs = [
        ("keep", "", ""),
        ("discard", "0.04", "0.06"),
        ("keep", "= 8", "= 9"),
        ("discard", "relu", "tanh"),
    ]
    for number, (status, old, new) in enumerate(runs, 1):
        clone.write(clone.edit(old, new))
        clone.thermite("check", "--starting")
        if status == "keep":
            clone.git("add", "-A")
            clone.git("commit", "-q", "-m", f"try {number}\n\nResult: {{}}")
        row = {"run": number, "commit": clone.git("rev-parse", "--short=7", "HEAD"), "status": status}
        row |= {"metric": 10 - number if status == "keep" else 20, "description": f"try {number}"}
        with (clone.path / ".auto/log.jsonl").open("a") as log:
            print(json.dumps(row), file=log)
        clone.git("checkout", "--", "train.py")

    attempts = lab.attempts(4)
    assert [changes(attempts[f"try {number}"]) for number in (2, 3)] == [
        {"MATRIX_LR": "0.06"},
        {"DEPTH": "9"},
    ]
    clone.write(clone.edit("relu", "tanh"))
    assert clone.json("check")["advice"]["kind"] == "repeat"
