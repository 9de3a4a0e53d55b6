"""Serves tools over streamable HTTP, to each caller only its own."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any, Generic, TypeVar

import anyio.to_thread
from anyio.abc import TaskStatus
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kb.protocol.errors import Forbidden, Refusal, TooLarge
from kb.protocol.text import cut, storable
from kb.protocol.wire import check_count
from thermite.mcp.budget import within_budget
from thermite.mcp.tool import Answer, Tool

Caller = TypeVar("Caller")
Result = TypeVar("Result")

_CALLER = "thermite.caller"  # in a request's scope


class UnknownToolError(Exception):
    """The caller was not offered that tool. The protocol makes this an error of the request."""


class Endpoint(ABC, Generic[Caller]):
    """An ASGI application, which answers only inside `running`. Its hooks run on threads, and may block."""

    def __init__(self, *, max_body_bytes: int, origins: Collection[str] = ()) -> None:
        self._max_body_bytes = max_body_bytes
        self._origins = origins  # allowed besides the server's own

    @abstractmethod
    def admit(self, headers: Headers) -> Caller:
        """Who is calling. Raises a `Refusal` for a stranger."""

    @abstractmethod
    def tools_of(self, caller: Caller) -> Mapping[str, Tool]:
        """The tools that the caller is shown and may call."""

    def use(self, caller: Caller, name: str, given: dict[str, Any]) -> Answer:
        """Calls one of the caller's tools."""
        return self.tools_of(caller)[name].use(given, caller)

    def guarded(self, work: Callable[[], Result]) -> Result:
        """Runs each hook. A subclass may translate errors and free resources here."""
        return work()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._sdk: ASGIApp | None = None
        self._starting = anyio.Lock()
        async with anyio.create_task_group() as self._tasks:
            yield
            self._tasks.cancel_scope.cancel()

    async def _run_sdk(self, task_status: TaskStatus[ASGIApp]) -> None:
        # Loaded for the first caller: the SDK takes a third of a start, and most starts never need it.
        sdk = await anyio.to_thread.run_sync(import_module, "thermite.mcp.sdk")
        sessions = sdk.sessions_of(self, max_body_bytes=self._max_body_bytes)
        async with sessions.run():
            task_status.started(sessions.handle_request)
            await anyio.sleep_forever()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            self._check_origin(request.headers)
            caller = await self._on_a_thread(lambda: self.admit(request.headers))
            # Read here, because the SDK would parse any number of values.
            body = await body_of(request, limit=self._max_body_bytes)
            await self._on_a_thread(lambda: check_count(body.decode(errors="replace")))
            unread: list[Message] = [{"type": "http.request", "body": body}]
        except Refusal as refusal:
            challenge = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
            await JSONResponse(refusal.as_json(), refusal.status, challenge)(scope, receive, send)
            return

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async with self._starting:
            self._sdk = sdk = self._sdk or await self._tasks.start(self._run_sdk)
        await sdk({**scope, _CALLER: caller}, replay, send)

    def _check_origin(self, headers: Headers) -> None:
        host = headers.get("host", "")
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}", *self._origins):
            raise Forbidden("Origin: another site may not call this server")

    async def list_tools(self, scope: Scope) -> Collection[Tool]:
        return (await self._on_a_thread(lambda: self.tools_of(scope[_CALLER]))).values()

    async def call_tool(self, scope: Scope, name: str, given: dict[str, Any]) -> tuple[dict[str, Any], bool]:
        """The answer, and whether it is a refusal."""

        def answer() -> dict[str, Any]:
            if name not in self.tools_of(scope[_CALLER]):
                raise UnknownToolError(storable(f"this token has no tool {cut(name, 100)}"))
            return within_budget(self.use(scope[_CALLER], name, given))

        try:
            return await self._on_a_thread(answer), False
        except Refusal as refusal:
            return {"error": storable(cut(refusal.message, 1000))}, True

    async def _on_a_thread(self, work: Callable[[], Result]) -> Result:
        return await anyio.to_thread.run_sync(self.guarded, work)


async def body_of(request: Request, *, limit: int) -> bytes:
    too_large = TooLarge(f"the body is larger than {limit // 2**20} MiB")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)
