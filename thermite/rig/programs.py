"""Starts Claude Code, Codex or opencode for one shift, with its servers and no more than its role allows.

A worker keeps the user's own settings, and gains what a trial needs. The planner and the advisors get only
the tools that their role has. Each program reads the brief from standard input.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thermite.agents.restricting import (
    EXECUTABLES,
    Launch,
    codex_options,
    opencode_run,
    restricted_claude_code,
    restricted_codex,
)
from thermite.rig.handover import OWN_SERVER, Handover


@dataclass(frozen=True)
class Program:
    executable: str
    launch: Callable[[Handover], Launch]


def _claude_code(given: Handover) -> Launch:
    allowed = [f"mcp__{_tool_prefix(name)}" for name in given.servers]
    arguments = ["--mcp-config", given.mcp_file, *(["--add-dir", given.readable] if given.readable else [])]
    variables: dict[str, str] = {}
    if given.area:
        # Other agents wrote some of the brief, and `@path` in a prompt attaches that file without asking.
        brief = Path(given.brief_file)
        brief.write_bytes(re.sub(rb"(?<!\w)@", rb"\\@", brief.read_bytes()))
        # In a rule, `//` starts an absolute path, and brackets and stars are patterns. A parenthesis ends
        # the rule even when it is escaped, so a pattern stands for it.
        area = re.sub(r"[()]", "?", re.sub(r"[][*?\\]", r"\\\g<0>", given.area))
        allowed += ["Bash(thermite-trial *)", "Edit(./**)", f"Edit(/{area}/**)"]
    else:
        # --restricted sets the user's allow rules aside, and keeps the file tools inside the folders given.
        restricted = restricted_claude_code(tools="Read,Grep,Glob" if given.readable else "")
        arguments, variables = [*arguments, "--restricted", *restricted.arguments], restricted.variables
    # --print comes last, to end the lists before it.
    return Launch([*arguments, *(["--allowedTools", *allowed] if allowed else []), "--print"], variables)


def _codex(given: Handover) -> Launch:
    # A login shell would reset PATH, and lose `thermite-trial`.
    config: dict[str, Any] = {"allow_login_shell": False, "approval_policy": "never"}
    config["mcp_optional_startup_grace_ms"] = 0  # else it goes on without a server that takes over a second
    variables: dict[str, str] = {}
    for number, (name, server) in enumerate(given.servers.items()):
        # Headers hold tokens, and other users can read a command line.
        headers = {header: f"THERMITE_MCP_{number}_{place}" for place, header in enumerate(server["headers"])}
        variables |= {variable: server["headers"][header] for header, variable in headers.items()}
        config[f"mcp_servers.{_tool_prefix(name)}"] = {
            "url": server["url"],
            "env_http_headers": headers,
            "default_tools_approval_mode": "approve",
        }
    if OWN_SERVER in given.servers:
        # Codex merges this with the user's entry of the same name, which is usually control's.
        own = {"bearer_token_env_var": "THERMITE_TRIAL_TOKEN", "enabled": True, "required": True}
        config[f"mcp_servers.{OWN_SERVER}"] |= own
    arguments = ["exec", "--skip-git-repo-check"]
    if given.area:
        arguments += ["--sandbox", "workspace-write", "--add-dir", given.area]
        config["sandbox_workspace_write.network_access"] = True  # it cannot be opened to the harness alone
    else:
        restricted = restricted_codex(shell=bool(given.readable))  # a shell is its only way to read files
        arguments, variables = arguments + restricted.arguments, variables | restricted.variables
    return Launch([*arguments, *codex_options(config)], variables)


def _opencode(given: Handover) -> Launch:
    rules: dict[str, Any] = {} if given.area else {"*": "deny"}
    rules |= {f"{_tool_prefix(name)}_*": "allow" for name in given.servers}
    if given.readable:
        rules["external_directory"] = {f"{given.readable}/*": "allow"}
    if given.area:
        rules["bash"] = {"thermite-trial *": "allow"}
        # Paths to edit are matched relative to the project, so only their ends are known here.
        run, lane = given.variables["THERMITE_RUN"], given.variables["THERMITE_LANE"]
        rules["edit"] = {f"*/research/{run}/*": "deny", f"*/research/{run}/work/{lane}/*": "allow"}
    elif given.readable:
        rules |= dict.fromkeys(("read", "grep", "glob"), "allow")
    remote = {"type": "remote", "enabled": True, "oauth": False}
    servers = {name: server | remote for name, server in given.servers.items()}
    title = f"Thermite: {given.variables['THERMITE_RUN']}"
    return opencode_run(title=title, rules=rules, servers=servers, in_project=bool(given.area))


def _tool_prefix(server: str) -> str:
    """A server's name as these programs spell it in the names of its tools."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", server)


PROGRAMS = {
    "claude-code": Program(EXECUTABLES["claude-code"], _claude_code),
    "codex": Program(EXECUTABLES["codex"], _codex),
    "opencode": Program(EXECUTABLES["opencode"], _opencode),
}
