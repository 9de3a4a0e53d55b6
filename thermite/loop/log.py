"""Keeps a copy of the loop's log, so that no row is lost while control is away or when git rewinds it."""

import collections
import time
from pathlib import Path

from sync.imports.usual import logs_in
from thermite.loop import git, history, state
from thermite.loop.following import lines_gained
from thermite.loop.state import Loop, LoopSettings

USUAL_LOG = "results.tsv"


def path_of(loop: Loop, settings: LoopSettings | None = None) -> Path:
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


def copy_of(loop: Loop) -> bytes:
    return state.read_bytes(loop.folder / "log")


def next_copy(loop: Loop, copy: bytes, content: bytes) -> bytes:
    """What the copy becomes when the log's file holds `content`."""
    if not content or content.startswith(copy):
        return content or copy
    return _merged(copy, content) if _was_rewound(loop, path_of(loop), copy, content) else content


def keep(loop: Loop, copy: bytes, content: bytes) -> None:
    """Replaces the copy. One that the new `content` does not continue is queued, to be sent first."""
    if not content.startswith(copy):
        state.write(loop.folder / "waiting" / f"{time.time_ns()}.log", copy)
    state.write(loop.folder / "log", content)


def waiting(loop: Loop) -> list[Path]:
    return sorted((loop.folder / "waiting").glob("[0-9]*.log"))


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
    """The copy and then the rows that it lacks. An edited row takes the place of its commit's old line."""
    lines, present = copy.splitlines(keepends=True), set(content.splitlines(keepends=True))
    # A row that was written after a reset names the commit that was reset to, and is no edit of its row.
    commits = [_commit_in(line) for line in lines]
    firsts = {name: index for index, name in reversed(list(enumerate(commits))) if name}
    counts = collections.Counter(map(_commit_in, present))
    gone = {
        name: index for name, index in firsts.items() if counts[name] == 1 and lines[index] not in present
    }
    for line in lines_gained(copy, content):
        if (name := _commit_in(line)) in gone:
            lines[gone.pop(name)] = line
        else:
            lines.append(line)
    return b"".join(lines)


def _commit_in(line: bytes) -> str:
    names = () if line.startswith(b"{") else history.rows_by_hash(line)
    return next((name for name in names if not name.isdigit()), "")
