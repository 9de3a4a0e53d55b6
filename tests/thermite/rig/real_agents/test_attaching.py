"""What `thermite attach --agent` writes, and the plugin, read by the real programs in their sandboxes."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.thermite.rig.real_agents.scene import ASK, CONTROL_PORT, MODEL_PORT, ROOT, TO_THE_STAND_IN, play

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]

START = {
    "claude-code": ["claude", "--print"],
    # A user trusts the hook once, in the program's own screen.
    "codex": ["codex", "exec", "--sandbox", "workspace-write", "--trust", "--dangerously-bypass-hook-trust"],
    "opencode": ["opencode", "run", "--title", "Test"],
    "pi": ["pi", "--approve", "--print"],
}
SANDBOXED = ("claude-code", "codex")
HABIT = "Rerun a doubtful win"
LOOP = r"""
git config --global user.name Test; git config --global user.email test@example.org
git init -q; echo 'MLP_RATIO = 4' > train.py; echo results.tsv > .gitignore
echo "echo MLP_RATIO = 6 > train.py" > edit.sh
printf 'echo "c3\t0.75\tkeep\tsparse attention" >> results.tsv' > log.sh
git add .; git commit -qm baseline
printf 'commit\tval_loss\tstatus\tdescription\n' > results.tsv
printf 'a1\t2.0\tkeep\tbaseline\nb2\t1.5\tkeep\tweight tying\n' >> results.tsv
"""


def shell(agent, command):
    if agent == "codex":
        return "exec_command", {"cmd": command, "yield_time_ms": 30_000, "login": False}
    return ("Bash" if agent == "claude-code" else "bash"), {"command": command, "description": "Run it"}


def start(agent):
    return [*START[agent], *TO_THE_STAND_IN[agent], "Go on"]


@pytest.fixture
def folder(tmp_path):
    sandbox = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
    theirs = [f"Bash({name} *)" for name in ("sh", "curl", "git")]
    provider = {"baseUrl": f"http://127.0.0.1:{MODEL_PORT}"}
    for name, settings in {
        ".claude/settings.json": {"sandbox": sandbox, "permissions": {"allow": theirs}},
        ".claude.json": {"projects": {str(tmp_path / "project"): {"hasTrustDialogAccepted": True}}},
        ".pi/agent/models.json": {"providers": {"anthropic": provider}},
        ".pi/agent/settings.json": {"compaction": {"keepRecentTokens": 1}},
    }.items():
        (tmp_path / "home" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "home" / name).write_text(json.dumps(settings))
    return tmp_path


def attached(agent):
    return ["sh", "-ec", f"{LOOP}thermite attach --campaign lm" + (f" --agent {agent}" if agent else "")]


@pytest.mark.parametrize("agent", START)
def test_the_agent_is_briefed_and_only_our_commands_leave_its_sandbox(folder, agent):
    health = f"curl -sS -m 5 --noproxy '*' http://127.0.0.1:{CONTROL_PORT}/v1/health"
    commands = ["thermite brief", 'thermite check "shared embeddings" --also "weight tying"', "sh edit.sh"]
    commands += ['thermite check --starting "widen the MLP"', "thermite status", health]
    commands += ["thermite next", 'thermite note --kind lesson "Mind the memory"', "thermite port 999"]
    after = ["sh", "-ec", "git checkout -q .; git status --porcelain; (thermite brief; thermite detach) >&2"]
    calls = [shell(agent, command) for command in commands]
    _, worked, detached = play(folder, agent, [attached(agent), start(agent), after], calls, control=True)

    opening = json.dumps(worked.requests[0])
    assert HABIT in opening
    assert "val_loss 1.5" in opening
    assert "val_loss 1.5" in worked.results[0]
    assert "1 won" in worked.results[1]
    assert "Running: widen the MLP" in worked.results[4]
    assert ("curl: (7)" if agent in SANDBOXED else '"ok"') in worked.results[5]
    assert "confirm" in worked.results[6]
    assert "Mind the memory" in detached.err
    assert "999" in worked.results[8]
    assert not any("cannot reach" in result for result in worked.results)
    assert detached.out == ""
    assert not list((folder / "project").glob("*/**/*thermite*/SKILL.md"))


@pytest.mark.parametrize("agent", START)
def test_a_new_brief_follows_a_compaction(folder, agent):
    calls = [shell(agent, "sh log.sh")]
    commands = [attached(agent), start(agent), ["thermite", "detach"]]
    _, worked, _ = play(folder, agent, commands, calls, control=True, fills_context=True)

    assert "val_loss 0.75" not in json.dumps(worked.requests[0])
    assert "val_loss 0.75" in json.dumps(worked.requests[-1])
    assert HABIT in json.dumps(worked.requests[-1])


@pytest.mark.parametrize(("agent", "verb"), [("claude-code", "install"), ("codex", "add")])
def test_the_repository_installs_as_a_plugin(folder, agent, verb):
    for name in subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")[:-1]:
        (folder / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / "clone" / name)
    plugin = [START[agent][0], "plugin"]
    commands = [[*plugin, "marketplace", "add", str(folder / "clone")], [*plugin, verb, "thermite@thermite"]]
    commands += [attached(None), start(agent), ["thermite", "detach"], start(agent)]
    *_, inside, _, outside = play(folder, agent, commands, control=True)

    assert "val_loss 1.5" in json.dumps(inside.requests[0])
    assert HABIT not in json.dumps(outside.requests[0])
    assert "thermite:thermite" in json.dumps(outside.requests[0])


def test_pi_answers_as_a_command_with_no_tools(folder):
    command = " ".join(["pi --print --no-tools", *TO_THE_STAND_IN["pi"]])
    [asked] = play(folder, "pi", [[sys.executable, "-c", ASK, command, "Tag"]], answer='{"tries": [1]}')
    assert (asked.out, asked.requests[0].get("tools") or None) == ("{'tries': [1]}\n", None)
