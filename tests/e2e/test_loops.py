"""Real git loops, attached to a real control."""

import contextlib
import json
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kb.protocol.errors import Refusal
from tests.disk import contents, files_holding
from tests.e2e.control import THERMITE, Control, wait_for
from tests.thermite.loop.repos import HEADER, IDENTITY, Repo
from thermite.cli.main import app

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]

TRAIN = "MATRIX_LR = 0.04\nDEPTH = 8\n\n\ndef step(x):\n    return relu(x)\n"


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    with Control(tmp_path_factory.mktemp("loops") / "control") as running:
        yield running


class Clone(Repo):
    def thermite(self, *arguments):
        with contextlib.chdir(self.path):
            return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    def json(self, *arguments):
        return json.loads(self.thermite(*arguments, "--json"))

    def edit(self, old, new):
        return {"train.py": (self.path / "train.py").read_text().replace(old, new)}

    def attempt(self, message, old, new, loss):
        """One whole experiment that fails."""
        commit = self.commit(message, self.edit(old, new))
        self.log(commit, loss, "discard", message)
        self.git("reset", "-q", "--hard", "HEAD~")


class Lab:
    """A campaign of its own on the shared control."""

    def __init__(self, control, folder):
        self.control, self.folder = control, folder
        self.campaign = re.sub(r"[^a-z0-9]", "-", folder.name)

    def clone(self, name="gpu 1", *options, attach=True):
        clone = Clone.new(self.folder / name)
        clone.log(clone.commit("start", {"train.py": TRAIN}), 2.0, "keep", "baseline")
        if attach:
            self.attach(clone, *options)
        return clone

    def attach(self, clone, *options):
        return clone.thermite("attach", "--campaign", self.campaign, *options)

    def attempts(self, count):
        def arrived():
            found = self.control.owner.get("/v1/kb/items", campaign=self.campaign, kind="attempt")["items"]
            return len(found) >= count and found

        found = wait_for(arrived, f"{count} rows", seconds=30)
        assert len(found) == count
        return {item["title"]: self.control.owner.get(f"/v1/kb/items/{item['id']}") for item in found}


