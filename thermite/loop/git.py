"""Runs git, and asks it about a repository."""

import os
import re
import subprocess
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

# A hook inherits these from the commit, and they would point git at the wrong index or repository.
_INHERITED = {
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"),
    *("GIT_PREFIX", "GIT_DIFF_OPTS"),
}
_LOG = (
    *("log", "-z", "--first-parent", "-m", "--root", "--name-only"),
    *("--no-renames", "--no-show-signature", "--no-relative", "--encoding=UTF-8"),
)


class GitError(OSError):
    """Git refused. The message is its own."""


class Commit(NamedTuple):
    sha: str
    parents: list[str]
    subject: str
    body: str
    paths: list[str]

    @property
    def parent(self) -> str | None:
        return self.parents[0] if self.parents else None

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _INHERITED}


def run(
    repo: Path,
    *arguments: str,
    given: str = "",
    env: dict[str, str] | None = None,
    seconds: float | None = None,
    may_fail: bool = False,
) -> str:
    """Git's output. Bytes that are not UTF-8 become lone surrogates. `env` replaces `environment()`."""
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", "--literal-pathspecs", "-C", repo, *arguments],
            input=os.fsencode(given),
            capture_output=True,
            env=env or environment(),
            timeout=seconds,
        )
    except FileNotFoundError:
        raise GitError("git is not installed") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"{repo}: git took more than {seconds} seconds") from None
    if done.returncode and not may_fail:
        said = " ".join(done.stderr.decode(errors="replace").removeprefix("fatal: ").split())
        raise GitError(f"{repo}: {said or 'git failed'}")
    return done.stdout.decode(errors="surrogateescape")


def top(folder: Path) -> Path | None:
    """The root of the working tree that holds `folder`, if one does."""
    try:
        return Path(run(folder, "rev-parse", "--show-toplevel").removesuffix("\n"))
    except OSError:
        return None


def resolve(repo: Path, names: Collection[str]) -> dict[str, str]:
    """The full hashes of those `names` that are commits of the repository."""
    asked = "".join(f"{name}^{{commit}}\n" for name in names)
    answers = run(repo, "cat-file", "--batch-check=%(objectname)", given=asked).splitlines()
    return {name: answer for name, answer in zip(names, answers, strict=True) if " " not in answer}


def head(repo: Path) -> str | None:
    """The commit that is checked out, or None before the first."""
    return resolve(repo, ["HEAD"]).get("HEAD")


def holds(repo: Path, commit: str) -> bool:
    """Whether the commit is checked out, or lies behind the one that is."""
    try:
        run(repo, "merge-base", "--is-ancestor", "--end-of-options", commit, "HEAD")
    except GitError:
        return False
    return True


def is_on_a_branch(repo: Path, commit: str) -> bool:
    return bool(run(repo, "for-each-ref", f"--contains={commit}", "--count=1", "refs/heads", may_fail=True))


def worktrees(repo: Path) -> list[Path]:
    lines = run(repo, "worktree", "list", "--porcelain").split("\n")
    return [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]


def history(repo: Path, name: str, *, limit: int) -> list[Commit]:
    """A commit and its first parents, newest first."""
    said = run(repo, *_LOG, f"-{limit}", "--format=%x01%H%x00%P%x00%s%x00%b", "--end-of-options", name, "--")
    commits = []
    for entry in re.split("(?:^|\0)\x01", said)[1:]:
        sha, parents, subject, body, *paths = entry.split("\0")
        commits.append(
            Commit(sha, parents.split(), subject, body, [path.lstrip("\n") for path in paths if path])
        )
    return commits


def branch(repo: Path) -> str:
    """Empty when HEAD is detached."""
    return run(repo, "branch", "--show-current").strip().encode(errors="replace").decode()
