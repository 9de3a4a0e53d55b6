"""A lane's working area, and the documents that a trial added, changed or removed in it."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from kb.protocol.items import MAX_BODY
from kb.protocol.text import cut
from thermite.rig.harness.ledger import Ledger
from thermite.rig.harness.read_only import make_folder

MAX_DOCUMENT_BYTES = 2**20
MAX_PATH = 500
MAX_DEPTH = 32
_TOOLS_OWN = frozenset({"__pycache__", "node_modules"})
_NO_LINKS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # opening a pipe must not wait for its writer


def area_of(folder: Path, lane: str) -> Path:
    return folder / "work" / lane


def prepare_area(ledger: Ledger, *, folder: Path, run: str, lane: str) -> Path:
    """The lane's working area. One that was lost with the scratch folder gets its documents back."""
    area = area_of(folder, lane)
    make_folder(area.parent)
    if area.is_symlink() or not area.is_dir():
        make_folder(area)
        for path in _known_paths(ledger, run, lane):
            (area / path).parent.mkdir(parents=True, exist_ok=True)
            (area / path).write_bytes(_known_text(ledger, run, lane, path).encode())
    return area


def files_in(area: Path, *, max_bytes: int) -> Iterator[tuple[str, bytes]]:
    """The area's regular files, but for hidden ones. Each is opened from its folder, through no link."""
    with suppress(OSError):
        work = os.open(area.parent, _NO_LINKS | os.O_DIRECTORY)
        try:
            yield from _walk(work, area.name, "", max_bytes)
        finally:
            os.close(work)


def _walk(parent: int, name: str, path: str, max_bytes: int) -> Iterator[tuple[str, bytes]]:
    try:
        descriptor = os.open(name, _NO_LINKS, dir_fd=parent)
    except OSError:
        return
    try:
        found = os.fstat(descriptor)
        if stat.S_ISDIR(found.st_mode) and path.count("/") < MAX_DEPTH:
            for inner in sorted(os.listdir(descriptor)):  # noqa: PTH208
                within = f"{path}/{inner}".lstrip("/")
                ordinary = inner.isprintable() and not inner.startswith(".") and inner not in _TOOLS_OWN
                if ordinary and len(within) <= MAX_PATH:
                    yield from _walk(descriptor, inner, within, max_bytes)
        elif stat.S_ISREG(found.st_mode) and path and found.st_size <= max_bytes:
            with open(descriptor, "rb", closefd=False) as file:
                yield path, file.read(max_bytes)
    finally:
        os.close(descriptor)


def as_document(content: bytes) -> str | None:
    if len(content) > MAX_DOCUMENT_BYTES or b"\0" in content:
        return None
    try:
        return content.decode()
    except UnicodeDecodeError:
        return None


def file_documents(ledger: Ledger, *, folder: Path, run: str, lane: str, trial: str) -> int:
    """Record how the lane's documents differ from those last filed. Returns how many did."""
    area = area_of(folder, lane)
    if not area.is_dir():
        return 0  # the scratch folder was emptied, which is not the lane removing its documents
    gone = set(_known_paths(ledger, run, lane))
    changes = 0

    def record(path: str, change: str, **more: object) -> None:
        body = {"lane": lane, "path": path, "change": change, **more, "trial": trial}
        ledger.append("research_doc", body, run=run, actor=lane)

    for path, content in files_in(area, max_bytes=MAX_DOCUMENT_BYTES):
        if (text := as_document(content)) is None:
            continue
        change = "changed" if path in gone else "added"
        gone.discard(path)
        if text != _known_text(ledger, run, lane, path):
            record(path, change, text=cut(text, MAX_BODY), bytes=len(content), clipped=len(text) > MAX_BODY)
            ledger.sql("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?)", run, lane, path, text)
            changes += 1
    for path in sorted(gone):
        record(path, "removed")
        ledger.sql("DELETE FROM documents WHERE run = ? AND lane = ? AND path = ?", run, lane, path)
    return changes + len(gone)


def _known_paths(ledger: Ledger, run: str, lane: str) -> list[str]:
    return [path for [path] in ledger.sql("SELECT path FROM documents WHERE run = ? AND lane = ?", run, lane)]


def _known_text(ledger: Ledger, run: str, lane: str, path: str) -> str:
    return ledger.value("SELECT text FROM documents WHERE run = ? AND lane = ? AND path = ?", run, lane, path)
