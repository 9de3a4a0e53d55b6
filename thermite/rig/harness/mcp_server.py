"""The harness's tools over MCP. The caller's token decides which of them are listed, and in which run."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from thermite.mcp.adapter import Endpoint
from thermite.mcp.tool import Answer, Tool
from thermite.rig.harness import shifts, tools
from thermite.rig.harness.harness import Harness
from thermite.rig.harness.runs import Writer

if TYPE_CHECKING:  # loading the SDK would double the time that a rig takes to start
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager


class HarnessEndpoint(Endpoint[Writer]):
    def __init__(self, harness: Harness, *, max_body_bytes: int) -> None:
        super().__init__(max_body_bytes=max_body_bytes)
        self._harness = harness

    def admit(self, headers: Headers) -> Writer:
        return shifts.require_writer(self._harness.ledger, bearer_token(headers))

    def tools_of(self, caller: Writer) -> Mapping[str, Tool]:
        return tools.tools_of(self._harness, caller)

    def use(self, caller: Writer, name: str, given: dict[str, Any]) -> Answer:
        reply = tools.call(self._harness, caller, name=name, given=given)
        return tools.TRIAL_TOOLS[name].for_model(reply, given)


def mcp_manager(harness: Harness, *, max_body_bytes: int) -> "StreamableHTTPSessionManager":
    """The released form. Whoever passes it a request has put the token's `Writer` in the scope."""
    from thermite.mcp.sdk import sessions_of  # slow to import

    sessions = sessions_of(
        HarnessEndpoint(harness, max_body_bytes=max_body_bytes), max_body_bytes=max_body_bytes
    )
    handle = sessions.handle_request

    async def for_its_writer(scope: Scope, receive: Receive, send: Send) -> None:
        await handle({**scope, "thermite.caller": scope["writer"]}, receive, send)

    sessions.handle_request = for_its_writer  # type: ignore[method-assign]
    return sessions


def bearer_token(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
