"""Reads the files of a lane's working area, leaving out what tools made and what `.gitignore` names."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

MAX_PATH = 500
MAX_DEPTH = 32
MAX_GITIGNORE_BYTES = 2**16

# A lane's own .gitignore overrides these, as with `!build/`.
_TOOL_OUTPUT = GitIgnoreSpec.from_lines(
    ["__pycache__/", "node_modules/", "site-packages/", "*.egg-info/", "build/", "dist/", "target/"]
)
# Whatever its name, a folder that holds one of these was made by venv, conda, pip, CMake or Cargo.
_TOOL_MARKER = re.compile(r"pyvenv\.cfg|conda-meta|.+\.dist-info|CMakeCache\.txt|CACHEDIR\.TAG")
_NO_LINKS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # opening a pipe must not wait for its writer

Rules = tuple[tuple[str, GitIgnoreSpec], ...]  # each with the folder that it applies to, innermost first


def files_in(
    area: Path, *, max_bytes: int, on_ignored: Callable[[str], None] = lambda path: None
) -> Iterator[tuple[str, bytes]]:
    """The path and content of each regular file, apart from hidden and ignored ones.

    Each is opened from its folder's descriptor, so a link can never lead outside the area.
    """
    with suppress(OSError), _opened(area.parent) as work, _opened(area.name, work) as top:
        yield from _Walk(max_bytes, on_ignored).folder(top, "", (("", _TOOL_OUTPUT),))


@dataclass(frozen=True)
class _Walk:
    max_bytes: int
    on_ignored: Callable[[str], None]

    def folder(self, descriptor: int, prefix: str, rules: Rules) -> Iterator[tuple[str, bytes]]:
        names = sorted(os.listdir(descriptor))
        if prefix and any(map(_TOOL_MARKER.fullmatch, names)):
            self.on_ignored(prefix.removesuffix("/"))
            return
        if ".gitignore" in names:
            rules = ((prefix, _gitignore(descriptor)), *rules)
        for name in names:
            if name.isprintable() and not name.startswith(".") and len(prefix + name) <= MAX_PATH:
                with suppress(OSError), _opened(name, descriptor) as entry:
                    yield from self._entry(entry, prefix + name, rules)

    def _entry(self, descriptor: int, path: str, rules: Rules) -> Iterator[tuple[str, bytes]]:
        found = os.fstat(descriptor)
        is_folder = stat.S_ISDIR(found.st_mode)
        if _is_ignored(path, rules, is_folder=is_folder):
            self.on_ignored(path)
        elif is_folder and path.count("/") < MAX_DEPTH:
            yield from self.folder(descriptor, f"{path}/", rules)
        elif stat.S_ISREG(found.st_mode) and found.st_size <= self.max_bytes:
            with open(descriptor, "rb", closefd=False) as file:
                yield path, file.read(self.max_bytes)


def _is_ignored(path: str, rules: Rules, *, is_folder: bool) -> bool:
    for prefix, spec in rules:
        inner = path.removeprefix(prefix)
        ignored = _folder_rule(spec, inner) if is_folder else spec.check_file(inner).include
        if ignored is not None:
            return ignored
    return False


def _folder_rule(spec: GitIgnoreSpec, path: str) -> bool | None:
    """The last pattern that matches decides. pathspec's own check takes every path for a file's."""
    for pattern in reversed(spec.patterns):
        if pattern.match_file(f"{path}/" if str(pattern.pattern).rstrip().endswith("/") else path):
            return pattern.include
    return None


def _gitignore(folder: int) -> GitIgnoreSpec:
    patterns: list[Any] = []
    with suppress(OSError), _opened(".gitignore", folder) as descriptor:
        for line in os.read(descriptor, MAX_GITIGNORE_BYTES).decode("utf-8-sig", "replace").splitlines():
            with suppress(ValueError, re.error):  # git also passes over a line that is no valid pattern
                patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)


@contextmanager
def _opened(name: str | Path, folder: int | None = None) -> Iterator[int]:
    descriptor = os.open(name, _NO_LINKS, dir_fd=folder)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
