"""Attaching and detaching: a loop's hooks, worktrees, token and options."""

import socket
import subprocess
import sys

import pytest

from kb.protocol.errors import Refusal
from tests.disk import contents, files_holding
from tests.e2e.control import THERMITE, wait_for
from tests.e2e.loops.lab import TRAIN, Clone
from tests.thermite.loop.repos import HEADER
from thermite.loop import installing
from thermite.loop.state import Loop

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]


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

    theirs = [line for line in clone.said.splitlines() if "no answer in time" not in line]  # a busy machine
    assert theirs == ["pre-commit", "post-commit"]
    assert clone.json("status")["running"] == "deeper"
    assert clone.git("status", "--porcelain") == before[1]
    assert where == "usual" or contents(folder).items() >= before[0].items()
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
    settings = clone.git("config", "thermite.settings")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        earlier = f"http://127.0.0.1:{closed.getsockname()[1]}"
        clone.git("config", "thermite.settings", settings.replace(lab.control.url, earlier))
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


def test_a_broken_installation_does_not_fail_a_commit(lab):
    clone = lab.clone()
    (clone.path / ".git/thermite/experiment.json").write_text("{")
    clone.commit("deeper", clone.edit("= 8", "= 9"))
    assert clone.json("status")["running"] == "deeper"
    clone.git("config", "thermite.hook", "/gone/python")
    clone.commit("deeper still", clone.edit("= 9", "= 10"))
    assert clone.json("status")["hook"]
    clone.commit("deepest", clone.edit("= 10", "= 11"))
    assert "deepest" in clone.json("status")["running"]


def test_a_displaced_hook_is_put_back_with_no_command(lab):
    clone = lab.clone()
    clone.git("config", "core.hooksPath", ".husky/_")
    wait_for(lambda: installing.is_installed(Loop.at(clone.path)), "the hook", seconds=30)
    clone.commit("deeper", clone.edit("= 8", "= 9"))
    assert clone.json("status")["running"] == "deeper"
