import json
import subprocess

import pytest

from kb.protocol.errors import Conflict
from thermite.agents.setting_up import LAST_STEPS, SKILL, set_up, undo
from thermite.loop.porting import port
from thermite.loop.state import Loop

LOCAL = ".claude/settings.local.json"


def sh(folder, script):
    script = f'git() {{ command git -c user.name=Test -c user.email=test@example.org "$@"; }}; {script}'
    return subprocess.check_output(["sh", "-ec", script], cwd=folder, text=True)


def files(root):
    found = [path for path in root.rglob("*") if ".git" not in path.parts] + [root / ".git/info/exclude"]
    return {path: path.is_file() and path.read_bytes() for path in found}


def problems(outcomes):
    return {outcome.path: outcome.problem for outcome in outcomes if outcome.problem}


@pytest.fixture
def loop(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))  # a user's own ignore rules would hide a fault
    sh(tmp_path, "git init -q 'my [lab]'; cd my*; git commit -qm Start --allow-empty")
    (tmp_path / "my [lab]/.git/info/exclude").write_text("theirs")
    return Loop.at(tmp_path / "my [lab]")


def test_every_agent_is_set_up_out_of_gits_sight_and_undone_without_a_trace(loop):
    before = files(loop.root)
    written = [outcome for agent in LAST_STEPS for outcome in set_up(loop, agent)]
    once = files(loop.root)

    assert problems(written + [outcome for agent in LAST_STEPS for outcome in set_up(loop, agent)]) == {}
    assert files(loop.root) == once
    assert all(once[loop.root / outcome.path] for outcome in written)
    assert once[loop.root / ".agents/skills/thermite/SKILL.md"] == SKILL.read_bytes()
    assert sh(loop.root, "git status --porcelain") == ""
    assert set(undo(loop)) == {outcome.path for outcome in written}
    assert files(loop.root) == before


def test_the_users_settings_stay_and_so_do_those_added_later(loop):
    theirs = {"permissions": {"allow": ["Bash(ls)"], "deny": []}, "hooks": {"SessionStart": [{"hooks": []}]}}
    (loop.root / ".claude").mkdir()
    (loop.root / LOCAL).write_text(json.dumps(theirs), encoding="utf-8-sig")
    set_up(loop, "claude-code")
    merged = json.loads((loop.root / LOCAL).read_text())
    assert merged["permissions"]["allow"][:2] == ["Bash(ls)", "Bash(thermite brief *)"]
    (loop.root / LOCAL).write_text(json.dumps(merged | {"model": "later"}))

    undo(loop)
    assert json.loads((loop.root / LOCAL).read_text()) == theirs | {"model": "later"}


@pytest.mark.parametrize(
    ("script", "path", "cause"),
    [
        ("echo {} > .codex/hooks.json; git add .", ".codex/hooks.json", "would be committed"),
        ("echo '!*.json' > .gitignore", ".codex/hooks.json", "would be committed"),
        ("echo '{\"hooks\": 3}' > .codex/hooks.json", ".codex/hooks.json", "hooks is not an object"),
        ("echo '{,' > .codex/hooks.json", ".codex/hooks.json", "line 1"),
        ("echo mine > .codex/rules/thermite.rules", ".codex/rules/thermite.rules", "there already"),
        ("ln -s .. .agents", ".agents/skills/thermite/SKILL.md", "out of this repository"),
    ],
)
def test_a_file_that_is_not_ours_to_write_is_left_and_named(loop, script, path, cause):
    sh(loop.root, f"mkdir -p .codex/rules; touch .codex/rules/theirs; {script}")
    before, status = files(loop.root), sh(loop.root, "git status --porcelain -uall")

    [(left, problem)] = problems(set_up(loop, "codex")).items()

    assert left == path
    assert cause in problem
    assert sh(loop.root, "git status --porcelain -uall") == status
    assert len(undo(loop)) == 2
    assert files(loop.root) == before


def test_a_linked_skills_folder_stays_out_of_commits(loop):
    sh(loop.root, "mkdir .claude skills; ln -s ../skills .claude/skills; git add .; git commit -qm Link")
    assert problems(set_up(loop, "claude-code")) == {}
    assert (loop.root / "skills/thermite/SKILL.md").exists()
    assert sh(loop.root, "git status --porcelain") == ""


def test_undoing_one_worktree_leaves_another_as_it_is(loop):
    sh(loop.root, "git worktree add -q ../second")
    second = Loop.at(loop.root.parent / "second")
    set_up(loop, "pi"), set_up(second, "pi")

    undo(loop)
    assert sh(second.root, "git status --porcelain") == ""
    assert len(undo(second)) == 2


@pytest.mark.parametrize("path", [".mcp.json", ".codex/rules/all.rules", ".husky/pre-commit"])
def test_port_may_leave_the_sandbox_so_it_writes_no_settings(loop, path):
    with pytest.raises(Conflict, match="is hidden"):
        port(root=loop.root, items=[{"diff": f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x = 1\n"}])
