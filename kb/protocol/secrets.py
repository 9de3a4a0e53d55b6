"""Files that only their owner may read."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from kb.protocol.durable import flush_to_disk


def keep_secret(path: Path, make: Callable[[], str]) -> str:
    """The secret in `path`, made if it is missing. Processes that start together get the same one."""
    if not path.exists():
        with _draft(path, make()) as draft, contextlib.suppress(FileExistsError):
            path.hardlink_to(draft)
    return path.read_text(encoding="utf-8").strip()


def write_secret(path: Path, text: str) -> None:
    """Replace `path` in one step, with mode 0600."""
    with _draft(path, text) as draft:
        draft.replace(path)


@contextlib.contextmanager
def _draft(path: Path, text: str) -> Iterator[Path]:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text.rstrip("\n") + "\n")
            file.flush()
            flush_to_disk(descriptor)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)
