"""The options that take Claude Code's, Codex's and opencode's tools away, and how each takes its settings."""

import json
import os
import tomllib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

EXECUTABLES = {"claude-code": "claude", "codex": "codex", "opencode": "opencode"}
_CODEX_FEATURES = ("apps", "plugins", "hooks", "goals", "image_generation", "view_image", "sleep_tool")
_CODEX_MODEL_KEYS = (
    *("model", "model_provider", "model_providers", "model_reasoning_effort"),
    *("openai_base_url", "cli_auth_credentials_store"),
)


@dataclass(frozen=True)
class Launch:
    arguments: list[str]
    variables: dict[str, str] = field(default_factory=dict)


def restricted_claude_code(*, tools: str) -> Launch:
    arguments = ["--strict-mcp-config", "--disable-slash-commands", "--tools", tools]
    # Even with no tools, `@path` in a prompt would attach that file.
    return Launch(arguments, {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"})


def restricted_codex(*, shell: bool) -> Launch:
    """Of the user's settings, keeps only those that say which model to ask and where."""
    config: dict[str, Any] = {}
    with suppress(OSError, ValueError):
        home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        theirs = tomllib.loads((home / "config.toml").read_text(encoding="utf-8"))
        config = {key: theirs[key] for key in _CODEX_MODEL_KEYS if key in theirs}
    variables = _take_out_secrets(config.get("model_providers", {}))
    config |= {"web_search": "disabled", "agents.enabled": False, "features.shell_tool": shell}
    config |= {f"features.{name}": False for name in _CODEX_FEATURES}
    arguments = ["--sandbox", "read-only", "--ignore-user-config", "--ignore-rules"]
    return Launch([*arguments, *codex_options(config)], variables)


def _take_out_secrets(providers: dict[str, Any]) -> dict[str, str]:
    """Moves tokens and headers to the returned variables, since other users can read a command line."""
    variables: dict[str, str] = {}

    def variable_for(secret: str) -> str:
        variables[name := f"THERMITE_PROVIDER_SECRET_{len(variables)}"] = secret
        return name

    for provider in providers.values():
        if token := provider.pop("experimental_bearer_token", None):
            provider.setdefault("env_key", variable_for(token))
        for header, value in provider.pop("http_headers", {}).items():
            provider.setdefault("env_http_headers", {}).setdefault(header, variable_for(value))
    return variables


def codex_options(config: dict[str, Any]) -> list[str]:
    return [part for key, value in config.items() for part in ("-c", f"{key}={_toml(value)}")]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(inner)}" for key, inner in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def opencode_run(*, title: str, rules: dict[str, Any], servers: dict[str, Any], in_project: bool) -> Launch:
    """`rules` are the agent's permissions. They come after the user's, and the last that matches holds."""
    config = {"mcp": servers, "agent": {"thermite": {"mode": "primary", "permission": rules}}}
    variables = {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}
    if not in_project:  # it would look for settings in every folder above its own, such as /tmp
        variables["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
    # With a title given, no call of the model is spent on making one.
    return Launch(["run", "--agent", "thermite", "--title", title], variables)
