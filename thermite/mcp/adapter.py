"""Serves tools over streamable HTTP, to each caller only its own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractAsyncContextManager
from importlib.metadata import version
from typing import Any, Generic, TypeVar

import anyio.to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from kb.protocol.errors import Forbidden, Refusal, TooLarge
from kb.protocol.names import DATA_NOTE
from kb.protocol.text import cut, one_line, storable
from kb.protocol.wire import check_count
from thermite.mcp.budget import as_text, within_budget
from thermite.mcp.tool import Answer, Tool

Caller = TypeVar("Caller")
Result = TypeVar("Result")
Context = ServerRequestContext[Any]


class Endpoint(ABC, Generic[Caller]):
    """An ASGI application, which answers only inside `running`. Its hooks run on threads, and may block."""

    def __init__(self, *, max_body_bytes: int, origins: Collection[str] = ()) -> None:
        self._max_body_bytes = max_body_bytes
        self._origins = origins  # allowed besides the server's own
        server: Server[Any] = Server(
            "thermite",
            version=version("thermite-kb"),
            instructions=DATA_NOTE,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        # Stateless, so that any process can answer any request.
        self._sessions = StreamableHTTPSessionManager(
            server, stateless=True, json_response=True, max_request_body_size=max_body_bytes
        )

    @abstractmethod
    def admit(self, headers: Headers) -> Caller:
        """Who is calling. Raises a `Refusal` for a stranger."""

    @abstractmethod
    def tools_of(self, caller: Caller) -> Mapping[str, Tool]:
        """The tools that the caller is shown and may call."""

    def use(self, caller: Caller, name: str, given: dict[str, Any]) -> Answer:
        if tool := self.tools_of(caller).get(name):
            return tool.use(given, caller)
        raise Forbidden(f"this token has no tool {name}")

    def guarded(self, work: Callable[[], Result]) -> Result:
        """Runs each hook. A subclass may translate errors and free resources here."""
        return work()

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._sessions.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            self._check_origin(request.headers)
            caller = await self._on_a_thread(lambda: self.admit(request.headers))
            unread: list[Message] = [{"type": "http.request", "body": await self._body(request)}]
        except Refusal as refusal:
            challenge = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
            return await JSONResponse(refusal.as_json(), refusal.status, challenge)(scope, receive, send)

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._sessions.handle_request({**scope, "thermite.caller": caller}, replay, send)

    def _check_origin(self, headers: Headers) -> None:
        host = headers.get("host", "")
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}", *self._origins):
            raise Forbidden("Origin: another site may not call this server")

    async def _body(self, request: Request) -> bytes:
        """Read here, because the SDK would parse any number of values."""
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > self._max_body_bytes:
                raise TooLarge(f"the body is larger than {self._max_body_bytes // 2**20} MiB")
        await self._on_a_thread(lambda: check_count(body.decode(errors="replace")))
        return bytes(body)

    async def _list_tools(self, context: Context, _params: object) -> types.ListToolsResult:
        offered = await self._on_a_thread(lambda: self.tools_of(_caller(context)))
        return types.ListToolsResult(tools=[_described(tool) for tool in offered.values()])

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        def answered() -> dict[str, Any]:
            return within_budget(self.use(_caller(context), params.name, params.arguments or {}))

        try:
            answer, failed = await self._on_a_thread(answered), False
        except Refusal as refusal:
            answer, failed = {"error": storable(cut(refusal.message, 1000))}, True
        text = types.TextContent(type="text", text=as_text(answer))
        return types.CallToolResult(content=[text], structured_content=answer, is_error=failed)

    async def _on_a_thread(self, work: Callable[[], Result]) -> Result:
        return await anyio.to_thread.run_sync(self.guarded, work)


def _caller(context: Context) -> Any:
    assert context.request is not None
    return context.request.scope["thermite.caller"]


def _described(tool: Tool) -> types.Tool:
    # Codex asks for approval of any writing tool that is not marked as neither destructive nor open-world.
    hints = types.ToolAnnotations(
        read_only_hint=tool.reads_only, destructive_hint=tool.destructive, open_world_hint=False
    )
    return types.Tool(
        name=tool.name,
        description=one_line(tool.description),
        input_schema=tool.arguments.model_json_schema(),
        annotations=hints,
    )
