"""Control as one ASGI application: Django, MCP at /mcp, and without a broker the background work too."""

import contextlib
import os
from collections.abc import AsyncIterator

import django
from django.conf import settings
from starlette.routing import Route, Router

from thermite.body_limit import BodyLimit
from thermite.handler import PooledHandler
from thermite.memory import tune_memory

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "thermite.settings")
django.setup(set_prefix=False)

from sync.waiting import waiting_room  # noqa: E402 - these need the models loaded
from thermite import background, urls  # noqa: E402, F401 - the views load now, and not in a request
from thermite.mcp.server import McpEndpoint  # noqa: E402

django_application = PooledHandler()
mcp = McpEndpoint()


@contextlib.asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    tune_memory()
    with contextlib.nullcontext() if settings.CELERY_BROKER_URL else background.in_threads():
        async with mcp.running(), waiting_room.running():
            yield


application = BodyLimit(
    Router([Route("/mcp", mcp)], redirect_slashes=False, default=django_application, lifespan=lifespan)  # type: ignore[arg-type]
)
