"""The background process that sends each row as it is written, the night's last one too.

There is one for each working tree. Any commit or command of the loop starts it, and it ends when the
repository is detached or the loop has been still for long.
"""

import contextlib
import itertools
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

from kb.protocol.errors import Refusal
from thermite.loop import delivery, experiments, git, installing, log, state
from thermite.loop.following import SETTLE_SECONDS
from thermite.loop.state import Loop, stamp

POLL_SECONDS = 0.5
REOPEN_SECONDS = 0.03  # less than a commit takes, so that the log is open before the next row is written
RETRY_SECONDS = 3
REFUSED_RETRY_SECONDS = 60  # for a revoked token
IDLE_SECONDS = experiments.LONGEST_LAPSE
GIVE_UP_SECONDS = 7 * 86_400  # on a control that stays away. The rows stay on disk


def start(loop: Loop) -> None:
    """Does nothing if one is watching, or if a sandbox forbids writing."""
    with contextlib.suppress(OSError):
        with loop.locked("watching", wait=False):
            pass
        in_background("watcher", loop.root, {})


def in_background(module: str, folder: Path, variables: dict[str, str]) -> None:
    """Runs a module's `main` on a folder."""
    subprocess.run(
        # The shell ends at once, so the process is nobody's child and nobody waits for it.
        ["/bin/sh", "-c", '"$@" &', "sh", *state.command_for(module), folder],
        cwd="/",
        env=git.environment() | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def main() -> None:
    loop = Loop.at(Path(sys.argv[2]))
    for _ in range(2):  # `start` holds the lock for a moment too
        if not loop.is_attached:  # detached meanwhile, and taking the lock would make its folder again
            break
        with contextlib.suppress(BlockingIOError), loop.locked("watching", wait=False):
            experiments.forget_old(loop)
            threading.Thread(target=_keep_replaced_logs, args=[loop], daemon=True).start()
            return _watch(loop)
        time.sleep(POLL_SECONDS)
    return None


def _watch(loop: Loop) -> None:
    lock = loop.folder / "watching.lock"
    mine = stamp(lock)
    seen, changed_at, due_at = None, time.monotonic(), None
    hooks: list[tuple[int, ...]] = []
    repaired = hooks
    # After `detach` and `attach` the lock is another file, and another watcher's.
    while stamp(lock)[:1] == mine[:1] and loop.root.exists() and loop.is_attached:
        now = time.monotonic()
        before, hooks = hooks, installing.stamps(loop)
        if before == hooks != repaired:  # only once the other tool has finished writing
            installing.repair(loop)
            repaired = installing.stamps(loop)
        watched = (
            log.path_of(loop),
            *log.lists_of_ideas(loop),
            *(loop.folder / name for name in ("experiment.json", "token", "log")),
            *(loop.folder.parent / name for name in ("logs/HEAD", "ORIG_HEAD", "HEAD")),  # a reset ends a try
            loop.shared / "token",
        )
        if (stamps := [stamp(path) for path in watched]) != seen:
            seen, changed_at, due_at = stamps, now, now
        if due_at is not None and now >= due_at:
            due_at = _deliver(loop, changed_at)
        if now - changed_at > (IDLE_SECONDS if due_at is None else GIVE_UP_SECONDS):
            return
        time.sleep(POLL_SECONDS)


def _deliver(loop: Loop, changed_at: float) -> float | None:
    """When to deliver again, even if nothing changes."""
    began, settled_at = time.monotonic(), changed_at + SETTLE_SECONDS + POLL_SECONDS
    try:
        delivery.deliver(loop, settle=SETTLE_SECONDS)
    except Refusal as refusal:
        if refusal.extra.get("code") == "blocked":
            sys.exit()  # it was started in a sandbox, and must make way for one that can send
        return time.monotonic() + (REFUSED_RETRY_SECONDS if refusal.status == 401 else RETRY_SECONDS)
    except OSError:  # a full disk, or a file that git is replacing
        return time.monotonic() + RETRY_SECONDS
    return settled_at if began < settled_at else None


def _keep_replaced_logs(loop: Loop) -> None:
    """Keeps the log open. A reset puts a new file in its place, and the old one still has the last rows."""
    replaced: queue.SimpleQueue[tuple[Path, bytes]] = queue.SimpleQueue()

    def keep() -> None:  # apart, since the next file must be opened without waiting for the lock
        while True:
            path, content = replaced.get()
            with contextlib.suppress(Refusal, OSError):
                if path == log.path_of(loop):
                    with loop.locked("state"):
                        experiments.read_log(loop, replaced=content)

    threading.Thread(target=keep, daemon=True).start()
    while True:
        try:
            with (path := log.path_of(loop)).open("rb") as file:
                for tick in itertools.count():
                    time.sleep(REOPEN_SECONDS)
                    if stamp(path)[:1] != (os.fstat(file.fileno()).st_ino,):
                        break
                    if not tick % 100 and path != log.path_of(loop):
                        break
                replaced.put((path, file.read()))
            time.sleep(REOPEN_SECONDS)
        except (Refusal, OSError):
            time.sleep(POLL_SECONDS)
