"""Remembers what `thermite port` changed, so that the next experiment can say where it came from.

The note lies in the working tree, where agents' sandboxes let them write, in a folder that git ignores.
"""

import contextlib
import json
from pathlib import Path
from typing import Any

from kb.changes.diffs.patches import work_in
from thermite.loop import git

FOLDER = ".thermite"


def remember(root: Path, *, trailers: list[str], diff: str) -> None:
    """It adds to what was ported before on the same commit. `diff` is the change that was made."""
    note = {"trailers": trailers, "lines": sorted(_changed_lines(diff)), "head": git.head(root)}
    notes = [*(earlier for earlier in _notes(root) if earlier.get("head") == note["head"]), note]
    folder = root / FOLDER
    with contextlib.suppress(OSError):  # the trailers are printed too
        folder.mkdir(exist_ok=True)
        for name, text in ((".gitignore", "*\n"), ("ported.json", json.dumps(notes))):
            if (folder / name).resolve().parent == root.resolve() / FOLDER:  # never through a link
                (folder / name).write_text(text)


def trailers_for(root: Path, diff: str) -> list[str]:
    """The trailers of each port whose lines an experiment's diff holds. One that was undone gives none."""
    notes = _notes(root)
    lines = _changed_lines(diff) if notes else set()
    held = (note for note in notes if note.get("lines") and lines.issuperset(note["lines"]))
    return list(dict.fromkeys(str(trailer) for note in held for trailer in note.get("trailers", ())))


def _changed_lines(diff: str) -> set[str]:
    return {sign + text for patch in work_in(diff) for sign in "-+" for text in patch.lines(sign)}


def _notes(root: Path) -> list[dict[str, Any]]:
    try:
        return [dict(note) for note in json.loads((root / FOLDER / "ported.json").read_bytes())]
    except (OSError, ValueError, TypeError):
        return []
