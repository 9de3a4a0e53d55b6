"""Files that only their owner may read."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from kb.protocol.durable import flush_to_disk


def keep_secret(path: Path, make: Callable[[], str]) -> str:
    """The secret in `path`, made if it is missing. Processes that start together get the same one."""
    if not path.exists():
        with contextlib.suppress(FileExistsError):
            write_secret(path, make(), replace=False)
    return path.read_text(encoding="utf-8").strip()


def write_secret(path: Path, text: str, *, replace: bool = True) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with private_file(path, replace=replace) as file:
        file.write(text.rstrip("\n").encode() + b"\n")


@contextlib.contextmanager
def private_file(path: Path, *, replace: bool = True) -> Iterator[IO[bytes]]:
    """It has mode 0600, and gets its name only once it is whole and on disk."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".thermite-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            flush_to_disk(descriptor)
        (os.replace if replace else os.link)(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
