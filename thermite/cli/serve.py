"""`thermite serve`."""

import os
import resource
import socket
import sys
from typing import Annotated

import typer

from kb.protocol.errors import Refusal
from thermite.cli.output import say
from thermite.home import control_dir

app = typer.Typer()

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_EVERY_ADDRESS = ("0.0.0.0", "::")
_OPEN_FILES = 10_240  # the most that macOS grants


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes a free one.")] = 8800,
    demo: Annotated[bool, typer.Option("--demo", help="Serve a separate store of made-up research.")] = False,
) -> None:
    """Run control: its pages, REST API and MCP server."""
    from django.conf import settings

    from thermite.client import noting_url
    from thermite.startup import prepare_store

    listener = _listen(host, port)
    if demo:
        _use_demo_store()
    if host not in _LOOPBACK and not os.environ.get("THERMITE_PUBLIC_URL"):
        # Other machines may know this one by any name.
        os.environ.setdefault("THERMITE_ALLOWED_HOSTS", "*")
    new_password = prepare_store()
    if demo:
        from thermite.demo import fill_demo

        fill_demo()

    reachable = "127.0.0.1" if host in _EVERY_ADDRESS else f"[{host}]" if ":" in host else host
    url = settings.THERMITE_PUBLIC_URL or f"http://{reachable}:{listener.getsockname()[1]}"
    with noting_url(url):
        _announce(url, new_password, demo=demo)
        _run(listener)


def _run(listener: socket.socket) -> None:
    import uvicorn

    from sync.waiting import waiting_room
    from thermite.client import KEEP_ALIVE_SECONDS

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            waiting_room.close()  # uvicorn waits for open requests before it tells the application
            await super().shutdown(sockets)

    allow_many_sockets()
    config = uvicorn.Config(
        "thermite.asgi:application",
        lifespan="on",
        ws="none",
        log_config=None,
        timeout_graceful_shutdown=10,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
    )
    Server(config).run(sockets=[listener])


def allow_many_sockets() -> None:
    """Each waiting rig holds one, and many systems start a process with room for only 1,024 open files."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if most == resource.RLIM_INFINITY else min(most, _OPEN_FILES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, wanted), most))


def _listen(host: str, port: int) -> socket.socket:
    """Bound before anything else is done, so that a port in use is said at once."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        raise Refusal(
            f"cannot listen on {host}:{port}: {reason.lower()}; choose another --port or --host"
        ) from error


def _use_demo_store() -> None:
    os.environ.update(THERMITE_CONTROL_DIR=str(control_dir() / "demo"), THERMITE_DEMO="true")
    for name in ("DATABASE_URL", "DATABASE_URL_FILE", "REDIS_URL", "REDIS_URL_FILE"):
        os.environ.pop(name, None)


def _announce(url: str, new_password: str | None, *, demo: bool) -> None:
    from grants import owner

    say(f"Thermite{' (demo)' if demo else ''} is at {url}")
    # A secret goes only to a person's terminal, never to a log.
    password = f" {new_password}, kept" if new_password and sys.stdout.isatty() else ""
    say(f"Sign in as {owner.OWNER_NAME} with the password{password} in {owner.password_file()}")
    say(f"The owner's token for the API and MCP is in {owner.token_file()}")
    if demo:
        say(f"For the command line: export THERMITE_CONTROL_DIR={control_dir()}")
