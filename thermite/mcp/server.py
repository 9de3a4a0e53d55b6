"""Serves the tools over streamable HTTP, to each token only those of its role."""

import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from importlib.metadata import version
from typing import Any, TypeVar

import anyio.to_thread
from django.conf import settings
from django.db import InterfaceError, OperationalError, connection
from django.http.request import split_domain_port, validate_host
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from grants.tokens import token_in
from kb.protocol.errors import Refusal
from kb.protocol.names import DATA_NOTE
from kb.protocol.text import cut, one_line, storable
from kb.protocol.wire import MAX_BODY_BYTES, check_depth, checked
from sync.catchup import catch_up
from thermite.errors import DATABASE_AWAY
from thermite.mcp.fitting import as_text
from thermite.mcp.tools import ACTORS, TOOLS, Answer

logger = logging.getLogger(__name__)

Result = TypeVar("Result")


class McpEndpoint:
    def __init__(self) -> None:
        server: Server[Any] = Server(
            "thermite",
            version=version("thermite-kb"),
            instructions=DATA_NOTE,
            on_list_tools=_list_tools,
            on_call_tool=_call_tool,
        )
        # Stateless, so that any web process can answer any request.
        self._sessions = StreamableHTTPSessionManager(
            server, stateless=True, json_response=True, max_request_body_size=MAX_BODY_BYTES
        )

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._sessions.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            role = await _off_the_loop(lambda: _admitted_role(Headers(scope=scope)))
        except Refusal as refusal:
            challenge = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
            await JSONResponse(refusal.as_json(), refusal.status, challenge)(scope, receive, send)
        else:
            await self._sessions.asgi_app({**scope, "thermite.role": role}, receive, send)


def _admitted_role(headers: Headers) -> str:
    # The SDK's own Host and Origin checks know nothing of ALLOWED_HOSTS, so Django's rule is applied here.
    host = headers.get("host", "")
    if not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
        raise Refusal("Host: not one of THERMITE_ALLOWED_HOSTS")
    if headers.get("origin") not in (
        None,
        f"http://{host}",
        f"https://{host}",
        settings.THERMITE_PUBLIC_URL or None,
    ):
        raise Refusal("Origin: another site may not call this server", status=403)
    token = token_in(headers.get("authorization", ""))
    if token is None or token.role not in ACTORS:
        raise Refusal("unauthorized", status=401)
    return token.role


def _role(context: ServerRequestContext[Any]) -> str:
    assert context.request is not None
    return context.request.scope["thermite.role"]


async def _list_tools(context: ServerRequestContext[Any], _params: object) -> types.ListToolsResult:
    tools = [
        types.Tool(
            name=tool.name,
            description=one_line(tool.description),
            input_schema=tool.arguments.model_json_schema(),
            annotations=types.ToolAnnotations(read_only_hint=tool.reads_only, open_world_hint=False),
        )
        for tool in TOOLS.values()
        if _role(context) in tool.roles
    ]
    return types.ListToolsResult(tools=tools)


async def _call_tool(
    context: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    try:
        answer, failed = (
            await _off_the_loop(lambda: _answer(_role(context), params.name, params.arguments or {})),
            False,
        )
    except Refusal as refusal:
        answer, failed = {"error": storable(cut(refusal.message, 1000))}, True
    text = types.TextContent(type="text", text=as_text(answer))
    return types.CallToolResult(content=[text], structured_content=answer, is_error=failed)


def _answer(role: str, name: str, arguments: dict[str, Any]) -> Answer:
    tool = TOOLS.get(name)
    if tool is None or role not in tool.roles:
        raise Refusal(f"this token has no tool {name}")
    check_depth(arguments)
    valid = checked(tool.arguments, storable(arguments))
    catch_up()
    return tool.call(valid, ACTORS[role])


async def _off_the_loop(work: Callable[[], Result]) -> Result:
    def run() -> Result:
        try:
            return work()
        except (OperationalError, InterfaceError) as error:
            logger.error("database not available: %s", error)
            raise Refusal(DATABASE_AWAY, status=503) from error
        finally:
            connection.close()  # no request signal does it here

    return await anyio.to_thread.run_sync(run)
