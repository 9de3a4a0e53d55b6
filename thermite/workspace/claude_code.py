"""Sets an instance up for Claude Code, keeping the settings that it already has."""

import copy
import json
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from kb.protocol.errors import Refusal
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

Settings = dict[str, Any]


def init_instance(*, instance: Path) -> list[str]:
    """Returns the paths that it made or changed. Nothing is written unless both files can be merged."""
    instance = instance.resolve()
    merged = {}
    for name, merge in [(".claude/settings.json", _merge_settings), (".mcp.json", _merge_servers)]:
        try:
            before = _load(instance / name)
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
        _save(instance / name, settings)
    return [*made, *merged]


def _merge_settings(settings: Settings, instance: Path) -> None:
    settings["autoMemoryEnabled"] = False
    permissions = _section(settings, "permissions", dict)
    _add_missing(_section(permissions, "allow", list), ALLOWED)
    _add_missing(_section(permissions, "ask", list), ASKED)
    _add_missing(_section(settings, "enabledMcpjsonServers", list), [SERVER])

    _merge_hook(_section(_section(settings, "hooks", dict), "SessionStart", list), instance)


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
    server = _section(_section(settings, "mcpServers", dict), SERVER, dict)
    if not server or _is_ours(server.get("args")):
        server.update(type="stdio", command=sys.executable, args=_arguments("mcp", instance))


def _arguments(verb: str, instance: Path) -> list[str]:
    return [*_LAUNCH, verb, "--dir", str(instance)]


def _is_ours(arguments: object) -> bool:
    return isinstance(arguments, list) and arguments[:-3] == _LAUNCH


def _section(settings: Settings, key: str, kind: type) -> Any:
    if settings.get(key) is None:
        settings[key] = kind()
    if not isinstance(settings[key], kind):
        raise ValueError(f"{key} is not {'a list' if kind is list else 'an object'}")
    return settings[key]


def _add_missing(present: list[Any], wanted: list[str]) -> None:
    present.extend(entry for entry in wanted if entry not in present)


def _load(file: Path) -> Settings:
    if not file.exists():
        return {}
    if not file.is_file():
        raise ValueError("it is not a regular file")
    data = file.read_bytes()
    settings = json.loads(data) if data.strip() else {}
    if not isinstance(settings, dict):
        raise ValueError("it is not a JSON object")
    return settings


def _save(file: Path, settings: Settings) -> None:
    """Replaces the file in one step. It may hold secrets or be a link, so its mode and the link stay."""
    file = file.resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.thermite-new")
    draft.touch()
    if file.exists():
        shutil.copymode(file, draft)
    text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    draft.write_text(text, encoding="utf-8", errors="backslashreplace")
    draft.replace(file)
