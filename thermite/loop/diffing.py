"""An experiment's diff, taken from git and cleared of what is too large, secret or beside the point."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kb.changes.diffs import Sort, digest, files_in, sort_of
from kb.changes.diffs.files import Syntax, syntax_of
from kb.changes.diffs.patches import LEFT_OUT
from kb.protocol.screening import screened
from thermite.loop import git

# The user's own settings must not change a diff's form.
_DIFF = (
    *("-c", "core.quotePath=false", "-c", "diff.suppressBlankEmpty=false", "diff", "--no-color"),
    *("--no-ext-diff", "--no-textconv", "--no-relative", "--ignore-submodules=untracked"),
)
_PATCH = ("--src-prefix=a/", "--dst-prefix=b/", "--unified=3", "--find-renames", "--diff-algorithm=myers")
MAX_BYTES = 64_000
# Git is asked to compare at most this much, so that a commit of any size takes a moment.
_MAX_FILES, _MAX_COMPARED_BYTES = 1000, 4_000_000
_MAX_UNTRACKED = 50
_MAX_LEFT_OUT = 10
_SUBMODULE = "160000"


class _Changed(NamedTuple):
    """A file, as `git diff --raw` lists it. In the working tree its new hash is all zeros."""

    old_mode: str
    mode: str
    old: str
    new: str
    status: str
    path: str


def diff_between(repo: Path, base: str | None, commit: str, *, without: Collection[str] = ()) -> str:
    """A diff that `git apply` takes, of at most MAX_BYTES. With no `base`, from an empty tree.

    It lacks logs, charts, lock files, secrets, binaries and the paths in `without`.
    """
    if base is None and git.run(repo, "rev-parse", "--is-shallow-repository").strip() == "true":
        return ""  # the commit has a parent, but this clone does not have it
    return _cleaned(*_compared(repo, [base or _empty_tree(repo), commit], without))


def working_diff(
    repo: Path, base: str | None = None, *, without: Collection[str] = (), any_text: bool = False
) -> str:
    """The same for the working tree against `base` or HEAD. It writes nothing.

    Of the files that git neither tracks nor ignores it has the code, or with `any_text` all but binaries.
    """
    repo = git.top(repo) or repo
    diff, left_out = _compared(repo, [base or git.head(repo) or _empty_tree(repo)], without)
    untracked = git.run(repo, "ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
    new = [path for path in untracked if (any_text or is_code(path)) and sort_of(path) is Sort.WORK]
    # Very many new files are an environment or a program's output.
    for path in new if len(new) <= _MAX_UNTRACKED else ():
        if path not in without and _is_small_text(repo / path):
            diff += git.run(repo, *_DIFF, *_PATCH, "--no-index", "--", "/dev/null", path, may_fail=True)
    return _cleaned(diff, left_out)


def is_code(path: str) -> bool:
    """Whether it is a program's source. Data and configuration are not, and often hold credentials."""
    is_source = syntax_of(path) in (Syntax.HASH_CODE, Syntax.SLASH_CODE, Syntax.SHELL)
    return is_source and not Path(path).suffix.lower().startswith((".json", ".env"))


