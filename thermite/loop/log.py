"""Keeps a copy of the loop's log, so that no row is lost while control is away or when git rewinds it."""

import collections
import json
import time
from pathlib import Path

from sync.imports.usual import logs_in
from thermite.loop import git, history, state
from thermite.loop.state import Loop, Settings

USUAL_LOG = "results.tsv"
# A last line with no line break may be half written. After this long, it is taken if it looks whole.
SETTLE_SECONDS = 5


def path_of(loop: Loop, settings: Settings | None = None) -> Path:
    """The log, which need not exist yet."""
    if named := (settings or loop.settings).log:
        return loop.root / named
    return usual_in(loop.root) or loop.root / USUAL_LOG


def usual_in(folder: Path) -> Path | None:
    results = (path for path in logs_in(folder) if path.suffix != ".md" or "experiment" in path.name.lower())
    return next(results, None)


def lists_of_ideas(loop: Loop) -> list[Path]:
    return [path for path in logs_in(loop.root) if path.name.lower().endswith("ideas.md")]


def left_out(loop: Loop) -> list[str]:
    """The paths that no diff holds."""
    return [name for name in [history.inside(loop.root, path_of(loop))] if name]


def refresh(loop: Loop, *, settle: float = 0) -> bytes:
    """Brings the copy up to date and gives it. The caller holds the lock `state`."""
    path, copy = path_of(loop), state.read_bytes(loop.folder / "log")
    content = whole_rows(path, settle)
    if not content or content == copy:
        return copy
    if not content.startswith(copy):
        if _was_rewound(loop, path, copy, content):
            content = _merged(copy, content)
        else:
            set_aside(loop, copy)
    if content != copy:
        state.write(loop.folder / "log", content)
    return content


def set_aside(loop: Loop, content: bytes, *, next_diff: str = "") -> None:
    """Queues a state of the log, to be sent before any later one. `next_diff` is for its next row."""
    name = loop.folder / "waiting" / str(time.time_ns())
    if next_diff:
        state.write(name.with_suffix(".diff"), next_diff.encode())
    state.write(name.with_suffix(".log"), content)


def waiting(loop: Loop) -> list[Path]:
    return sorted((loop.folder / "waiting").glob("[0-9]*.log"))


def whole_rows(path: Path, settle: float = 0) -> bytes:
    content = state.read_bytes(path)
    whole, _, last = content.rpartition(b"\n")
    if not last.strip():
        return content
    if time.time() - path.stat().st_mtime >= settle and _looks_whole(last, content.partition(b"\n")[0]):
        return content + b"\n"
    return whole and whole + b"\n"


def _looks_whole(line: bytes, header: bytes) -> bool:
    if not line.lstrip().startswith(b"{"):
        separator = max([b"\t", b",", b";", b"|"], key=header.count)
        return line.count(separator) >= header.count(separator)
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def _was_rewound(loop: Loop, path: Path, copy: bytes, content: bytes) -> bool:
    """Whether the log is committed, and went back to an earlier commit's rows."""
    name = history.inside(loop.root, path)
    if not name or path.suffix.lower() not in (".tsv", ".csv", ".jsonl"):
        return False
    try:
        committed = git.run(loop.root, "cat-file", "--filters", f"HEAD:{name}")
    except git.GitError:
        return False
    header, *rows = content.splitlines()
    old_header, *old_rows = copy.splitlines()
    # A loop starts a new night on a new branch, from a log that has few rows or none.
    branch = state.read(loop.folder / "progress.json").get("branch")
    is_same_night = branch in (None, git.branch(loop.root)) or (rows and rows[:2] == old_rows[:2])
    is_committed = content.startswith(committed.encode(errors="surrogateescape"))
    return header == old_header and is_committed and bool(is_same_night)


def _merged(copy: bytes, content: bytes) -> bytes:
    """The rows of both, each once. A row that names a commit is the same row after an edit."""

    def by_key(log: bytes) -> dict[tuple[object, int], bytes]:
        seen: collections.Counter[object] = collections.Counter()
        rows: dict[tuple[object, int], bytes] = {}
        for line in log.splitlines(keepends=True):
            hashes = (name for name in history.rows_by_hash(line) if not name.isdigit())
            key = line.strip() if line.startswith(b"{") else next(hashes, line.strip())
            seen[key] += 1
            rows[key, seen[key]] = line
        return rows

    return b"".join((by_key(copy) | by_key(content)).values())
