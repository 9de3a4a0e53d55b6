"""The harness's tools over MCP. The caller's token decides which of them are listed, and in which run."""

from collections.abc import Mapping
from typing import Any

from starlette.datastructures import Headers

from thermite.mcp.adapter import Endpoint
from thermite.mcp.tool import Answer, Tool
from thermite.rig.harness import shifts, tools
from thermite.rig.harness.harness import Harness
from thermite.rig.harness.runs import Writer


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


def bearer_token(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