def _compared(repo: Path, commits: list[str], without: Collection[str]) -> tuple[str, list[str]]:
    """Git's diff of the files that are worth comparing, and a note for each other file of the work."""
    between = ("--end-of-options", *commits, "--")
    listed = git.run(repo, *_DIFF, "--raw", "-z", "--no-abbrev", "--no-renames", *between).split("\0")
    entries = sorted(zip(listed[::2], listed[1::2], strict=False), key=lambda entry: entry[0][-1] != "M")
    files = [_Changed._make([*about[1:].split(), path]) for about, path in entries[:_MAX_FILES]]
    sorts = {file: sort_of(file.path) for file in files if file.path not in without}
    sizes = _sizes(repo, sorts)
    room, paths, left_out = _MAX_COMPARED_BYTES, [], []
    if len(entries) > _MAX_FILES:
        left_out.append(_note(f"{len(entries) - _MAX_FILES} files", "too many", ""))
    for file in sorted(sorts, key=lambda file: (file.status != "M", sizes[file])):
        # A deleted file of secrets is compared, so that git shows where it was renamed to.
        if sorts[file] not in (Sort.WORK, Sort.NOTES) and (sorts[file], file.status) != (Sort.SECRET, "D"):
            continue
        is_submodule = _SUBMODULE in (file.old_mode, file.mode)
        if sizes[file] <= room and not is_submodule:
            room -= sizes[file]
            paths.append(file.path)
        elif sorts[file] is Sort.WORK and len(left_out) < _MAX_LEFT_OUT:
            left_out.append(
                _note(file.path, "a submodule" if is_submodule else "too large", _version(repo, file))
            )
    return git.run(repo, *_DIFF, *_PATCH, *between, *paths) if paths else "", left_out


def _sizes(repo: Path, files: Collection[_Changed]) -> dict[_Changed, int]:
    """The bytes of each file's two sides."""
    asked = "".join(f"{file.old}\n{file.new}\n" for file in files)
    answers = git.run(repo, "cat-file", "--batch-check=%(objectsize)", given=asked).splitlines()
    stored = [int(answer) if answer.isdigit() else 0 for answer in answers]
    sizes = {}
    for file, old, new in zip(files, stored[::2], stored[1::2], strict=True):
        sizes[file] = old + new
        if _is_uncommitted(file):
            with suppress(OSError):
                sizes[file] += (repo / file.path).lstat().st_size
    return sizes


def _is_uncommitted(file: _Changed) -> bool:
    return file.status != "D" and not file.new.strip("0")


def _version(repo: Path, file: _Changed) -> str:
    if file.mode == _SUBMODULE and (file.new == file.old or _is_uncommitted(file)):
        return digest(working_diff(repo / file.path)) or git.head(repo / file.path) or ""
    return git.run(repo, "hash-object", "--", file.path) if _is_uncommitted(file) else file.new


def _is_small_text(path: Path) -> bool:
    try:
        # Not another repository's folder, or a link to a pipe.
        if not path.is_file() or path.stat().st_size > _MAX_COMPARED_BYTES:
            return False
        with path.open("rb") as file:
            return b"\0" not in file.read(8000)  # as git decides it
    except OSError:
        return False


def _empty_tree(repo: Path) -> str:
    return git.run(repo, "hash-object", "-t", "tree", "--stdin").strip()


def _cleaned(diff: str, left_out: list[str]) -> str:
    """Files are kept or left out whole, since half a file's patch would not apply."""
    files = [(sort_of(file.path), file.path, file.text) for file in files_in(diff) if file.header]
    room, kept = MAX_BYTES - 300 * _MAX_LEFT_OUT, {}
    for sort, path, part in sorted(files, key=lambda file: (file[0] is not Sort.WORK, len(file[2]))):
        if sort is Sort.SECRET:
            continue
        if re.search("^Binary files |[\0\ud800-\udfff]", part, re.MULTILINE):
            why = "binary"
        elif len(part.encode()) > room:
            why = "too large"
        elif (safe := screened(part)[0]).count("\n") != part.count("\n"):
            why = "secrets"
        else:
            kept[part] = safe
            room -= len(safe.encode())
            continue
        if sort is Sort.WORK:
            left_out.append(_note(path, why, "".join(re.findall(r"^index \w+\.\.(\w+)", part, re.MULTILINE))))
    return "".join([*left_out[:_MAX_LEFT_OUT], *(kept.get(part, "") for _, _, part in files)])


def _note(path: str, why: str, version: str) -> str:
    """The file's new hash keeps two experiments that differ only here from having one digest."""
    name = " ".join(screened(path)[0][-60:].encode(errors="replace").decode().splitlines())
    return f"{LEFT_OUT}{name} ({why}, {version[:7]})\n"
