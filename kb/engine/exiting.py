"""Holds up the process's exit until calls into C++ have returned.

Python ends a daemon thread at exit by unwinding its stack. Inside ONNX Runtime that aborts the process.
"""

import atexit
import threading
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_WAIT = 10  # seconds, for one call

_may_start = threading.RLock()
_unfinished: set[threading.Event] = set()


@contextmanager
def finished_before_exit() -> Iterator[None]:
    """Once the process is exiting, other threads stop here for good. So do not nest these blocks."""
    done = threading.Event()
    with _may_start:
        _unfinished.add(done)
    try:
        yield
    finally:
        done.set()
        _unfinished.discard(done)


@atexit.register
def _wait_for_unfinished() -> None:
    _may_start.acquire()
    for done in _unfinished.copy():
        done.wait(LONGEST_WAIT)