@pytest.fixture
def lab(control, tmp_path, monkeypatch):
    for name, value in (IDENTITY | {"THERMITE_CONTROL_DIR": str(control.folder)}).items():
        monkeypatch.setenv(name, value)
    for name in ("CONTROL_URL", "THERMITE_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    yield Lab(control, tmp_path)
    for settings in tmp_path.rglob("thermite/settings.json"):
        settings.unlink()  # which ends its watcher


def changes(attempt):
    return {change["setting"]: change["after"] for change in attempt["changes"]}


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
    assert re.match(r"thermite: .*MATRIX_LR 0.04 → 0.06, 5(.0)?% worse", second.said)
    assert "DEPTH 8 → 9" in second.thermite("brief")
    assert len(second.thermite("brief", "--budget", "500")) <= 501


def test_in_the_worked_example_the_second_clone_skips_dead_ends_and_does_better(control):
    script = Path(__file__).parents[2] / "docs/example/two_clones.py"
    done = subprocess.run(
        [sys.executable, script], env=control.env | IDENTITY, capture_output=True, text=True, timeout=600
    )

    assert done.returncode == 0, done.stderr
    summaries = re.findall(r"(\d+) experiments for (\d+) ideas \d+ to (\d+)", done.stdout.replace(",", ""))
    first, second = [[int(number) for number in summary] for summary in summaries]
    assert (first[:2], second[:2]) == ([6, 6], [4, 8])
    assert second[2] < first[2]
    attempts = control.owner.get("/v1/kb/items", campaign="pack-table", kind="attempt")["items"]
    assert (len(attempts), len({attempt["run"] for attempt in attempts})) == (12, 2)
    assert all(control.owner.get(f"/v1/kb/items/{attempt['id']}")["diff"] for attempt in attempts)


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


@pytest.mark.parametrize("where", ["usual", "python", "in the tree", "shared"])
def test_hooks_that_exist_go_on_and_detach_leaves_no_trace(lab, where, monkeypatch):
    clone, bystander = lab.clone(attach=False), lab.clone("bystander", attach=False)
    hooks = {"in the tree": clone.path / "my hooks", "shared": lab.folder / "all hooks"}
    folder = hooks.get(where, clone.path / ".git/hooks")
    folder.mkdir(exist_ok=True)
    for name in ("pre-commit", "post-commit"):
        script = (
            f"#!{sys.executable}\nprint('{name}')\n"
            if where == "python"
            else '#!/bin/sh\nbasename "$0"\nexit\n'
        )
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    if where in hooks:
        for repo in (clone, bystander):
            repo.git("config", "core.hooksPath", "my hooks" if where == "in the tree" else str(folder))
    before = contents(folder), clone.git("status", "--porcelain"), clone.git("config", "--list")

    lab.attach(clone)
    lab.attach(clone)
    clone.commit("deeper", clone.edit("= 8", "= 9"))

    assert clone.said.split() == ["pre-commit", "post-commit"]
    assert clone.json("status")["running"] == "deeper"
    assert clone.git("status", "--porcelain") == before[1]
    assert where == "usual" or contents(folder) == before[0]
    bystander.commit("deeper", bystander.edit("= 8", "= 9"))
    assert "thermite" not in bystander.said
    tokens = lab.control.owner.get("/v1/tokens")["tokens"]
    assert [token["role"] for token in tokens if token["campaign"] == lab.campaign] == ["loop"]
    assert not files_holding(lab.control.token, clone.path / ".git")

    clone.thermite("detach")
    assert (contents(folder), clone.git("status", "--porcelain"), clone.git("config", "--list")) == before
    assert not (clone.path / ".git/thermite").exists()
    assert lab.campaign not in [token["campaign"] for token in lab.control.owner.get("/v1/tokens")["tokens"]]


def test_each_worktree_is_a_loop_of_its_own(lab):
    clone = lab.clone()
    clone.git("worktree", "add", "-q", "-b", "lane-2", str(lab.folder / "lane 2"))
    lane = Clone(lab.folder / "lane 2")
    lane.log(lane.git("rev-parse", "HEAD"), 2.01, "keep", "second baseline")
    lane.attempt("bolder", "0.04", "0.06", 2.1)

    attempts = lab.attempts(3)
    assert attempts["bolder"]["run"] != attempts["baseline"]["run"]
    clone.write(clone.edit("0.04", "0.06"))
    assert "0.04 → 0.06" in clone.thermite("check")
    with pytest.raises(Refusal, match="through the main one"):
        lane.thermite("detach")
    clone.thermite("detach")
    assert not list(clone.path.glob(".git/**/thermite"))


def test_a_loops_token_attaches_elsewhere_and_a_new_one_continues_its_run(lab, monkeypatch):
    def use_new_token(**scope):
        made = lab.control.owner.post("/v1/tokens", {"name": "elsewhere", **scope})
        monkeypatch.setenv("THERMITE_TOKEN", made["token"])
        return made["id"]

    monkeypatch.setenv("THERMITE_CONTROL_DIR", str(lab.folder / "nothing"))
    monkeypatch.setenv("CONTROL_URL", lab.control.url)
    clone = lab.clone(attach=False)
    for scope in ({"role": "viewer"}, {"role": "loop", "campaign": "another"}):
        use_new_token(**scope)
        with pytest.raises(Refusal, match="a loop's for campaign"):
            lab.attach(clone)
        assert not (clone.path / ".git/thermite").exists()
    token = use_new_token(role="loop", campaign=lab.campaign)
    lab.attach(clone)

    lab.control.owner.request("DELETE", f"/v1/tokens/{token}")
    clone.log(clone.commit("deeper", clone.edit("= 8", "= 9")), 2.1, "discard", "deeper")
    assert "refuses this loop's token" in clone.said
    use_new_token(role="loop", campaign=lab.campaign)
    lab.attach(clone)

    attempts = lab.attempts(2)
    assert attempts["deeper"]["run"] == attempts["baseline"]["run"]
    monkeypatch.delenv("THERMITE_TOKEN")
    monkeypatch.delenv("CONTROL_URL")
    command = [THERMITE, "kb", "read", str(attempts["deeper"]["id"]), "--diff"]
    clone.git("apply", "--reverse", given=subprocess.check_output(command, cwd=clone.path, text=True))
    assert (clone.path / "train.py").read_text() == TRAIN


def test_attaching_again_follows_a_control_to_its_new_port_and_continues_the_run(lab, monkeypatch):
    clone = lab.clone()
    settings = clone.path / ".git/thermite/settings.json"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        earlier = f"http://127.0.0.1:{closed.getsockname()[1]}"
        settings.write_text(settings.read_text().replace(lab.control.url, earlier))
        clone.attempt("deeper", "= 8", "= 9", 2.2)
        with monkeypatch.context() as elsewhere:
            elsewhere.setenv("THERMITE_CONTROL_DIR", str(lab.folder / "nothing"))
            with pytest.raises(Refusal, match=f"^cannot reach control at {earlier}"):
                lab.attach(clone)

        lab.attach(clone)

    assert len({attempt["run"] for attempt in lab.attempts(2).values()}) == 1
    tokens = lab.control.owner.get("/v1/tokens")["tokens"]
    assert [token["campaign"] for token in tokens].count(lab.campaign) == 1


def test_no_code_leaves_with_no_diffs_and_the_log_may_come_later(lab):
    clone = lab.clone(attach=False)
    (clone.path / "results.tsv").unlink()
    assert "does not exist yet" in lab.attach(clone, "--no-diffs", "--log", "out/my log.tsv")
    commit = clone.commit("an idea", clone.edit("0.04", "0.0777"))
    clone.write({"out/my log.tsv": f"{HEADER}{commit[:7]}\t2\tkeep\tan idea\nabcdef1\t2."})

    assert lab.attempts(1)["an idea"]["diff"] is None
    assert not files_holding("0.0777", lab.control.folder)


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


def test_a_broken_installation_does_not_fail_a_commit(lab):
    clone = lab.clone()
    (clone.path / ".git/thermite/experiment.json").write_text("{")
    clone.commit("deeper", clone.edit("= 8", "= 9"))
    assert clone.json("status")["running"] == "deeper"
    (clone.path / ".git/thermite/on-commit").write_text("exec /gone/python\n")
    clone.commit("deeper still", clone.edit("= 9", "= 10"))
    assert "the commit hook no longer runs" in clone.thermite("status")
