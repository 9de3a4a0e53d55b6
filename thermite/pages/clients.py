"""How each MCP client is told of control."""

import json
import shlex
from typing import NamedTuple


class Setup(NamedTuple):
    client: str
    where: str
    text: str


def client_setups(url: str, token: str) -> list[Setup]:
    bearer = f"Bearer {token}"
    server = {"url": url, "headers": {"Authorization": bearer}}
    return [
        Setup(
            "Claude Code",
            "Run this in your project.",
            f'claude mcp add --transport http thermite {shlex.quote(url)} --header "Authorization: {bearer}"',
        ),
        Setup(
            "Codex",
            "Add this to ~/.codex/config.toml.",
            f'[mcp_servers.thermite]\nurl = "{url}"\nhttp_headers = {{ Authorization = "{bearer}" }}',
        ),
        Setup(
            "opencode",
            "Add this to opencode.json.",
            json.dumps({"mcp": {"thermite": {"type": "remote", **server, "oauth": False}}}, indent=2),
        ),
        Setup(
            "Other clients",
            "The transport is streamable HTTP. Many clients take it in this form.",
            json.dumps({"mcpServers": {"thermite": {"type": "http", **server}}}, indent=2),
        ),
    ]
