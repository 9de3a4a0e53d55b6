"""Control's MCP server: each token gets the tools of its role, on the folders that it may read."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection
from django.http.request import split_domain_port, validate_host
from starlette.datastructures import Headers

from grants.tokens import token_in
from kb.access import Access
from kb.protocol.errors import Refusal
from kb.protocol.wire import MAX_BODY_BYTES
from sync.catchup import catch_up_for_a_reader
from thermite.errors import DATABASE_AWAY
from thermite.mcp import ideas, notes, overview, tools, tried  # noqa: F401 - each registers its tools
from thermite.mcp.adapter import Endpoint, Result
from thermite.mcp.registry import TOOLS
from thermite.mcp.tool import Answer, Tool

logger = logging.getLogger(__name__)


class McpEndpoint(Endpoint[Access]):
    def __init__(self) -> None:
        public = settings.THERMITE_PUBLIC_URL
        super().__init__(max_body_bytes=MAX_BODY_BYTES, origins=[public] if public else [])

    def admit(self, headers: Headers) -> Access:
        # The SDK's own Host check knows nothing of ALLOWED_HOSTS, so Django's rule is applied here.
        if not validate_host(split_domain_port(headers.get("host", ""))[0], settings.ALLOWED_HOSTS):
            raise Refusal("Host: not one of THERMITE_ALLOWED_HOSTS")
        token = token_in(headers.get("authorization", ""))
        if token and self.tools_of(access := token.access("mcp")):
            return access
        raise Refusal("unauthorized", status=401)

    def tools_of(self, caller: Access) -> Mapping[str, Tool]:
        return {name: tool for name, tool in TOOLS.items() if caller.role in tool.roles}

    def use(self, caller: Access, name: str, given: dict[str, Any]) -> Answer:
        catch_up_for_a_reader()
        return super().use(caller, name, given)

    def guarded(self, work: Callable[[], Result]) -> Result:
        try:
            return work()
        except (OperationalError, InterfaceError) as error:
            logger.error("database not available: %s", error)
            raise Refusal(DATABASE_AWAY, status=503) from error
        finally:
            connection.close()  # no request signal does it here
