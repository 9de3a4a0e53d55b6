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


def heeded_stops() -> list[signal.Signals]:
    """Under nohup a hang-up is ignored, and stays so."""
    return [one for one in _STOPS if one != signal.SIGHUP or signal.getsignal(one) != signal.SIG_IGN]


@contextmanager
def stops_noted() -> Iterator[list[int]]:
    """Collects the signals that ask this process to stop, so that it can first record the trial's end."""
    stops: list[int] = []
    before = {one: signal.signal(one, lambda number, _: stops.append(number)) for one in heeded_stops()}
    try:
        yield stops
    finally:
        for one, handler in before.items():
            signal.signal(one, handler)


def watch(
    process: subprocess.Popen[Any], stops: list[int], *, timeout: float | None
) -> tuple[int, dict[str, Any]]:
    """Wait for the agent. Returns this command's exit code, and how the agent ended."""
    started = time.monotonic()
    while not _ends_within(process, 0.1) and not stops:
        if timeout and time.monotonic() - started > timeout:
            stop(process)
            return TIMED_OUT, {"stopped": "timed_out", "error": f"still at work after {timeout:g} seconds"}
    if stops:
        if stops[0] == signal.SIGINT:
            # The agent gets a moment to end by itself. The terminal has sent it Ctrl-C too,
            # unless it has a process group of its own.
            _signal([-process.pid], signal.SIGINT)
            _ends_within(process, 1)
        stop(process)
        return 128 + stops[0], {"stopped": "interrupted", "error": None}
    code = 128 - process.returncode if process.returncode < 0 else process.returncode
    if not code:
        return 0, {"stopped": "finished", "error": None}
    # Shells and bubblewrap report a signal as 128 plus its number.
    killer = code - 128 in signal.valid_signals() and f"signal {code - 128} ({signal.strsignal(code - 128)})"
    return code, {"stopped": "crashed", "error": f"killed by {killer}" if killer else f"exit status {code}"}


def _ends_within(process: subprocess.Popen[Any], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def stop(process: subprocess.Popen[Any]) -> None:
    """End the agent and what it started. Whatever is still there after a grace period is killed."""
    # A negative id names the agent's process group, which exists only if it was given one of its own.
    targets = [-process.pid, *(_family(process.pid) if process.poll() is None else ())]
    deadline = time.monotonic() + GRACE_SECONDS
    targets = _signal(targets, signal.SIGTERM)
    while targets and time.monotonic() < deadline:
        time.sleep(0.05)
        process.poll()  # until it is collected, an agent that has ended still takes signals
        targets = _signal(targets, 0)
    _signal(targets, signal.SIGKILL)
    _ends_within(process, GRACE_SECONDS)


def _signal(targets: list[int], number: int) -> list[int]:
    """Returns the targets that still exist."""
    reached = []
    for target in targets:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(target, number)
            reached.append(target)
    return reached


def _family(pid: int) -> list[int]:
    """A process and, where there is a /proc, its descendants, in whichever process group they are."""
    parents = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # it has just ended
            parents[int(folder.name)] = int((folder / "stat").read_bytes().rpartition(b")")[2].split()[1])
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family
