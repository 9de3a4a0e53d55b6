"""Tells which commits make up each experiment of a log."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from kb.changes.diffs import Sort, digest, sort_of
from thermite.loop import diffing, git
from thermite.loop.git import Commit

MAX_COMMITS = 12  # of one experiment
_ROWS_BEHIND = 200  # searched for where an experiment began
BATCH_BYTES = 4_000_000

_HASH = re.compile(r"(?<![\w.])[0-9a-f]{6,64}(?![\w.]\w)(?!\w)")
_REVERT = re.compile(r"(\w+(\(.*?\))?: *)?(revert|undo|roll ?back)(s|ed)?\b", re.IGNORECASE)
_UPKEEP = re.compile(r"(fix|feat|chore|docs|deps|build|ci|refactor|style|setup|cleanup|results?|log)\b\S*: ")


def diffs_for(
    repo: Path, log: Path, content: bytes, *, since: int = 0, known: Collection[str] = ()
) -> dict[str, str]:
    """The whole diff of each commit that the log names and the repository holds, by its full hash.

    The `known` commits, and those named in the log's first `since` bytes, are passed over.
    """
    root = git.top(repo) or repo
    without = [inside(root, log) or log.name]
    done = rows_by_hash(b"\n".join(content[:since].splitlines()[-_ROWS_BEHIND:]))
    rows = done | rows_by_hash(content[since:])
    if all(name in done or any(sha.startswith(name) for sha in known) for name in rows):
        return {}
    shas = git.resolve(root, rows)
    diffs: dict[str, str] = {}
    previous = None
    for name, sha in shas.items():
        if name not in done and sha not in known and sha not in diffs:
            # Before the first row lies the project's own history.
            commits = git.history(root, sha, limit=MAX_COMMITS + 1 if previous else 1)
            chain = _chain(root, commits, shas.values(), diffs.get(previous or "", ""), without)
            while len(chain) > 1 and not _may_belong(chain[-1], chain[0], rows[name], without):
                chain.pop()
            diffs[sha] = diffing.diff_between(root, chain[-1].parent, sha, without=without)
        previous = sha
    return {sha: diff for sha, diff in diffs.items() if diff}


def in_batches(diffs: dict[str, str]) -> Iterator[dict[str, str]]:
    """Parts that each fit in a request. There is always at least one."""
    batch: dict[str, str] = {}
    size = 0
    for key, diff in diffs.items():
        if size + len(diff) > BATCH_BYTES:
            yield batch
            batch, size = {}, 0
        batch[key] = diff
        size += len(diff)
    yield batch


def rows_by_hash(content: bytes) -> dict[str, str]:
    """Each word of a log that may be a commit's hash, with the first line that holds it."""
    rows: dict[str, str] = {}
    for line in content.decode(errors="replace").lower().split("\n"):
        for name in _HASH.findall(line):
            rows.setdefault(name, line)
    return rows


def inside(root: Path, path: Path) -> str | None:
    """`path` as git names it, if it is in the working tree."""
    path, root = path.resolve(), root.resolve()
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else None


def is_revert(repo: Path, commit: Commit, previous: str, without: Collection[str]) -> bool:
    """Whether the commit says that it is one, or exactly undoes the diff of the `previous` experiment."""
    if _REVERT.match(commit.subject) or "This reverts commit " in commit.body:
        return True
    if not (commit.parent and (undone := digest(previous))):
        return False
    return digest(diffing.diff_between(repo, commit.sha, commit.parent, without=without)) == undone


def changes_work(commit: Commit, without: Collection[str]) -> bool:
    return any(sort_of(path) is Sort.WORK and path not in without for path in commit.paths)


def _chain(
    repo: Path, commits: list[Commit], named: Collection[str], previous: str, logs: Collection[str]
) -> list[Commit]:
    """`commits`, back to the last row, revert or merge of code. With none in sight, only the first."""
    for index, commit in enumerate(commits[1:], 1):
        is_work = changes_work(commit, logs)
        is_row = commit.sha in named or (not is_work and any(path in logs for path in commit.paths))
        if is_row or (is_work and (commit.is_merge or is_revert(repo, commit, previous, logs))):
            return commits[:index]
    return commits[:1]


def _may_belong(earlier: Commit, last: Commit, row: str, logs: Collection[str]) -> bool:
    """False for upkeep between two experiments, such as `fix: report memory in GB`.

    That is a labelled commit which the row does not speak of, when it does speak of its own commit.
    """

    def echoed(commit: Commit) -> float:
        words = set(re.findall(r"[^\W_]{3,}", re.sub(r"^\w+: ", "", commit.subject).lower()))
        return sum(word in row for word in words) / max(len(words), 1)

    is_upkeep = (
        _UPKEEP.match(earlier.subject) and echoed(last) >= 0.5 and echoed(earlier) < min(echoed(last), 0.6)
    )
    return changes_work(earlier, logs) and not is_upkeep
