"""An experiment's diff, taken from git and cleared of what is too large, secret or beside the point."""

import re
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

from kb.changes.diffs import Sort, sort_of
from kb.changes.diffs.patches import LEFT_OUT
from kb.protocol.screening import screened
from thermite.loop import git

# The user's own settings must not change a diff's form.
_DIFF = (
    *("-c", "core.quotePath=false", "-c", "diff.suppressBlankEmpty=false", "-c", "core.bigFileThreshold=4m"),
    *("diff", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--ignore-submodules"),
    *("--src-prefix=a/", "--dst-prefix=b/", "--unified=3", "--find-renames", "--diff-algorithm=myers"),
)
MAX_BYTES = 64_000
_MAX_UNTRACKED = 50
_MAX_LEFT_OUT = 10


def diff_between(repo: Path, base: str | None, commit: str, *, without: Collection[str] = ()) -> str:
    """A diff that `git apply` takes, of at most MAX_BYTES. With no `base`, from an empty tree.

    It lacks logs, charts, lock files, secrets, binaries and the paths in `without`.
    """
    return _cleaned(git.run(repo, *_DIFF, base or _empty_tree(repo), commit, "--"), without)


def working_diff(repo: Path, base: str | None = None, *, without: Collection[str] = ()) -> str:
    """The same for the working tree against `base` or HEAD, with new files that git does not ignore."""
    repo = git.top(repo) or repo
    base = base or git.head(repo) or _empty_tree(repo)
    untracked = git.run(repo, "ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
    new = [path for path in untracked if sort_of(path) is Sort.WORK and path not in without]
    # Very many new files are an environment or a program's output. So is a binary, such as a checkpoint.
    new = [path for path in new if _is_text(repo / path)] if len(new) <= _MAX_UNTRACKED else []
    if not new:
        return _cleaned(git.run(repo, *_DIFF, base, "--"), without)
    index = repo / git.run(repo, "rev-parse", "--git-path", "index").removesuffix("\n")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "index")
        if index.exists():
            shutil.copy2(index, copy)
        git.run(repo, "add", "--intent-to-add", "--", *new, GIT_INDEX_FILE=str(copy))
        return _cleaned(git.run(repo, *_DIFF, base, "--", GIT_INDEX_FILE=str(copy)), without)


def _is_text(path: Path) -> bool:
    try:
        if not path.is_file():  # such as another repository's folder, or a link to a pipe
            return False
        with path.open("rb") as file:
            return b"\0" not in file.read(8000)  # as git decides it
    except OSError:
        return False


def _empty_tree(repo: Path) -> str:
    return git.run(repo, "hash-object", "-t", "tree", "--stdin").strip()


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
