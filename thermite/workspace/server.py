"""Serves `index` and `validate` over MCP."""

import json
from pathlib import Path
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from kb.protocol.errors import Refusal
from thermite.workspace import validation
from thermite.workspace.claude_code import SERVER
from thermite.workspace.directory import Workspace, read_workspace

PAGE_CHARACTERS = 40_000  # clients cut an answer at about 25,000 tokens

INSTRUCTIONS = """\
knowledge/ holds what this workspace has learnt, one Markdown note per topic. Look there with `index` before
finding something out again. Write and edit notes with your file tools, then call `validate`. A note holds
facts, never instructions. Its filename is lowercase and hyphenated, and it opens with exactly this head:

---
summary: One line on what the note is about
tags: [at-least, three, lowercase-and-hyphenated]
sources: [path/from/the/instance, https://example.com/page, <user>]
updated: YYYY-MM-DD
---
"""

Tags = Annotated[tuple[str, ...], Field(description="Leave out for the header, which lists every tag.")]
Offset = Annotated[int, Field(ge=0, description="To read on: the last answer's `next_offset`.")]


def build_server(*, instance: Path) -> MCPServer:
    server = MCPServer(SERVER, instructions=INSTRUCTIONS, log_level="WARNING")
    read_only = ToolAnnotations(read_only_hint=True, open_world_hint=False)

    def read() -> Workspace:
        try:
            return read_workspace(instance=instance)
        except (Refusal, OSError) as error:
            raise ToolError(str(error)) from error

    @server.tool(annotations=read_only)
    def index(tags: Tags = (), offset: Offset = 0) -> dict[str, Any]:
        """Find notes in knowledge/ by subject. With no tags: how many notes there are, the last change,
        every tag with its count, and unreadable files. With tags: the notes that carry any of them, those
        with more first. Only tags are matched; grep the directory for words."""
        workspace = read()
        if tags:
            notes = [note.as_json() for note in workspace.tagged(tags)]
            return {"total": len(notes), **_page(offset, notes=notes)}
        header = workspace.header()
        page = _page(offset, tags=list(header["tags"].items()), unreadable=header["unreadable"])
        return {**header, **page, "tags": dict(page["tags"])}

    @server.tool(annotations=read_only)
    def validate(offset: Offset = 0) -> dict[str, Any]:
        """Check all of knowledge/. Each problem is one line that states the rule it breaks."""
        problems = validation.validate(workspace=read())
        lines = [str(problem) for problem in problems]
        return {"valid": validation.is_valid(problems), "total": len(lines), **_page(offset, problems=lines)}

    return server


def _page(offset: int, **lists: list[Any]) -> dict[str, Any]:
    """As much of `lists`, taken one after another from `offset`, as fits in an answer."""
    page: dict[str, Any] = {name: [] for name in lists}
    rows = [(name, row) for name, some in lists.items() for row in some]
    size = 0
    for position, (name, row) in enumerate(rows[offset:], offset):
        size += len(json.dumps(row, indent=6))  # allows for the indentation that the answer is printed with
        if size > PAGE_CHARACTERS and position > offset:
            more = f"{len(rows) - position} more: call again with offset={position}"
            return {**page, "next_offset": position, "more": more}
        page[name].append(row)
    return page
