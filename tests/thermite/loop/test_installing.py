"""The hook beside the user's own, and beside the real husky, lefthook and pre-commit."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.thermite.loop.repos import IDENTITY, Repo
from thermite.loop import installing, state
from thermite.loop.state import Loop, LoopSettings

pytestmark = pytest.mark.sqlite

PATH = os.pathsep.join(
    [str(Path(sys.executable).parent), f"{sys.prefix}/node_modules/.bin", os.environ["PATH"]]
)
SCRIPT = "echo theirs >> .git/ran"
HOOK = {"id": "a", "name": "a", "entry": f"sh -c '{SCRIPT}'", "language": "system", "always_run": True}
TOOLS = {
    "husky": (["husky"], {".husky/post-commit": SCRIPT}),
    "lefthook": (
        ["lefthook", "install"],
        {"lefthook.json": {"post-commit": {"commands": {"a": {"run": SCRIPT}}}}},
    ),
    "pre-commit": (
        ["pre-commit", "install", "--hook-type", "post-commit"],
        {
            ".pre-commit-config.yaml": {
                "repos": [{"repo": "local", "hooks": [HOOK | {"stages": ["post-commit"]}]}]
            }
        },
    ),
}


@pytest.fixture
def repo(tmp_path, monkeypatch):
    for name, value in (IDENTITY | {"PATH": PATH, "PRE_COMMIT_HOME": str(tmp_path / "cache")}).items():
        monkeypatch.setenv(name, value)
    ours = [
        "/bin/sh",
        "-c",
        'echo ours >> "$(git rev-parse --git-common-dir)/ran"',
        str(Path(state.__file__).parents[2]),
    ]
    monkeypatch.setattr(state, "command_for", lambda module: ours)
    repo = Repo.new(tmp_path / "my [loop]")
    repo.commit("start", {"train.py": "LR = 1\n"})
    return repo


def attach(repo):
    loop = Loop.at(repo.path)
    installing.use_this_installation(loop)
    loop.store_settings(loop.folder, LoopSettings("http://control.invalid", "token", "lab"))
    installing.repair(loop)
    return loop


def hooks_that_run(repo, main=None):
    (ran := (main or repo).path / ".git/ran").write_text("")
    repo.git("commit", "-q", "--allow-empty", "-m", "try")
    assert "thermite" not in repo.said
    return sorted(ran.read_text().split())


@pytest.mark.parametrize("is_first", [True, False], ids=["before attach", "after attach"])
@pytest.mark.parametrize("tool", TOOLS)
def test_a_hook_manager_and_the_hook_both_run_once(repo, tool, is_first):
    command, files = TOOLS[tool]
    if not shutil.which(command[0]):
        pytest.skip(f"needs {tool}")

    def install_tool():
        subprocess.run(command, cwd=repo.path, check=True, capture_output=True)

    repo.commit(
        "hooks", {name: text if tool == "husky" else json.dumps(text) for name, text in files.items()}
    )
    if is_first:
        install_tool()
    loop = attach(repo)
    for _ in range(2):
        install_tool()
        installing.repair(loop)
        assert hooks_that_run(repo) == ["ours", "theirs"]
    attach(repo)
    assert (hooks_that_run(repo), installing.is_installed(loop)) == (["ours", "theirs"], True)

    install_tool()
    installing.uninstall(loop)
    assert hooks_that_run(repo) == ["theirs"]
    assert "thermite" not in repo.git("config", "--list")


def with_own_hooks(repo):
    repo.commit(
        "hooks", {"hooks/post-commit": '#!/bin/sh\necho theirs >> "$(git rev-parse --git-common-dir)/ran"\n'}
    )
    (repo.path / "hooks/post-commit").chmod(0o755)
    repo.git("commit", "-qam", "run it")
    repo.git("config", "core.hooksPath", "hooks")


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_a_move_or_a_copy_turns_no_hook_off(repo, tmp_path, relocate):
    with_own_hooks(repo)
    attach(repo)
    relocate(repo.path, tmp_path / "elsewhere")
    shutil.rmtree(repo.path, ignore_errors=True)
    moved, lane = Repo(tmp_path / "elsewhere"), Repo(tmp_path / "lane")
    assert hooks_that_run(moved) == ["ours", "theirs"]

    moved.git("worktree", "add", "-q", str(lane.path))
    assert hooks_that_run(lane, moved) == ["theirs"]
    installing.repair(Loop.at(moved.path))
    assert hooks_that_run(lane, moved) == ["ours", "theirs"]


def test_nothing_that_a_sandbox_leaves_writable_decides_what_runs_or_where_it_sends(repo):
    with_own_hooks(repo)
    loop = attach(repo)
    repo.write({".git/thermite/on-commit": "echo planted >> .git/ran\n"})
    repo.write(
        {".git/thermite/settings.json": json.dumps(LoopSettings("http://other.invalid", "t", "c")._asdict())}
    )
    installing.repair(loop)
    assert (hooks_that_run(repo), loop.settings.url) == (["ours", "theirs"], "http://control.invalid")
    (loop.folder / "token").unlink()
    assert not loop.is_attached


@pytest.mark.parametrize("had_hooks_path", [False, True])
def test_the_hook_of_the_last_release_is_moved_out_of_a_sandboxs_reach(repo, had_hooks_path):
    loop = Loop.at(repo.path)
    settings = LoopSettings("http://control.invalid", "token", "lab")
    repo.write({".git/thermite/settings.json": json.dumps(settings._asdict()), ".git/thermite/on-commit": ""})
    if had_hooks_path:
        with_own_hooks(repo)
        replaced = {"scope": "local", "theirs": "hooks", "ours": str(loop.shared / "hooks")}
        repo.write({".git/thermite/hooks.json": json.dumps(replaced), ".git/thermite/hooks/post-commit": ""})
        repo.git("config", "core.hooksPath", replaced["ours"])
    else:
        line = 'sh "$(dirname "$0")/../thermite/on-commit" || true  # `thermite detach` removes this line'
        repo.write({".git/hooks/post-commit": f"#!/bin/sh\n{line}\n{SCRIPT}\n"})
        (repo.path / ".git/hooks/post-commit").chmod(0o755)

    installing.repair(loop)

    assert (hooks_that_run(repo), loop.settings) == (["ours", "theirs"], settings)
    assert [path.name for path in loop.folder.iterdir()] == ["token"]


def test_a_worktree_with_hooks_of_its_own_disturbs_no_other(repo, tmp_path):
    with_own_hooks(repo)
    repo.git("config", "--unset", "core.hooksPath")
    repo.git("config", "extensions.worktreeConfig", "true")
    repo.git("worktree", "add", "-q", str((lane := Repo(tmp_path / "lane")).path))
    lane.git("config", "--worktree", "core.hooksPath", "hooks")
    main = attach(repo)
    for loop in (Loop.at(lane.path), main):
        installing.repair(loop)
    assert (hooks_that_run(repo), hooks_that_run(lane, repo)) == (["ours"], ["ours", "theirs"])


def test_another_repository_is_no_worktree_though_git_lists_it(repo, tmp_path):
    other = Repo.new(tmp_path / "other")
    repo.git("worktree", "add", "-q", str(tmp_path / "lane"))
    assert len(Loop.at(repo.path).with_worktrees()) == 2
    repo.write({".git/worktrees/lane/gitdir": f"{other.path}/.git\n"})
    assert Loop.at(repo.path).with_worktrees() == [Loop.at(repo.path)]
