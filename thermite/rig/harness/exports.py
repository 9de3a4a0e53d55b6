"""Writes what was recorded since the last export to a folder, for the supervisor to commit."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from kb.protocol.durable import flush_to_disk
from kb.protocol.text import storable
from thermite.rig.harness import trials
from thermite.rig.harness.area_files import files_in
from thermite.rig.harness.documents import area_of, as_document
from thermite.rig.harness.journal import as_note
from thermite.rig.harness.ledger import Json, Ledger
from thermite.rig.harness.read_only import remove
from thermite.rig.harness.research_folder import (
    INDEX,
    RECORD_KINDS,
    index_text,
    record_counts,
    record_files,
)
from thermite.rig.harness.runs import Run, all_runs, briefing_of
from thermite.rig.settings import Settings

MAX_OTHER_FILE_BYTES = 16 * 2**20
_ALWAYS_WRITTEN = ("events", "journal")


def make_export(ledger: Ledger, settings: Settings, *, rig: str) -> None:
    """Add an export to those that wait for their commit, unless nothing is new."""
    with ledger.transaction():
        after, through = ledger.value("SELECT exported_through FROM ledger"), ledger.latest
        if through == after:
            return
        number = ledger.value("SELECT count(*) + 1 FROM exports")
        # An export that was killed midway has no row, so this one gets its name and replaces its folder.
        name = f"{number:06}-{ledger.id[:8]}"
        folder = settings.state / "exports" / name
        remove(folder)
        runs = all_runs(ledger)
        for table, rows in _tables(ledger, runs, rig=rig, after=after).items():
            lines = (json.dumps(storable(row), ensure_ascii=False).encode() + b"\n" for row in rows)
            if not _write(folder / f"{table}.jsonl", lines) and table not in _ALWAYS_WRITTEN:
                (folder / f"{table}.jsonl").unlink()
        for run in runs:
            if _folder_is_due(ledger, run, after=after):
                for path, content in _folder_files(ledger, settings, run, rig=rig):
                    _write(folder / "research" / run.name / "folder" / path, [content])
        ledger.sql("INSERT INTO exports (name) VALUES (?)", name)
        ledger.sql("UPDATE ledger SET exported_through = ?", through)


def waiting_exports(ledger: Ledger, settings: Settings) -> list[Json]:
    rows = ledger.sql("SELECT name FROM exports WHERE NOT committed ORDER BY rowid")
    return [{"name": name, "path": str(settings.state / "exports" / name)} for [name] in rows]


def mark_committed(ledger: Ledger, settings: Settings, *, name: str) -> None:
    for [known] in ledger.sql("UPDATE exports SET committed = 1 WHERE name = ? RETURNING name", name):
        remove(settings.state / "exports" / known)


def _tables(ledger: Ledger, runs: list[Run], *, rig: str, after: int) -> dict[str, Iterable[Json]]:
    def new(kind: str) -> Iterator[Json]:
        return (event for event in ledger.events(after=after) if event["kind"] == kind)

    return {
        "events": ledger.events(after=after),
        "attempts": (
            {"id": item.ref, **item.facts, "run": item.run, "outcome": item.outcome}
            for run in runs
            for item in ledger.changed_items(run.name, after=after)
            if item.kind == "attempt"
        ),
        "journal": map(as_note, new("journal_note")),
        "research-notes": map(_as_research_note, new("research_note")),
        "briefing": (
            {"run": event["subject"], "seq": seq, **item}
            for event in new("run_created")
            for seq, item in enumerate(briefing_of(ledger, event["subject"]), 1)
        ),
        "knowledge": (
            item.as_record(rig) for run in runs for item in ledger.changed_items(run.name, after=after)
        ),
    }


def _as_research_note(event: Json) -> Json:
    body = event["body"]
    said = {"lane": body["by"], "text": body["text"], "sources": body["sources"]}
    return {"id": body["note"], "run": event["subject"], **said, "at": event["at"]}


def _folder_is_due(ledger: Ledger, run: Run, *, after: int) -> bool:
    """Whether the run finished since the last export, or finished earlier and has recorded more since."""
    if run.mode == "research":
        final = ledger.item(run.name, "report", "final")
        finished = final.events[-1] if final else None
    else:
        recorded = record_counts(ledger, run.name).keys() & {"source", "claim", "note"}
        finished = run.status_event if run.status == "closed" and recorded else None
    if finished is None:
        return False
    return finished > after or any(
        item.kind in RECORD_KINDS for item in ledger.changed_items(run.name, after=after)
    )


def _folder_files(ledger: Ledger, settings: Settings, run: Run, *, rig: str) -> Iterator[tuple[str, bytes]]:
    yield INDEX, index_text(run, record_counts(ledger, run.name))
    yield from record_files(ledger, rig=rig, run=run.name)
    # A lane's documents are exported as items. Its other files, such as plots, are exported only here.
    for lane in trials.lanes_of(ledger, run.name):
        for path, content in files_in(
            area_of(settings.research(run.name), lane), max_bytes=MAX_OTHER_FILE_BYTES
        ):
            if as_document(content) is None:
                yield f"files/{lane}/{path}", _screened(ledger, content)


def _screened(ledger: Ledger, content: bytes) -> bytes:
    """A log that is too long to be a document, or is in another encoding, may still hold a key."""
    if b"\0" in content:
        return content
    return ledger.screened(content.decode(errors="surrogateescape"))[0].encode(errors="surrogateescape")


def _write(path: Path, chunks: Iterable[bytes]) -> int:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(chunks)
        file.flush()
        flush_to_disk(file.fileno())
        return file.tell()
