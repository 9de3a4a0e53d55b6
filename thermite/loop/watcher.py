"""The background process that sends each row as it is written, the night's last one too.

There is one for each working tree. Any commit or command of the loop starts it, and it ends when the
repository is detached or the loop has been still for long.
"""

import contextlib
import subprocess
import sys
import time
from pathlib import Path

from kb.protocol.errors import Refusal
from thermite.loop import delivery, experiments, git, log, state
from thermite.loop.state import Loop

POLL_SECONDS = 0.5
RETRY_SECONDS = 3
REFUSED_RETRY_SECONDS = 60  # for a revoked token
IDLE_SECONDS = experiments.LONGEST_LAPSE
GIVE_UP_SECONDS = 7 * 86_400  # on a control that stays away. The rows stay on disk


def is_watching(loop: Loop) -> bool:
    try:
        with loop.locked("watching", wait=False):
            return False
    except BlockingIOError:
        return True


def start(loop: Loop) -> None:
    if not is_watching(loop):
        subprocess.run(
            # The shell ends at once, so the watcher is nobody's child and nobody waits for it.
            ["/bin/sh", "-c", '"$@" &', "sh", *state.command_for("watcher"), loop.root],
            cwd="/",
            env=git.environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def main() -> None:
    loop = Loop.at(Path(sys.argv[2]))
    for _ in range(2):  # `is_watching` holds the lock for a moment too
        with contextlib.suppress(BlockingIOError), loop.locked("watching", wait=False):
            experiments.forget_old(loop)
            return _watch(loop)
        time.sleep(POLL_SECONDS)
    return None


def _watch(loop: Loop) -> None:
    lock = loop.folder / "watching.lock"
    mine = _stamp(lock)
    seen, changed_at, due_at = None, time.monotonic(), None
    # After `detach` and `attach` the lock is another file, and another watcher's.
    while loop.is_attached and loop.root.exists() and _stamp(lock)[:1] == mine[:1]:
        now = time.monotonic()
        watched = (
            log.path_of(loop),
            *log.lists_of_ideas(loop),
            loop.folder / "experiment.json",
            loop.settings_file,
            loop.folder.parent / "logs/HEAD",  # a reset ends an experiment
        )
        if (stamps := [_stamp(path) for path in watched]) != seen:
            seen, changed_at, due_at = stamps, now, now
        if due_at is not None and now >= due_at:
            due_at = _deliver(loop, changed_at)
        if now - changed_at > (IDLE_SECONDS if due_at is None else GIVE_UP_SECONDS):
            return
        time.sleep(POLL_SECONDS)


def _deliver(loop: Loop, changed_at: float) -> float | None:
    """When to deliver again, even if nothing changes."""
    began, settled_at = time.monotonic(), changed_at + log.SETTLE_SECONDS + POLL_SECONDS
    try:
        delivery.deliver(loop, settle=log.SETTLE_SECONDS)
    except Refusal as refusal:
        return time.monotonic() + (REFUSED_RETRY_SECONDS if refusal.status == 401 else RETRY_SECONDS)
    except OSError:  # a full disk, or a file that git is replacing
        return time.monotonic() + RETRY_SECONDS
    return settled_at if began < settled_at else None


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        found = path.stat()
    except OSError:
        return ()
    return found.st_ino, found.st_mtime_ns, found.st_size
