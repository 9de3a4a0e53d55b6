"""Joins an `Endpoint` to the MCP SDK."""

from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from kb.protocol.names import DATA_NOTE
from kb.protocol.text import one_line
from thermite.mcp.adapter import Endpoint, UnknownToolError
from thermite.mcp.budget import as_text
from thermite.mcp.tool import Tool

Context = ServerRequestContext[Any]


def sessions_of(endpoint: Endpoint[Any], *, max_body_bytes: int) -> StreamableHTTPSessionManager:
    async def list_tools(context: Context, _params: object) -> types.ListToolsResult:
        offered = await endpoint.list_tools(_scope(context))
        return types.ListToolsResult(tools=[_described(tool) for tool in offered])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            answer, failed = await endpoint.call_tool(_scope(context), params.name, params.arguments or {})
        except UnknownToolError as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None
        text = types.TextContent(type="text", text=as_text(answer))
        return types.CallToolResult(content=[text], structured_content=answer, is_error=failed)

    server: Server[Any] = Server(
        "thermite",
        version=version("thermite-kb"),
        instructions=DATA_NOTE,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    # Stateless, so that any process can answer any request.
    return StreamableHTTPSessionManager(
        server, stateless=True, json_response=True, max_request_body_size=max_body_bytes
    )


def _scope(context: Context) -> Any:
    assert context.request is not None
    return context.request.scope


def _described(tool: Tool) -> types.Tool:
    schema = tool.arguments.model_json_schema()
    definitions = schema.pop("$defs", {})
    # Codex asks for approval of any writing tool that is not marked as neither destructive nor open-world.
    hints = types.ToolAnnotations(
        read_only_hint=tool.reads_only, destructive_hint=tool.destructive, open_world_hint=False
    )
    return types.Tool(
        name=tool.name,
        description=one_line(tool.description),
        input_schema=_inlined(schema, definitions),
        annotations=hints,
    )


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    """`schema` without `$ref`, because some clients refuse an array whose items have no type of their own."""
    if isinstance(schema, list):
        return [_inlined(part, definitions) for part in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    return {key: _inlined(part, definitions) for key, part in schema.items() if key != "$ref"}
