"""A shift's lock file, named by the shift's id and locked by `rig exec` or `rig advise` while it runs.

The system releases the lock however that process ends, so the harness can tell that a shift is over.
"""

import fcntl
import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_ROOM_FOR_ENDING = 4096


@contextmanager
def held(folder: Path) -> Iterator[Path]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / uuid.uuid4().hex
    with path.open("xb", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(b" " * _ROOM_FOR_ENDING)  # taken now, since the agent may fill the disk
        yield path


def note_ending(path: Path, ending: dict[str, Any]) -> None:
    """Keep how the agent ended, in case the harness cannot record it just now."""
    with path.open("r+") as file:  # "w" would give up the room that was taken
        json.dump(ending, file)


def ending_of(path: Path) -> dict[str, Any] | None:
    """None while the lock is held. Then the ending that was noted, which is empty if there is none."""
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return json.load(file)
    except BlockingIOError:
        return None
    except (FileNotFoundError, ValueError):
        return {}
