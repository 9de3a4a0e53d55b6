"""Tells which commits make up each experiment of a log."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from kb.changes.diffs import Sort, digest, sort_of
from kb.protocol.screening import screened
from kb.protocol.text import cut, one_line
from kb.text.verdicts import BASELINE, CRASH, DISCARD, KEEP, is_status, meaning_of
from thermite.loop import diffing, git
from thermite.loop.git import Commit
from thermite.loop.ported import holds

MAX_COMMITS = 12  # of one experiment
_ROWS_BEHIND = 200  # searched for where an experiment began
MAX_PARENTS = 4
_MAX_IDEAS = 10
_MAX_SOURCES = 200

Facts = dict[str, Any]  # what a log does not say of a try, as `sync.imports.request.TryFacts` lists it

_HASH = re.compile(r"(?<![\w.])[0-9a-f]{6,64}(?![\w.]\w)(?!\w)")
_REVERT = re.compile(r"(\w+(\(.*?\))?: *)?(revert|undo|roll ?back)(s|ed)?\b", re.IGNORECASE)
_TRAILER = re.compile(r"(?:idea: *(?P<idea>\S.*)|ported-from: *(?P<ids>[#0-9, ]+))\s*", re.IGNORECASE)
_INSTRUCTIONS = ("agents", "claude", "gemini", "program")  # notes, unless they are what the loop tunes
_UPKEEP = re.compile(r"(fix|feat|chore|docs|deps|build|ci|refactor|style|setup|cleanup|results?|log)\b\S*: ")


def facts_for(
    repo: Path, log: Path, rows: bytes, *, earlier: bytes = b"", known: Collection[str] = ()
) -> dict[str, Facts]:
    """The facts of each commit that these rows name and the repository holds, by its full hash.

    The `known` commits, and those that the log's `earlier` lines name, are passed over.
    """
    earlier = b"\n".join(earlier.rsplit(b"\n", _ROWS_BEHIND + 1)[-_ROWS_BEHIND - 1 :])
    done = rows_by_hash(earlier)
    named = done | rows_by_hash(rows)
    if all(name in done or any(sha.startswith(name) for sha in known) for name in named):
        return {}
    root = git.top(repo) or repo
    without = [inside(root, log) or log.name]
    shas = git.resolve(root, named)
    measured = set(shas.values())
    lines = (earlier + b"\n" + rows).split(b"\n")
    sound = rows_by_hash(b"\n".join(line for line in lines if not has_failed(line)))
    kept = {sha for name, sha in shas.items() if name in sound}
    facts: dict[str, Facts] = {}
    failed: dict[str, _Start] = {}
    previous = last_kept = None
    for name, sha in shas.items():
        if name not in done and sha not in known and sha not in facts:
            # Before the first row lies the project's own history.
            commits = git.history(root, sha, limit=MAX_COMMITS + 1 if previous else 1)
            last_diff = facts.get(previous or "", {}).get("diff", "")
            chain = _chain(root, commits, measured, last_diff, without)
            while len(chain) > 1 and not _may_belong(chain[-1], chain[0], named[name], without):
                chain.pop()
            start = _start_of(root, commits, len(chain), last_kept, without)
            # A failed change that was never undone is a part of the next experiment.
            under = next((under for under in start.parents if under in failed), None)
            if under:
                start = failed[under]._replace(trailers=start.trailers)
            diff = diffing.diff_between(root, start.base, sha, without=without)
            if under and holds(diff, facts[under]["diff"]):
                start = start._replace(trailers=[*failed[under].trailers, *start.trailers])
            same_code = not digest(diff) and _follows_measured_code(commits, measured, without)
            facts[sha] = {"commit": sha, "diff": diff, "same_code": same_code, "parents": start.parents}
            facts[sha] |= said_by(start.trailers)
            if sha not in kept and previous:
                failed[sha] = start
        previous, last_kept = sha, sha if sha in kept else last_kept
    return facts


class _Start(NamedTuple):
    """Where an experiment began."""

    base: str | None
    parents: list[str]  # the commits that hold the code of `base`
    trailers: list[str]


def _start_of(
    repo: Path, commits: list[Commit], count: int, last_kept: str | None, logs: Collection[str]
) -> _Start:
    """Of the experiment that is the first `count` of these commits, at most."""
    # Amending or cherry-picking gives kept code a commit that no row names.
    copies = (
        index
        for index in range(1, count if last_kept else 0)
        if not digest(diffing.diff_between(repo, last_kept, commits[index].sha, without=logs))
    )
    chain = commits[: next(copies, count)]
    # Any other commit without a row may be such a copy too, so it shows nothing of the base.
    is_plain = not any(changes_work(commit, logs) for commit in chain[1:])
    parents = with_the_same_code(commits[len(chain) :], logs) if is_plain else []
    return _Start(chain[-1].parent, parents, [line for commit in chain[::-1] for line in trailers_of(commit)])


def with_the_same_code(commits: list[Commit], without: Collection[str]) -> list[str]:
    """The first of these, and those behind it from which only logs and notes have changed."""
    count = next((count for count, commit in enumerate(commits, 1) if changes_work(commit, without)), None)
    return [commit.sha for commit in commits[:count][:MAX_PARENTS]]


def statuses_in(row: bytes) -> set[str | None]:
    """A loop does not know its log's columns, so any cell may be the status."""
    cells = map(str.strip, re.split(r'[\t,;|"]', row.decode(errors="replace")))
    return {meaning_of(cell) for cell in cells if is_status(cell)}


def has_failed(row: bytes) -> bool:
    said = statuses_in(row)
    return said.isdisjoint((KEEP, BASELINE)) and not said.isdisjoint((DISCARD, CRASH))


def trailers_of(commit: Commit) -> list[str]:
    return [line for line in commit.body.splitlines() if _TRAILER.fullmatch(line)]


def said_by(trailers: list[str]) -> Facts:
    """The facts in lines such as `Idea: widen the MLP` and `Ported-from: 12`."""
    found = [match for line in trailers if (match := _TRAILER.fullmatch(line))]
    ideas = dict.fromkeys(fit_to_send(match["idea"], 200) for match in found if match["idea"])
    ported = dict.fromkeys(
        int(pk) for match in found for pk in re.findall(r"\b\d{1,15}\b", match["ids"] or "")
    )
    return {"ideas": list(filter(None, ideas))[:_MAX_IDEAS], "ported_from": list(ported)[-_MAX_SOURCES:]}


def fit_to_send(text: str, most: int) -> str:
    """One line. It is screened before it is cut, since a part of a secret is not known for one."""
    return cut(one_line(screened(text.encode(errors="replace").decode())[0]), most)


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


def _follows_measured_code(commits: list[Commit], measured: Collection[str], logs: Collection[str]) -> bool:
    """Whether only the first commit's own diff can differ from the code of a commit that has a row."""
    index = next((index for index, commit in enumerate(commits) if index and commit.sha in measured), 0)
    paths = {path for commit in commits[:index] for path in commit.paths}
    # No digest shows these, and yet they can change a result.
    if any(sort_of(p) in (Sort.LOCK, Sort.SECRET) or Path(p).stem.lower() in _INSTRUCTIONS for p in paths):
        return False
    return bool(index) and not any(changes_work(commit, logs) for commit in commits[1:index])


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
