"""The harness's tools over MCP. The caller's token decides which of them are listed, and which run."""

import json
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.concurrency import run_in_threadpool

from kb.protocol.errors import Refusal
from thermite.rig.harness import tools
from thermite.rig.harness.harness import Harness
from thermite.rig.harness.runs import Writer

Context = ServerRequestContext[Any, Any]


def mcp_manager(harness: Harness, *, max_body_bytes: int) -> StreamableHTTPSessionManager:
    """Whoever passes it a request has checked the token, and put its `Writer` in the scope."""

    def writer_of(context: Context) -> Writer:
        assert context.request
        return context.request.scope["writer"]

    async def list_tools(context: Context, _: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        offered = await run_in_threadpool(tools.tools_of, harness, writer_of(context))
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=name,
                    description=tool.description,
                    input_schema=tool.takes.model_json_schema(),
                    annotations=types.ToolAnnotations(read_only_hint=not tool.write, destructive_hint=False),
                )
                for name, tool in offered.items()
            ]
        )

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            answer = await run_in_threadpool(
                tools.call, harness, writer_of(context), name=params.name, given=params.arguments or {}
            )
        except Refusal as refusal:
            answer = refusal.as_json()
        text = types.TextContent(type="text", text=json.dumps(answer, ensure_ascii=False))
        return types.CallToolResult(content=[text], structured_content=answer, is_error="error" in answer)

    server: Server[Any] = Server("thermite", on_list_tools=list_tools, on_call_tool=call_tool)
    return StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=max_body_bytes
    )
