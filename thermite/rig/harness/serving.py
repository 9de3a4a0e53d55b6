"""Runs the harness in threads of the calling process."""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import uvicorn
from filelock import FileLock, Timeout

from kb.protocol.errors import Conflict, Refusal
from kb.protocol.secrets import write_secret
from thermite.client import KEEP_ALIVE_SECONDS
from thermite.rig.enrolment import Identity
from thermite.rig.harness.api import create_app
from thermite.rig.harness.harness import Harness
from thermite.rig.harness.overview import Overviews
from thermite.rig.log import FailureLog
from thermite.rig.settings import Settings

TIDY_SECONDS = 1


@contextmanager
def serving(settings: Settings, *, for_one_command: bool = False) -> Iterator[str]:
    """Serve until the block ends, and give the address. For one command, that is any free port."""
    Identity.of(settings)
    os.umask(0o022)  # agents that run as another user must be able to read the research folders
    with ExitStack() as stack:
        try:
            # A command that borrowed the harness gives it back within moments.
            stack.enter_context(FileLock(settings.harness_lock_file, timeout=0 if for_one_command else 5))
        except Timeout:
            raise Conflict(f"a harness is already running on {settings.state}") from None
        harness = stack.enter_context(closing(Harness(settings)))
        address = ("127.0.0.1", 0) if for_one_command else (settings.host, settings.port)
        listener = stack.enter_context(_listen(*address))
        server = uvicorn.Server(
            uvicorn.Config(
                create_app(harness),
                log_config=None,
                access_log=False,
                timeout_graceful_shutdown=5,
                timeout_keep_alive=KEEP_ALIVE_SECONDS,
            )
        )
        stop = threading.Event()
        threads = [threading.Thread(target=server.run, args=([listener],), daemon=True)]
        if not for_one_command:
            threads.append(threading.Thread(target=_tidy, args=(harness, stop), daemon=True))
        try:
            for thread in threads:
                thread.start()
            while not server.started:
                if not threads[0].is_alive():
                    raise Refusal("the harness could not start")
                time.sleep(0.01)
            url = _url(listener)
            write_secret(settings.harness_url_file, url)
            yield url
        finally:
            settings.harness_url_file.unlink(missing_ok=True)
            stop.set()
            harness.ledger.head.release()
            server.should_exit = True
            for thread in threads:
                thread.join()


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise Refusal(f"THERMITE_HARNESS_LISTEN: cannot listen on {host}:{port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _tidy(harness: Harness, stop: threading.Event) -> None:
    failures, overviews = FailureLog("harness upkeep error"), Overviews(harness)
    while not stop.is_set():
        more = False
        with failures.surviving():
            more = harness.tidy()
            overviews.bring_up_to_date()
        stop.wait(0.01 if more else TIDY_SECONDS)
