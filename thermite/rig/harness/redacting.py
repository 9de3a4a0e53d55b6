"""Erases a redacted text from a ledger, and from the files that its runs wrote."""

import copy
import os
import stat
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from kb.protocol.answers import Correction
from kb.protocol.erasing import ALL_TEXT, DISTINCTIVE, emptied, erased, erased_event, length_of, particular
from kb.protocol.names import KIND_FOLDERS
from thermite.rig.export_erasing import Redaction
from thermite.rig.harness import marks, runs
from thermite.rig.harness.ledger import Json, Ledger, in_json
from thermite.rig.harness.read_only import ReadOnlyTree
from thermite.rig.settings import Settings

_MAX_FILE_BYTES = 2**26
# The JSON columns that may quote any item.
_QUOTING = (("marks", "data"), ("answers", "answer"), ("commands", "result"))

Name = tuple[str, str]  # an item's kind and ref


def erase(ledger: Ledger, correction: Correction, *, own: bool, research: Path) -> set[str]:
    """Returns the runs whose records changed. `research` holds the folders of the ledger's runs.

    The old bytes stay in the ledger's files until `Ledger.compact`.
    """
    distinctive = [one for one in correction["erased"] if length_of(one) >= DISTINCTIVE]
    changed = set()
    with ledger.transaction():
        for run in runs.all_runs(ledger):
            _erase_from_assignment(ledger, run.name, correction, distinctive)
            names = _copies(ledger, run.name, correction)
            if own and run.name == correction["run"]:
                names.add((correction["kind"], correction["ref"]))
            if names:
                _erase_items(ledger, run.name, names, correction["erased"], folder=research / run.name)
                changed.add(run.name)
        for table, column in _QUOTING:
            ledger.rewrite(table, column, in_json(lambda value: erased(value, distinctive)))
        if own or correction["briefed"]:
            ledger.never_record_again(particular(correction["erased"]))
    return changed


def _eraser(fingerprints: list[str]) -> Callable[[Any], Any]:
    return emptied if ALL_TEXT in fingerprints else lambda value: erased(value, fingerprints)


def _erase_from_assignment(ledger: Ledger, run: str, correction: Correction, distinctive: list[str]) -> None:
    origin = marks.Origin(correction["run"], correction["kind"], correction["ref"])
    is_briefed, erase_entry = run in correction["briefed"], _eraser(correction["erased"])

    def without(assignment: Json) -> Json:
        assignment = copy.deepcopy(assignment)
        for source, entry in marks.handed_in(assignment):
            if is_briefed and source == origin:
                entry |= erase_entry(entry)
        return erased(assignment, distinctive)

    runs.rewrite_assignment(ledger, run, without)


def _copies(ledger: Ledger, run: str, correction: Correction) -> set[Name]:
    """The run's experiments that were queued as copies of the item."""
    if run not in correction["briefed"] or correction["kind"] != "experiment":
        return set()
    return {("experiment", ref) for ref in runs.copies_of(ledger, run, correction["run"], correction["ref"])}


def _erase_items(
    ledger: Ledger, run: str, names: set[Name], fingerprints: list[str], *, folder: Path
) -> None:
    ledger.rewrite_events(run, lambda event: erased_event(event, items=names, fingerprints=fingerprints))
    erase_text = _eraser(fingerprints)
    for kind, ref in names:
        if kind == "run":
            for column in ("goal", "direction"):
                ledger.rewrite("runs", column, erase_text, where="name = ?", values=[run])
        elif kind == "source":
            ledger.rewrite("sources", "text", erase_text, where="run = ? AND id = ?", values=[run, ref])
        elif kind == "doc":
            lane, _, path = ref.partition("/")
            where = "run = ? AND lane = ? AND path = ?"
            ledger.rewrite("documents", "text", erase_text, where=where, values=[run, lane, path])
            if ledger.item(run, kind, ref):  # so the path is one that the harness itself found in the area
                _rewrite_lanes_file(folder, f"work/{ref}", erase_text)


def _rewrite_lanes_file(folder: Path, path: str, change: Callable[[str], str]) -> None:
    """The lane may have put a link in the file's place, so none is followed."""
    *folders, name = path.split("/")
    gone_or_no_text = (FileNotFoundError, NotADirectoryError, IsADirectoryError, UnicodeDecodeError)
    with ExitStack() as stack, suppress(*gone_or_no_text):
        inside = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, inside)
        for part in folders:
            inside = os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=inside)
            stack.callback(os.close, inside)
        found = os.lstat(name, dir_fd=inside)
        if not stat.S_ISREG(found.st_mode) or found.st_size > _MAX_FILE_BYTES:
            return
        with os.fdopen(
            os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=inside), "rb"
        ) as file:
            text = file.read(_MAX_FILE_BYTES).decode()
        if (after := change(text)) != text:
            # A new file, since the old one may be read-only, or a hard link to one outside the area.
            os.unlink(name, dir_fd=inside)
            created = os.open(
                name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, found.st_mode & 0o777, dir_fd=inside
            )
            with os.fdopen(created, "wb") as file:
                file.write(after.encode())
                with suppress(PermissionError):
                    os.fchown(created, found.st_uid, found.st_gid)


def erase_from_retired(settings: Settings, corrections: list[Correction], *, rig: str) -> None:
    """From the ledgers and the research folders that `thermite rig reset` put aside."""
    for path in sorted(settings.state.glob("retired/*.sqlite3")):
        ledger, research = Ledger(path), settings.scratch / "retired" / path.stem
        try:
            for correction in corrections:
                own = (correction["rig"], correction["ledger"]) == (rig, ledger.id)
                erase(ledger, correction, own=own, research=research)
                if own and ledger.item(correction["run"], correction["kind"], correction["ref"]):
                    _discard_record(research / correction["run"], correction)
            ledger.compact()
        finally:
            ledger.close()


def _discard_record(folder: Path, correction: Correction) -> None:
    name = f"{dict(KIND_FOLDERS)[correction['kind']]}/{correction['ref']}.md"
    if correction["kind"] != "doc" and (folder / name).exists():
        ReadOnlyTree(folder, draft=folder / ".draft", read_only_root=False).discard([name])


def in_exports(ledger: Ledger, correction: Correction) -> list[Redaction]:
    """What to erase from the exports: the item, and the experiments that were queued as copies of it."""
    names = [(correction["run"], correction["kind"], correction["ref"])]
    for run in correction["briefed"]:
        names += [(run, *name) for name in _copies(ledger, run, correction)]
    return [Redaction(*name, correction["erased"]) for name in names]


def erase_from_waiting_exports(settings: Settings, redactions: list[Redaction]) -> None:
    for export in settings.state.glob("exports/*"):
        for path in filter(Path.is_file, export.rglob("*")):
            with suppress(UnicodeDecodeError, FileNotFoundError):  # a plot, or an export just committed
                text = after = path.read_bytes().decode()
                for redaction in redactions:
                    after = redaction.applied_to(path.relative_to(export).as_posix(), after)
                if after != text:
                    path.write_bytes(after.encode())
