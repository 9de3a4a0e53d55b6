"""Django under ASGI, with each request run from start to end on one thread of a pool.

Django's own handler starts a thread for each request, and crosses between it and the event loop twice for
each middleware. That took longer than most requests' own work, and no connection could outlive a request.
"""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

from django.core import signals
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse

THREADS = 40
_FEED = re.compile(r"/v1/rigs/[^/]+/kb$")


class PooledHandler(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self._pool = ThreadPoolExecutor(THREADS, thread_name_prefix="request")
        # One report sets off many rigs' syncs. At once they would end no sooner, and crowd out a search.
        self._feeds = ThreadPoolExecutor(1, thread_name_prefix="feed")

    async def handle(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            body = await self.read_body(receive)  # on the loop, so that a slow client holds no thread
        except RequestAborted:
            return
        pool = self._feeds if _FEED.search(scope["path"]) else self._pool
        with body:
            response = await asyncio.wrap_future(pool.submit(self._respond, scope, body))
        if response.streaming:
            await self._send_until_disconnected(response, receive, send)
        else:
            await self.send_response(response, send)

    async def _send_until_disconnected(self, response: HttpResponseBase, receive: Any, send: Any) -> None:
        sending = asyncio.create_task(self.send_response(response, send))
        disconnected = asyncio.ensure_future(receive())  # the body is read, so nothing else can come
        try:
            await asyncio.wait([sending, disconnected], return_when=asyncio.FIRST_COMPLETED)
            if sending.done():
                sending.result()
        finally:
            sending.cancel()
            disconnected.cancel()

    def _respond(self, scope: Any, body: IO[bytes]) -> HttpResponseBase:
        signals.request_started.send(sender=type(self), scope=scope)
        request, response = self.create_request(scope, body)
        if request is not None:
            response = self.get_response(request)
        assert response is not None
        try:
            # An asynchronous body, such as a rig's wait, is left to the event loop.
            if isinstance(response, StreamingHttpResponse) and not response.is_async:
                return _whole(response)
            return response
        finally:
            response.close()  # here, because it gives back this thread's database connection


def _whole(streamed: StreamingHttpResponse) -> HttpResponse:
    """Read on the request's thread, since making the body may block or use the database."""
    return HttpResponse(streamed.getvalue(), status=streamed.status_code, headers=streamed.headers)
