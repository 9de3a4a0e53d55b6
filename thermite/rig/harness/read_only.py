"""A folder that the harness writes and agents only read."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

READ_ONLY_FILE = 0o444
READ_ONLY_FOLDER = 0o555
OPEN_FOLDER = 0o755


def remove(path: Path) -> None:
    """Remove a file, a link or a whole read-only folder, following no link."""
    if path.is_dir() and not path.is_symlink():
        path.chmod(OPEN_FOLDER)
        with os.scandir(path) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    remove(Path(entry))
                else:
                    os.unlink(entry)  # noqa: PTH108
        path.rmdir()
    else:
        path.unlink(missing_ok=True)


def make_folder(path: Path) -> None:
    """Make `path` a real, writable folder, whatever stands there now."""
    if path.is_symlink() or not path.is_dir():
        remove(path)
        path.mkdir(parents=True, exist_ok=True)
    path.chmod(OPEN_FOLDER)


def _holds(path: Path, content: bytes) -> bool:
    try:
        found = path.lstat()
    except OSError:
        return False
    untouched = (found.st_mode, found.st_size) == (stat.S_IFREG | READ_ONLY_FILE, len(content))
    return untouched and path.read_bytes() == content


class ReadOnlyTree:
    """Paths are relative, with `/`. Nothing is flushed to disk: the harness can write every file again."""

    def __init__(self, root: Path, *, draft: Path, read_only_root: bool = True) -> None:
        self.root = root
        self._read_only_root = read_only_root
        self._draft = draft  # outside the tree and on its file system, so no reader sees half a file

    def write(self, files: Iterable[tuple[str, bytes]], *, sharing: Sequence["ReadOnlyTree"] = ()) -> None:
        """A file that one of the `sharing` trees has already is hard-linked, and so takes no space."""
        root, draft = str(self.root), str(self._draft)
        self._draft.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._draft.unlink(missing_ok=True)
        with self._made_writable() as opened:
            for name, content in files:
                if (folder := name.rpartition("/")[0]) not in opened:
                    self._open(folder, opened)
                linked = any(self._link_draft(f"{other.root}/{name}", content) for other in sharing)
                if not linked:
                    self._write_draft(content)
                try:
                    os.replace(draft, f"{root}/{name}")  # noqa: PTH105 (no Path object for each file)
                except IsADirectoryError:
                    remove(self.root / name)
                    self._draft.replace(self.root / name)
                if linked:  # renaming one link of a file onto another leaves both
                    self._draft.unlink(missing_ok=True)

    def _write_draft(self, content: bytes) -> None:
        descriptor = os.open(self._draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, READ_ONLY_FILE)
        try:
            while content:
                content = content[os.write(descriptor, content) :]
        finally:
            os.close(descriptor)

    def _link_draft(self, source: str, content: bytes) -> bool:
        try:
            os.link(source, self._draft, follow_symlinks=False)
        except OSError:  # the other tree lacks the file, or the file system has no hard links
            return False
        if not (intact := _holds(self._draft, content)):
            self._draft.unlink()
        return intact

    def names(self, folder: str = "") -> Iterator[str]:
        with suppress(FileNotFoundError), os.scandir(self.root / folder) as entries:
            for entry in entries:
                yield f"{folder}/{entry.name}".lstrip("/")

    def discard(self, names: Iterable[str]) -> None:
        with self._made_writable() as opened:
            for name in names:
                self._open(name.rpartition("/")[0], opened)
                remove(self.root / name)

    def ensure_folders(self, folders: Iterable[str]) -> None:
        with self._made_writable() as opened:
            for folder in folders:
                self._open(folder, opened)

    def holds(self, name: str, content: bytes) -> bool:
        return _holds(self.root / name, content)

    def stamps_of(self, names: Iterable[str]) -> list[tuple[int, int] | None]:
        """Differs from an earlier one once any of `names` changed, or a file came or went in one of them."""
        stamps: list[tuple[int, int] | None] = []
        for name in names:
            try:
                found = (self.root / name).lstat()
                stamps.append((found.st_ino, found.st_ctime_ns))
            except OSError:
                stamps.append(None)
        return stamps

    @contextmanager
    def _made_writable(self) -> Iterator[set[str]]:
        opened: set[str] = set()
        try:
            yield opened
        finally:
            for folder in opened if self._read_only_root else opened - {""}:
                with suppress(FileNotFoundError):
                    (self.root / folder).chmod(READ_ONLY_FOLDER)

    def _open(self, folder: str, opened: set[str]) -> None:
        if folder not in opened:
            if folder:
                self._open(folder.rpartition("/")[0], opened)
            make_folder(self.root / folder)
            opened.add(folder)
