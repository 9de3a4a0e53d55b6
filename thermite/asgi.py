"""Control as one ASGI application: Django, MCP at /mcp, and without a broker the background work too."""

import contextlib
import os
import warnings
from collections.abc import AsyncIterator

from django.conf import settings
from django.core.asgi import get_asgi_application
from starlette.routing import Route, Router

from thermite.body_limit import BodyLimit

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "thermite.settings")
django_application = get_asgi_application()

from thermite import background  # noqa: E402 - these need the models loaded
from thermite.mcp.server import McpEndpoint  # noqa: E402

# WhiteNoise hands Django the static files as plain iterators. They are small, and read whole.
warnings.filterwarnings("ignore", message="StreamingHttpResponse must consume synchronous iterators")

mcp = McpEndpoint()


@contextlib.asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    with contextlib.nullcontext() if settings.CELERY_BROKER_URL else background.in_threads():
        async with mcp.running():
            yield


application = BodyLimit(
    Router([Route("/mcp", mcp)], redirect_slashes=False, default=django_application, lifespan=lifespan)  # type: ignore[arg-type]
)
