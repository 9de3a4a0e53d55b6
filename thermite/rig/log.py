"""The rig's log: a line for each message, with its fields as JSON."""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

logger = logging.getLogger("thermite.rig")


def log(message: str, *, level: int = logging.INFO, **fields: Any) -> None:
    logger.log(level, "%s %s", message, json.dumps(fields))


def log_unknown_kind(kind: str, items: int) -> None:
    log("past research of an unknown kind left out", level=logging.WARNING, kind=kind, items=items)


def start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logger.setLevel(logging.INFO)


class FailureLog:
    """Logs work that is tried again and again when it starts to fail, and not at every try."""

    def __init__(self, message: str) -> None:
        self._message = message
        self._failing: set[str | None] = set()
        self._stop = threading.Event()

    def quiet_after(self, stop: threading.Event) -> None:
        """Work that an orderly stop cuts off has not gone wrong."""
        self._stop = stop

    def failed(self, error: object, *, run: str | None = None) -> None:
        if not (self._failing or self._stop.is_set()):
            log(self._message, level=logging.ERROR, error=str(error), **({"run": run} if run else {}))
        self._failing.add(run)

    def ended(self, *, run: str | None = None) -> None:
        self._failing.discard(run)

    @contextmanager
    def surviving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # whatever it was, the next round tries again
            self.failed(error)
        else:
            self.ended()
