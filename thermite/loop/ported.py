"""Remembers what `thermite port` changed, so that the next experiment can say where it came from.

The note lies in the working tree, where agents' sandboxes let them write, in a folder that git ignores.
"""

import contextlib
import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from kb.changes.diffs.patches import work_in
from thermite.loop import git

FOLDER = ".thermite"
_MOST_ABOVE = 50


def remember(root: Path, *, trailers: list[str], diff: str) -> None:
    """It adds to what was ported before on the same commit. `diff` is the change that was made."""
    lines = {f"{above[0]}\n{line}" for above, line in _changed_lines(diff)}
    note = {"trailers": trailers, "lines": sorted(lines), "head": git.head(root)}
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
    # The line above tells `lr` under `actor:` from `lr` under `critic:`. It may have changed since.
    lines = {f"{text}\n{line}" for above, line in _changed_lines(diff if notes else "") for text in above}
    held = (note for note in notes if note.get("lines") and lines.issuperset(note["lines"]))
    return list(dict.fromkeys(str(trailer) for note in held for trailer in note.get("trailers", ())))


def holds(diff: str, part: str) -> bool:
    """Whether a diff changes every line that `part` does."""
    return {line for _, line in _changed_lines(part)} <= {line for _, line in _changed_lines(diff)}


def _changed_lines(diff: str) -> Iterator[tuple[list[str], str]]:
    """Each comes after the unchanged line above its block, and the texts of that block."""
    for hunk in (hunk for patch in work_in(diff) for hunk in patch.hunks):
        above = ""
        for is_changed, some in groupby(hunk, lambda line: line.sign in "-+"):
            block = [line for line in some if line.sign != "@"]
            if is_changed:
                texts = [above, *(line.text for line in block[:_MOST_ABOVE])]
                yield from ((texts, line.sign + line.text) for line in block if line.text)
            elif block:
                above = block[-1].text


def _notes(root: Path) -> list[dict[str, Any]]:
    try:
        return [dict(note) for note in json.loads((root / FOLDER / "ported.json").read_bytes())]
    except (OSError, ValueError, TypeError):
        return []
