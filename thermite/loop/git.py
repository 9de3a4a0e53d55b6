"""Asks git about a repository. Nothing here changes its files, index or references."""

import os
import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from kb.protocol.diffs import Sort, sort_of
from kb.protocol.diffs.patches import LEFT_OUT
from kb.protocol.screening import screened

# A hook inherits these from the commit, and they would point git at the wrong index or repository.
_INHERITED = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR", "GIT_DIFF_OPTS"}
# The user's own settings must not change a diff's form.
_DIFF = (
    *("-c", "core.quotePath=false", "-c", "diff.suppressBlankEmpty=false", "-c", "core.bigFileThreshold=4m"),
    *("diff", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--ignore-submodules"),
    *("--src-prefix=a/", "--dst-prefix=b/", "--unified=3", "--find-renames", "--diff-algorithm=myers"),
)
_LOG = (
    *("log", "-z", "--first-parent", "-m", "--root", "--name-only"),
    *("--no-renames", "--no-show-signature", "--no-relative"),
)
MAX_BYTES = 64_000
_MAX_UNTRACKED = 50
_MAX_LEFT_OUT = 10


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


def run(repo: Path, *arguments: str, given: str = "", **variables: str) -> str:
    """Git's output. Bytes that are not UTF-8 become lone surrogates."""
    done = subprocess.run(
        ["git", "--no-optional-locks", "--literal-pathspecs", "-C", repo, *arguments],
        input=os.fsencode(given),
        capture_output=True,
        env=environment() | variables,
    )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ").partition("\n")[0]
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
        run(repo, "merge-base", "--is-ancestor", commit, "HEAD")
    except GitError:
        return False
    return True


def worktrees(repo: Path) -> list[Path]:
    lines = run(repo, "worktree", "list", "--porcelain").split("\n")
    return [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]


def history(repo: Path, name: str, *, limit: int) -> list[Commit]:
    """A commit and its first parents, newest first."""
    said = run(repo, *_LOG, f"-{limit}", "--format=%x01%H%x00%P%x00%s%x00%b", name, "--")
    commits = []
    for entry in re.split("(?:^|\0)\x01", said)[1:]:
        sha, parents, subject, body, *paths = entry.split("\0")
        commits.append(
            Commit(sha, parents.split(), subject, body, [path.lstrip("\n") for path in paths if path])
        )
    return commits


def diff_between(repo: Path, base: str | None, commit: str, *, without: Collection[str] = ()) -> str:
    """A diff that `git apply` takes, of at most MAX_BYTES. With no `base`, from an empty tree.

    It lacks logs, charts, lock files, secrets, binaries and the paths in `without`.
    """
    return _cleaned(run(repo, *_DIFF, base or _empty_tree(repo), commit, "--"), without)


def working_diff(repo: Path, base: str | None = None, *, without: Collection[str] = ()) -> str:
    """The same for the working tree against `base` or HEAD, with new files that git does not ignore."""
    repo = top(repo) or repo
    base = base or head(repo) or _empty_tree(repo)
    untracked = run(repo, "ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
    new = [path for path in untracked if sort_of(path) is Sort.WORK and path not in without]
    # So many are an environment or a program's output, and so is a binary, such as a checkpoint.
    new = [path for path in new if _is_text(repo / path)] if len(new) <= _MAX_UNTRACKED else []
    if not new:
        return _cleaned(run(repo, *_DIFF, base, "--"), without)
    index = repo / run(repo, "rev-parse", "--git-path", "index").removesuffix("\n")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "index")
        if index.exists():
            shutil.copy2(index, copy)
        run(repo, "add", "--intent-to-add", "--", *new, GIT_INDEX_FILE=str(copy))
        return _cleaned(run(repo, *_DIFF, base, "--", GIT_INDEX_FILE=str(copy)), without)


def machine(repo: Path | None = None) -> dict[str, str]:
    """`{host, gpu?, branch?}`."""
    found = {"host": platform.node(), "gpu": _gpu(), "branch": branch(repo) if repo else ""}
    return {name: value[:100] for name, value in found.items() if value}


def branch(repo: Path) -> str:
    """Empty when HEAD is detached."""
    return run(repo, "branch", "--show-current").strip().encode(errors="replace").decode()


def _gpu() -> str:
    on_mac = platform.system() == "Darwin" and platform.machine() == "arm64"
    nvidia = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    command = ["sysctl", "-n", "machdep.cpu.brand_string"] if on_mac else nvidia
    try:
        names = subprocess.run(
            command, capture_output=True, text=True, timeout=5, check=True
        ).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        return ""
    return ", ".join(f"{names.count(name)} × {name}".removeprefix("1 × ") for name in dict.fromkeys(names))


def _is_text(path: Path) -> bool:
    try:
        if not path.is_file():  # such as another repository's folder, or a link to a pipe
            return False
        with path.open("rb") as file:
            return b"\0" not in file.read(8000)  # as git decides it
    except OSError:
        return False


def _empty_tree(repo: Path) -> str:
    return run(repo, "hash-object", "-t", "tree", "--stdin").strip()


def _cleaned(diff: str, without: Collection[str]) -> str:
    """Files are kept or left out whole, since half a file's patch would not apply."""
    parts = re.split(r"^(?=diff --git )", diff, flags=re.MULTILINE)[1:]
    files = [(sort_of(path), path, part) for part in parts if (path := _path_of(part)) not in without]
    room, kept, notes = MAX_BYTES - 300 * _MAX_LEFT_OUT, {}, []
    for sort, path, part in sorted(files, key=lambda file: (file[0] is not Sort.WORK, len(file[2]))):
        if sort not in (Sort.WORK, Sort.NOTES):
            continue
        if re.search("^Binary files |[\0\ud800-\udfff]", part, re.MULTILINE):
            why = "binary"
        elif len(part.encode()) > room:
            why = "too large"
        elif (safe := screened(part)[0]).count("\n") != part.count("\n"):
            why = "a private key"
        else:
            kept[part] = safe
            room -= len(safe.encode())
            continue
        if sort is Sort.WORK:
            # The file's new hash keeps two experiments that differ only here from having one digest.
            version = "".join(re.findall(r"^index \w+\.\.(\w{7})", part, re.MULTILINE))
            notes.append(f"{LEFT_OUT}{path[-60:].encode(errors='replace').decode()} ({why}, {version})\n")
    return "".join([*notes[:_MAX_LEFT_OUT], *(kept.get(part, "") for _, _, part in files)])


def _path_of(part: str) -> str:
    """From `diff --git a/PATH b/PATH`, where PATH may itself hold ` b/`."""
    if renamed := re.search(r"^rename to (.*)", part.partition("\n@@")[0], re.MULTILINE):
        return renamed[1].strip('"')
    both = part.partition("\n")[0].removeprefix("diff --git ")
    return both[len(both) // 2 + 1 :].strip('"').removeprefix("b/")
