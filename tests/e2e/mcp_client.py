"""Calls control's tools with the SDK's own client, over HTTP."""

import json
from concurrent.futures import ThreadPoolExecutor

import anyio
import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client


class Mcp:
    def __init__(self, control, token):
        self.url, self.token = f"{control.url}/mcp", token

    def _with_client(self, use):
        async def connect():
            async with (
                httpx2.AsyncClient(headers={"Authorization": f"Bearer {self.token}"}, timeout=60) as http,
                Client(streamable_http_client(self.url, http_client=http)) as client,
            ):
                return await use(client)

        # In a thread of its own, since Playwright may have left a running loop in this one.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(anyio.run, connect).result()

    def tools(self):
        return {tool.name: tool for tool in self._with_client(lambda client: client.list_tools()).tools}

    def result(self, name, /, **arguments):
        """The tool's result, or the protocol's error."""

        async def call(client):
            try:
                return await client.call_tool(name, arguments)
            except MCPError as error:
                return error

        return self._with_client(call)

    def call(self, name, /, **arguments):
        result = self.result(name, **arguments)
        if isinstance(result, MCPError):
            return {"error": result.message, "code": result.code}
        answer = json.loads(result.content[0].text)
        assert result.is_error == ("error" in answer)
        return answer
