"""A lease is a locked file. The system frees it however its holder dies, which tells the harness."""

import fcntl
import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def held(folder: Path) -> Iterator[Path]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / uuid.uuid4().hex
    with path.open("x") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield path


def leave_word(path: Path, ending: dict[str, Any]) -> None:
    """Say how the work ended, for a harness that is away just then."""
    path.write_text(json.dumps(ending))


def last_word(path: Path) -> dict[str, Any] | None:
    """None while the lease is held; then what its holder left, which is empty if it was killed."""
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return json.load(file)
    except BlockingIOError:
        return None
    except (FileNotFoundError, ValueError):
        return {}
