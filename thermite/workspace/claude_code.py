"""Sets an instance up for Claude Code, keeping the settings that it already has."""

import copy
import shlex
import sys
from pathlib import Path
from typing import Any

from kb.protocol.errors import Refusal
from thermite.agents.settings_files import Settings, add, load, save, section
from thermite.workspace.directory import knowledge_dir

SERVER = "thermite-workspace"
ALLOWED = ["Edit(/knowledge/**)", f"mcp__{SERVER}__index", f"mcp__{SERVER}__validate"]
ASKED = ["Edit(/knowledge/common.md)"]
# Not `resume` or `compact`: a change to the common note reaches only conversations started after it.
NEW_CONVERSATIONS = "startup|clear"
TRUST_NOTICE = (
    "Claude Code may write notes and call the server’s tools only in a folder that you have trusted: "
    "run `claude` there once, and accept its question."
)

# Run by interpreter, because a virtual environment is seldom on an agent's PATH.
# -P keeps the instance's own Python files from shadowing installed modules.
_LAUNCH = ["-P", "-m", "thermite", "workspace"]


def init_instance(*, instance: Path) -> list[str]:
    """Returns the paths that it made or changed. Nothing is written unless both files can be merged."""
    instance = instance.resolve()
    merged = {}
    for name, merge in [(".claude/settings.json", _merge_settings), (".mcp.json", _merge_servers)]:
        try:
            before = load(instance / name)
            after = copy.deepcopy(before)
            merge(after, instance)
        except (ValueError, RecursionError) as error:
            raise Refusal(f"cannot merge into {instance / name}, so nothing was changed: {error}") from None
        if after != before:
            merged[name] = after

    instance.mkdir(parents=True, exist_ok=True)
    directory = knowledge_dir(instance)
    made = [] if directory.exists() else ["knowledge/"]
    directory.mkdir(exist_ok=True)
    for name, settings in merged.items():
        save(instance / name, settings)
    return [*made, *merged]


def _merge_settings(settings: Settings, instance: Path) -> None:
    settings["autoMemoryEnabled"] = False
    add(settings, {"permissions": {"allow": ALLOWED, "ask": ASKED}, "enabledMcpjsonServers": [SERVER]})
    _merge_hook(section(section(settings, "hooks", dict), "SessionStart", list), instance)


def _merge_hook(groups: list[Any], instance: Path) -> None:
    command = shlex.join([sys.executable, *_arguments("context", instance)])
    for group in groups:
        for hook in group.get("hooks") or [] if isinstance(group, dict) else []:
            existing = str(hook.get("command")) if isinstance(hook, dict) else ""
            if "thermite workspace context" not in existing:
                continue
            # A hook that the owner wrote stays as it is. Ours is updated, as the instance may have moved.
            if _is_ours(shlex.split(existing)[1:]):
                hook["command"] = command
                if len(group["hooks"]) == 1:
                    group.setdefault("matcher", NEW_CONVERSATIONS)
                elif "matcher" not in group:  # a matcher here would also hold back the owner's hooks
                    group["hooks"].remove(hook)
                    groups.append({"matcher": NEW_CONVERSATIONS, "hooks": [hook]})
            return
    groups.append({"matcher": NEW_CONVERSATIONS, "hooks": [{"type": "command", "command": command}]})


def _merge_servers(settings: Settings, instance: Path) -> None:
    server = section(section(settings, "mcpServers", dict), SERVER, dict)
    if not server or _is_ours(server.get("args")):
        server.update(type="stdio", command=sys.executable, args=_arguments("mcp", instance))


def _arguments(verb: str, instance: Path) -> list[str]:
    return [*_LAUNCH, verb, "--dir", str(instance)]


def _is_ours(arguments: object) -> bool:
    return isinstance(arguments, list) and arguments[:-3] == _LAUNCH
