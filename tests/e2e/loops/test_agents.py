"""`attach --agent` and its hook on the command line. The real programs read them in rig/real_agents."""

import pytest

from kb.protocol.errors import Refusal
from thermite.agents.setting_up import set_up
from thermite.loop.state import Loop

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]


def test_an_agent_is_set_up_briefed_and_undone(lab):
    clone = lab.clone(attach=False)
    with pytest.raises(Refusal, match="--agent: must be one of claude-code"):
        lab.attach(clone, "--agent", "claude")
    assert clone.thermite("session-start") == ""

    assert ".codex/rules/thermite.rules: lets `thermite brief" in lab.attach(clone, "--agent", "codex")
    assert ".pi/extensions/thermite.js" in clone.thermite("attach", "--agent", "pi")
    said = clone.thermite("session-start")
    assert said.startswith("# Experiments with Thermite")
    assert said.endswith(clone.thermite("brief"))

    clone.git("worktree", "add", "-q", "../second")
    set_up(Loop.at(lab.folder / "second"), "opencode")
    assert len(clone.json("detach")["undone"]) == 6
    assert not (lab.folder / "second/.opencode").exists()
    assert not any((clone.path / name).exists() for name in (".agents", ".codex", ".pi"))


def test_the_steps_are_still_given_when_control_refuses(lab):
    clone = lab.clone()
    (clone.path / ".git/thermite/token").write_text("revoked")
    said = clone.thermite("session-start")
    assert "Rerun a doubtful win" in said
    assert "There is no brief just now" in said
