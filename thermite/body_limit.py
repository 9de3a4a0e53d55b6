"""Caps request bodies outside Django, whose ASGI handler spools a body of any size before it looks at it."""

import contextlib
import json

import anyio
from django.template.loader import render_to_string
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kb.protocol.wire import MAX_BODY_BYTES

LINGER_SECONDS = 5

_REFUSAL = json.dumps({"error": f"the body is larger than {MAX_BODY_BYTES // 2**20} MiB"}).encode()


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope) if scope["type"] == "http" else Headers()
        if "transfer-encoding" in headers:
            await self._with_length(scope, receive, send)
        elif int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            await _refuse(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    async def _with_length(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Gather a chunked body and give it a Content-Length, without which Django reads it as empty."""
        messages: list[Message] = []
        size = 0
        while not messages or messages[-1].get("more_body"):
            messages.append(await receive())
            size += len(messages[-1].get("body", b""))
            if size > MAX_BODY_BYTES:
                return await _refuse(scope, receive, send)
        headers = [
            pair for pair in scope["headers"] if pair[0] not in (b"transfer-encoding", b"content-length")
        ]
        messages.reverse()

        async def replay() -> Message:
            return messages.pop() if messages else await receive()

        return await self.app(
            {**scope, "headers": [*headers, (b"content-length", b"%d" % size)]}, replay, send
        )


async def _refuse(scope: Scope, receive: Receive, send: Send) -> None:
    kind, refusal = b"application/json", _REFUSAL
    if scope["path"].startswith("/ui/"):
        kind, refusal = b"text/html; charset=utf-8", render_to_string("413.html").encode()
    headers = [(b"content-type", kind), (b"content-length", b"%d" % len(refusal))]
    await send({"type": "http.response.start", "status": 413, "headers": headers})
    await send({"type": "http.response.body", "body": refusal, "more_body": True})
    # Most clients read only once they have sent everything. Closing now would show them a broken pipe.
    with anyio.move_on_after(LINGER_SECONDS):
        while (await receive()).get("more_body"):
            pass
    with contextlib.suppress(OSError):
        await send({"type": "http.response.body"})
