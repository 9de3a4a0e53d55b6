import json
import subprocess

import pytest

from kb.protocol.errors import Refusal
from tests.thermite.workspace.notes import run, write
from thermite.workspace.claude_code import init_instance

SETTINGS, SERVERS = ".claude/settings.json", ".mcp.json"


def load(file):
    return json.loads(file.read_text())


def save(file, settings):
    file.parent.mkdir(exist_ok=True)
    file.write_text(settings if isinstance(settings, str) else json.dumps(settings), encoding="utf-8-sig")


def hook_commands(instance):
    groups = load(instance / SETTINGS)["hooks"]["SessionStart"]
    return [hook["command"] for group in groups for hook in group["hooks"]]


def test_a_fresh_instance_is_set_up(tmp_path):
    instance = tmp_path / "new"
    assert run(instance, "init").exit_code == 0
    settings = load(instance / SETTINGS)
    assert list((instance / "knowledge").iterdir()) == []
    assert settings["autoMemoryEnabled"] is False
    assert "Edit(/knowledge/**)" in settings["permissions"]["allow"]
    assert settings["permissions"]["ask"] == ["Edit(/knowledge/common.md)"]
    assert settings["enabledMcpjsonServers"] == list(load(instance / SERVERS)["mcpServers"])


def test_existing_settings_are_kept(instance):
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": "date"}]}], "Stop": []}
    save(
        instance / SETTINGS,
        {"env": {"É": "1"}, "permissions": {"allow": ["a"], "deny": ["b"]}, "hooks": hooks},
    )
    save(instance / SERVERS, {"mcpServers": {"other": {"command": "x"}}})
    (instance / SERVERS).chmod(0o600)
    init_instance(instance=instance)
    settings = load(instance / SETTINGS)
    assert settings["env"] == {"É": "1"}
    assert (settings["permissions"]["allow"][0], settings["permissions"]["deny"]) == ("a", ["b"])
    assert (hook_commands(instance)[:-1], settings["hooks"]["Stop"]) == (["date"], [])
    assert load(instance / SERVERS)["mcpServers"]["other"] == {"command": "x"}
    assert (instance / SERVERS).stat().st_mode & 0o777 == 0o600


def test_the_second_time_changes_nothing(instance):
    init_instance(instance=instance)
    before = {path: path.stat().st_mtime_ns for path in instance.rglob("*")}
    assert init_instance(instance=instance) == []
    assert {path: path.stat().st_mtime_ns for path in instance.rglob("*")} == before


def test_the_hook_runs_from_anywhere_and_follows_a_moved_instance(instance, tmp_path):
    write(instance, "common.md")
    init_instance(instance=instance)
    moved = instance.rename(tmp_path / "it's $HOME")
    init_instance(instance=moved)
    (command,) = hook_commands(moved)
    (tmp_path / "typer.py").write_text("raise SystemExit(3)")
    done = subprocess.run(command, shell=True, cwd=tmp_path, env={}, capture_output=True, text=True)
    assert done.stdout.startswith('<knowledge source="knowledge/common.md">\n---\n')
    assert load(moved / SERVERS)["mcpServers"]["thermite-workspace"]["args"][-1] == str(moved)


def test_the_owners_own_hook_and_server_stay(instance):
    hook = {"type": "command", "command": "uv run thermite workspace context"}
    servers = {"mcpServers": {"thermite-workspace": {"command": "uv", "args": ["run", "thermite"]}}}
    save(instance / SETTINGS, {"hooks": {"SessionStart": [{"hooks": [hook]}]}})
    save(instance / SERVERS, servers)
    assert init_instance(instance=instance) == [SETTINGS]
    assert hook_commands(instance) == [hook["command"]]


@pytest.mark.parametrize(
    "broken", ['{"a": 1,}', "[]", '{"mcpServers": []}', "[" * 5000], ids=lambda t: t[:20]
)
def test_a_file_that_cannot_be_merged_is_named_and_nothing_is_written(tmp_path, broken):
    save(tmp_path / SERVERS, broken)
    with pytest.raises(Refusal, match=r"\.mcp\.json, so nothing was changed"):
        init_instance(instance=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [SERVERS]
    assert (tmp_path / SERVERS).read_text(encoding="utf-8-sig") == broken


def test_init_says_that_the_folder_must_be_trusted(instance):
    assert "only in a folder that you have trusted" in run(instance, "init").stderr


@pytest.mark.parametrize("others", [[], [{"type": "command", "command": "date"}]])
def test_a_released_hook_is_kept_from_resumed_conversations_and_the_owners_are_not(instance, others):
    released = {"type": "command", "command": "python -P -m thermite workspace context --dir /old"}
    save(instance / SETTINGS, {"hooks": {"SessionStart": [{"hooks": [*others, released]}]}})
    init_instance(instance=instance)

    *theirs, ours = load(instance / SETTINGS)["hooks"]["SessionStart"]
    assert theirs == ([{"hooks": others}] if others else [])
    assert (ours["matcher"], len(ours["hooks"])) == ("startup|clear", 1)
