"""How a command reaches the harness, whether or not `thermite rig serve` is running."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from kb.protocol.errors import Conflict
from thermite.client import Unreachable
from thermite.rig.enrolment import Identity
from thermite.rig.harness_client import NOT_RUNNING, HarnessClient
from thermite.rig.settings import Settings

PATIENCE_SECONDS = 30
START_SECONDS = 5
_COMING = "harness-coming.lock"


def is_served(settings: Settings) -> bool:
    return _is_locked(settings.harness_lock_file)


def _is_locked(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True


@contextmanager
def harness_coming(settings: Settings) -> Iterator[None]:
    """Keeps agents waiting while the harness loads, which takes long on a busy machine."""
    Identity.of(settings)
    with ExitStack() as stack:
        with suppress(Timeout):  # another `serve` holds the lock, so agents wait already
            stack.enter_context(FileLock(settings.state / _COMING, timeout=0))
        yield


@contextmanager
def reach_harness(settings: Settings) -> Iterator[HarnessClient]:
    """The running harness, or else one that lasts as long as the block."""
    Identity.of(settings)
    with ExitStack() as stack:

        def stand_in() -> None:
            if not is_served(settings):
                from thermite.rig.harness.serving import serving  # slow to import, and seldom needed

                with suppress(Conflict):  # another process has just started one
                    stack.enter_context(serving(settings, for_one_command=True))

        stand_in()
        with closing(HarnessClient(settings, patience=PATIENCE_SECONDS, when_away=stand_in)) as client:
            yield client


def served_harness(settings: Settings) -> HarnessClient:
    """The running harness, for an agent, which needs one that stays. It may be only just starting."""
    Identity.of(settings)
    deadline = time.monotonic() + START_SECONDS
    while not is_served(settings):
        if time.monotonic() > deadline and not _is_locked(settings.state / _COMING):
            raise Unreachable(NOT_RUNNING)
        time.sleep(0.1)
    return HarnessClient(settings, patience=PATIENCE_SECONDS)
