"""The harness over HTTP: tokens, limits and errors."""

import hmac
import json
import sqlite3
from collections.abc import Callable

from pydantic import BaseModel, Field
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from kb.protocol.errors import Refusal
from kb.protocol.wire import MAX_BODY_BYTES, checked
from thermite.mcp.adapter import body_of
from thermite.rig.harness import routes
from thermite.rig.harness.harness import Harness
from thermite.rig.harness.head import LedgerEnd
from thermite.rig.harness.ledger import Json
from thermite.rig.harness.mcp_server import HarnessEndpoint, bearer_token
from thermite.rig.harness_client import harness_token

MAX_AGENT_BODY_BYTES = 8 * 2**20


class _WaitParameters(BaseModel):
    ledger: str | None = None
    after: int = Field(0, ge=0)
    seconds: float = Field(30, ge=0, le=300)


def _json(answer: Json, status: int = 200) -> Response:
    # Escaped to ASCII: an event may hold a signed command with a lone surrogate, which UTF-8 cannot carry.
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Response(json.dumps(answer), status, challenge, media_type="application/json")


async def _as_error(_: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return _json(error.as_json(), error.status)
    if isinstance(error, HTTPException):
        return _json({"error": error.detail.lower()}, error.status_code)
    return _json({"error": f"the harness failed: {error}"}, 500)


def create_app(harness: Harness) -> Starlette:
    supervisors_token = harness_token(harness.settings).encode()
    mcp = HarnessEndpoint(harness, max_body_bytes=MAX_AGENT_BODY_BYTES)

    def require_supervisor(request: Request) -> None:
        if not hmac.compare_digest(bearer_token(request.headers).encode(), supervisors_token):
            raise Refusal("unauthorized", status=401)

    def route(address: str, action: Callable[[routes.Call], Json], *, for_agents: bool) -> Route:
        async def endpoint(request: Request) -> Response:
            writer = await run_in_threadpool(mcp.admit, request.headers) if for_agents else None
            if not writer:
                require_supervisor(request)
            body = await body_of(request, limit=MAX_AGENT_BODY_BYTES if for_agents else MAX_BODY_BYTES)
            params = {**request.query_params, **request.path_params}
            call = routes.Call(harness, params, body, request.headers.get("idempotency-key"), writer)
            return _json(await run_in_threadpool(action, call))

        method, path = address.split()
        return Route(path, endpoint, methods=[method])

    async def health(_: Request) -> Response:
        return _json({"ok": True})

    async def wait_for_events(request: Request) -> Response:
        require_supervisor(request)
        wait = checked(_WaitParameters, dict(request.query_params))
        head = harness.ledger.head
        seen = LedgerEnd(head.position.ledger_id if wait.ledger is None else wait.ledger, wait.after)
        return _json((await head.past(seen, seconds=wait.seconds))._asdict())

    return Starlette(
        routes=[
            Route("/v1/health", health),
            Route("/v1/events/wait", wait_for_events),
            Route("/mcp", mcp),
            *(route(*entry, for_agents=True) for entry in routes.FOR_AGENTS.items()),
            *(route(*entry, for_agents=False) for entry in routes.FOR_THE_SUPERVISOR.items()),
        ],
        exception_handlers=dict.fromkeys(
            (Refusal, HTTPException, OSError, sqlite3.Error, Exception), _as_error
        ),
        lifespan=lambda _: mcp.running(),
    )
