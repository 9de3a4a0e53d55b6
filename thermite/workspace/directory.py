"""Reads `knowledge/` as it is at this moment."""

import os
import stat
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kb.protocol.errors import NotFound, Refusal
from kb.protocol.text import one_line
from kb.protocol.times import stamp
from thermite.workspace.head import Field, Unreadable, Value, parse_note
from thermite.workspace.rules import Problem, path_of

MAX_NOTE_BYTES = 1024 * 1024


@dataclass(slots=True)
class NoteFile:
    """A file whose head could be read. It may still break rules, so a field may be empty."""

    name: str  # the file's, with `.md`
    fields: list[Field]
    body: str

    @property
    def path(self) -> str:
        return path_of(self.name)

    @property
    def summary(self) -> str:
        return self._text("summary")

    @property
    def tags(self) -> list[str]:
        return distinct_tags(self._list("tags"))

    @property
    def sources(self) -> list[str]:
        return self._list("sources")

    @property
    def updated(self) -> str:
        return self._text("updated")

    def as_json(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "summary": self.summary,
            "tags": self.tags,
            "sources": self.sources,
            "updated": self.updated,
        }

    def _field(self, wanted: str) -> Value:
        for name, value in self.fields:
            if name == wanted:
                return value
        return []

    def _list(self, name: str) -> list[str]:
        value = self._field(name)
        return [value] if isinstance(value, str) else value

    def _text(self, name: str) -> str:
        return one_line(", ".join(self._list(name)))


@dataclass(frozen=True)
class Workspace:
    instance: Path
    notes: list[NoteFile]  # by name
    unreadable: list[Problem]
    strays: list[Problem]
    changed_at: datetime | None  # None when the directory holds nothing

    def tag_counts(self) -> dict[str, int]:
        """The most used first."""
        counts = Counter(tag for note in self.notes for tag in note.tags)
        return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))

    def tagged(self, tags: Iterable[str]) -> list[NoteFile]:
        """The notes that carry any of `tags`: those with more of them first, and then by name."""
        wanted = set(distinct_tags(tags))
        found = [(count, note) for note in self.notes if (count := len(wanted.intersection(note.tags)))]
        return [note for _, note in sorted(found, key=lambda pair: -pair[0])]

    def header(self) -> dict[str, Any]:
        return {
            "notes": len(self.notes),
            "changed_at": stamp(self.changed_at) if self.changed_at else None,
            "tags": self.tag_counts(),
            "unreadable": [problem.as_json() for problem in self.unreadable],
        }


def distinct_tags(written: Iterable[str]) -> list[str]:
    """Tags as a search sees them, so that `CI` or `a, b` is still found while `validate` objects to it."""
    return list(dict.fromkeys(" ".join(written).lower().replace(",", " ").split()))


def knowledge_dir(instance: Path) -> Path:
    if not instance.is_dir():
        raise NotFound(f"there is no instance directory at {instance}")
    directory = instance / "knowledge"
    if os.path.lexists(directory) and not directory.is_dir():
        raise Refusal(f"{directory} is not a directory")
    return directory


def read_workspace(*, instance: Path) -> Workspace:
    """An instance with no `knowledge/` reads as an empty one, since git keeps no empty directory."""
    directory = knowledge_dir(instance)
    entries = sorted(os.scandir(directory), key=lambda entry: entry.name) if directory.exists() else []
    notes, unreadable, strays = [], [], []
    # The directory's own time is the only trace of a note that was deleted or renamed.
    times = [directory.stat().st_mtime] if entries else []
    for entry in entries:
        try:
            if entry.is_dir():
                if entry.name != "files":
                    strays.append(Problem.of(entry.name, "a stray directory: the only one here is files/"))
            elif not entry.name.lower().endswith(".md"):
                strays.append(Problem.of(entry.name, "a stray file: what is not a .md note goes in files/"))
            else:
                times.append(entry.stat().st_mtime)
                notes.append(NoteFile(entry.name, *parse_note(read_text(entry))))
        except OSError as error:
            if entry.is_symlink() or not isinstance(error, FileNotFoundError):  # else deleted just now
                unreadable.append(Problem.of(entry.name, cannot_open(entry, error)))
        except Unreadable as error:
            unreadable.append(Problem.of(entry.name, str(error)))
    changed_at = datetime.fromtimestamp(max(times), UTC) if times else None
    return Workspace(instance, notes, unreadable, strays, changed_at)


def read_text(file: Path | os.DirEntry[str], *, errors: str = "strict") -> str:
    """A note's text with `\\n` line ends. Pipes and devices are never opened: a read might not return."""
    status = file.stat()
    if not stat.S_ISREG(status.st_mode):
        raise Unreadable("this is not a regular file: a note is a text file")
    if status.st_size > MAX_NOTE_BYTES:
        raise Unreadable("the file is too large: a note is at most 1 MiB, and bulk goes in files/")
    with open(file, "rb", buffering=0) as stream:  # noqa: PTH123 - a Path for each note would slow the index
        data = stream.readall()
    try:
        text = data.decode(errors=errors).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Unreadable(f"line {line} is not UTF-8: a note is saved as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def cannot_open(file: Path | os.DirEntry[str], error: OSError) -> str:
    if isinstance(error, FileNotFoundError) and file.is_symlink():
        return "a dangling link: a note is a file that can be read"
    return f"the file cannot be opened ({error.strerror}): a note is a file that can be read"
