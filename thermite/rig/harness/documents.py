"""A lane's working area, and the documents that a trial added, changed or removed in it."""

import heapq
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kb.protocol.items import MAX_BODY
from kb.protocol.screening import MARK
from kb.protocol.text import cut
from thermite.rig.harness.area_files import files_in
from thermite.rig.harness.ledger import Ledger
from thermite.rig.harness.read_only import make_folder
from thermite.rig.log import log

MAX_DOCUMENT_BYTES = 2**20
MAX_DOCUMENTS = 200  # added or changed by one trial


@dataclass(frozen=True)
class FiledDocuments:
    changes: int = 0
    warning: str | None = None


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


def as_document(content: bytes) -> str | None:
    if len(content) > MAX_DOCUMENT_BYTES or b"\0" in content:
        return None
    try:
        return content.decode()
    except UnicodeDecodeError:
        return None


def file_area(ledger: Ledger, *, folder: Path, run: str, lane: str, trial: str) -> FiledDocuments:
    """Record how the lane's documents differ from those last filed."""
    area = area_of(folder, lane)
    if not area.is_dir():
        return FiledDocuments()  # the scratch folder was emptied; the lane did not remove its documents
    known = set(_known_paths(ledger, run, lane))
    present: set[str] = set()
    ignored: set[str] = set()
    differing: dict[str, list[str]] = {}  # each with the kinds of secret that it held

    def differing_documents() -> Iterator[tuple[str, str, int]]:
        for path, content in files_in(area, max_bytes=MAX_DOCUMENT_BYTES, on_ignored=ignored.add):
            if (text := as_document(content)) is not None:
                present.add(path)
                text, secrets = ledger.screened(text)
                if text != _known_text(ledger, run, lane, path):
                    differing[path] = secrets
                    yield path, text, len(content)

    def record(path: str, change: str, **more: object) -> None:
        body = {"lane": lane, "path": path, "change": change, **more, "trial": trial}
        ledger.append("research_doc", body, run=run, actor=lane)

    # Past the cap, files near the top are the likeliest to be the lane's own writing.
    chosen = heapq.nsmallest(
        MAX_DOCUMENTS, differing_documents(), key=lambda one: (one[0].count("/"), one[0] not in known)
    )
    for path, text, size in sorted(chosen):
        change = "changed" if path in known else "added"
        record(path, change, text=cut(text, MAX_BODY), bytes=size, clipped=len(text) > MAX_BODY)
        ledger.sql("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?)", run, lane, path, text)
    # A document that is ignored now is still in the area, so it is not recorded as removed.
    removed = [path for path in known - present if ignored.isdisjoint(map(str, [path, *Path(path).parents]))]
    for path in sorted(removed):
        record(path, "removed")
        ledger.sql("DELETE FROM documents WHERE run = ? AND lane = ? AND path = ?", run, lane, path)

    filed, warnings = {path for path, *_ in chosen}, []
    if with_secrets := sorted(path for path in filed if differing[path]):
        kinds = ", ".join(dict.fromkeys(kind for path in with_secrets for kind in differing[path]))
        where = with_secrets[0] + (f" and {len(with_secrets) - 1} more" if with_secrets[1:] else "")
        warnings.append(f"In {where}, replaced with {MARK} before it was stored: {kinds}.")
    if left_out := differing.keys() - filed:
        warnings.append(
            f"A trial files at most {MAX_DOCUMENTS} documents, so {len(left_out)} were left out, such as "
            f"{min(left_out)}. List what should not be kept in {area}/.gitignore."
        )
        log("documents left out", level=logging.WARNING, run=run, trial=trial, documents=len(left_out))
    return FiledDocuments(len(chosen) + len(removed), " ".join(warnings) or None)


def _known_paths(ledger: Ledger, run: str, lane: str) -> list[str]:
    return [path for [path] in ledger.sql("SELECT path FROM documents WHERE run = ? AND lane = ?", run, lane)]


def _known_text(ledger: Ledger, run: str, lane: str, path: str) -> str:
    return ledger.value("SELECT text FROM documents WHERE run = ? AND lane = ? AND path = ?", run, lane, path)
