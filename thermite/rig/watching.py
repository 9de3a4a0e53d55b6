"""Waits for an agent's process, stops it when asked, and says how it ended."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

GRACE_SECONDS = 5
TIMED_OUT = 124  # as timeout(1) exits
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def stops_noted() -> Iterator[list[int]]:
    """Ctrl-C and its like are noted and not acted on, so that the trial's end is always recorded."""
    stops: list[int] = []
    heeded = [stop for stop in _STOPS if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN]
    before = {stop: signal.signal(stop, lambda number, _: stops.append(number)) for stop in heeded}
    try:
        yield stops
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler)


def watch(
    process: subprocess.Popen[Any], stops: list[int], *, timeout: float | None
) -> tuple[int, dict[str, Any]]:
    """Wait for the agent. Returns this command's exit code, and how the agent ended."""
    started = time.monotonic()
    while not _ends_within(process, 0.1) and not stops:
        if timeout and time.monotonic() - started > timeout:
            _stop(process)
            return TIMED_OUT, {"stopped": "timed_out", "error": f"still at work after {timeout:g} seconds"}
    if stops:
        # A terminal sends Ctrl-C to the agent too, so it gets a moment to end by itself.
        if not (stops[0] == signal.SIGINT and _ends_within(process, 1)):
            _stop(process)
        return 128 + stops[0], {"stopped": "interrupted", "error": None}
    if (code := process.returncode) < 0:
        return 128 - code, {
            "stopped": "crashed",
            "error": f"killed by signal {-code} ({signal.strsignal(-code)})",
        }
    return code, {
        "stopped": "crashed" if code else "finished",
        "error": f"exit status {code}" if code else None,
    }


def _ends_within(process: subprocess.Popen[Any], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def _stop(process: subprocess.Popen[Any]) -> None:
    """End the agent and what it started. It shares this process's group, so that it keeps the terminal."""
    for stop in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            for pid in _family(process.pid):
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, stop)
            _ends_within(process, GRACE_SECONDS)


def _family(pid: int) -> list[int]:
    """A process and, on Linux, its descendants."""
    parents = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # it has just ended
            parents[int(folder.name)] = int((folder / "stat").read_bytes().rpartition(b")")[2].split()[1])
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family
