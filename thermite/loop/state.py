"""What an attached repository keeps.

Where control is and what the hook runs stand in git's `config`, which agents' sandboxes protect. The rest is
in `thermite/` under the git directory. A sandboxed agent may write there, so nothing in it is run.

token           the loop's token. A worktree without one uses the main worktree's token and settings
identity.json   what tells this loop from its copies
experiment.json the last experiment
unkept.json     the commits of the experiments that have failed since the last kept one
kept.json       the digests of the last experiments that were kept
progress.json   what control has of the log
log             the log as it was last seen
waiting/        earlier states of the log that control has yet to get
diffs/          the diff and the other facts of each try, until its row arrives
"""

import contextlib
import fcntl
import functools
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

from kb.protocol.errors import Refusal
from thermite.loop import git

FOLDER = "thermite"
HOOK_KEY = "thermite.hook"  # in git's config: the command that the hook runs


class LoopSettings(NamedTuple):
    url: str
    token: str
    campaign: str
    token_id: int | None = None  # of a token that `attach` made
    log: str | None = None  # from the working tree's root. None is whichever usual log appears
    diffs: bool = True
    metric: str | None = None
    direction: str | None = None
    gpu: str | None = None
    output: str = "run.log"  # what an experiment prints, from the working tree's root


class Loop(NamedTuple):
    """One working tree."""

    root: Path
    folder: Path
    shared: Path  # the main worktree's `folder`

    @classmethod
    def at(cls, place: Path) -> Self:
        try:
            said = git.run(place, "rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir")
        except git.GitError as error:
            raise Refusal(f"{error}: run this inside the loop's git repository") from error
        root, own, common = said.removesuffix("\n").split("\n")
        return cls(Path(root), Path(own).resolve() / FOLDER, (place / common).resolve() / FOLDER)

    @classmethod
    def attached_here(cls) -> Self | None:
        try:
            loop = cls.at(Path.cwd())
        except (Refusal, OSError):
            return None
        return loop if loop.is_attached else None

    def with_worktrees(self) -> list[Self]:
        """This working tree, and the repository's others that still exist."""
        others = (root for root in git.worktrees(self.root) if (root / ".git").exists())
        loops = {loop.folder: loop for loop in (self, *map(self.at, others))}
        # A sandboxed agent can edit git's list of worktrees, and so name another repository.
        return [loop for loop in loops.values() if loop.shared == self.shared]

    @property
    def git_dir(self) -> Path:
        """The main worktree's."""
        return self.shared.parent

    @property
    def config(self) -> dict[str, str]:
        """What the repository's own `config` file says."""
        file = self.git_dir / "config"
        return _config_in(file, version) if (version := stamp(file)) else {}

    def folders(self) -> list[Path]:
        """The `folder` of each worktree."""
        return [self.shared, *self.git_dir.glob(f"worktrees/*/{FOLDER}")]

    def settings_in(self, folder: Path) -> LoopSettings | None:
        """Those that `attach` stored for that worktree."""
        config, token = self.config, read_bytes(folder / "token").decode(errors="replace")
        if token and self._key(folder) in config:
            return LoopSettings(token=token, **json.loads(config[self._key(folder)]))
        # Version 0.2.0 kept them in a file. It is not trusted once they have been moved from there.
        fields = {} if HOOK_KEY in config else read(folder / "settings.json")
        return LoopSettings(**fields) if fields else None

    def store_settings(self, folder: Path, settings: LoopSettings) -> None:
        fields = settings._asdict()
        write(folder / "token", fields.pop("token").encode())  # `git config --list` must not show it
        git.run(self.root, "config", "--local", self._key(folder), json.dumps(fields))

    def forget_settings(self) -> None:
        (self.folder / "token").unlink(missing_ok=True)
        for key in (self._key(self.folder), self._key(self.folder, "root")):
            git.run(self.root, "config", "--local", "--unset", key, may_fail=True)

    @property
    def last_root(self) -> Path | None:
        """Where it last sent from. A copy runs git there, so a sandboxed agent must not choose it."""
        root = self.config.get(self._key(self.folder, "root"))
        return Path(root) if root else None

    def store_root(self) -> None:
        git.run(self.root, "config", "--local", self._key(self.folder, "root"), str(self.root))

    def _key(self, folder: Path, name: str = "settings") -> str:
        return f"thermite.{name}" if folder == self.shared else f"thermite.{folder.parent.name}.{name}"

    @property
    def is_attached(self) -> bool:
        return bool(self.settings_in(self.folder) or self.settings_in(self.shared))

    @property
    def settings(self) -> LoopSettings:
        if not (settings := self.settings_in(self.folder) or self.settings_in(self.shared)):
            raise Refusal("this repository is not attached: run `thermite attach --campaign NAME`")
        return settings

    @contextlib.contextmanager
    def locked(self, name: str, *, wait: bool = True) -> Iterator[None]:
        """Raises BlockingIOError if another process holds the lock and `wait` is false."""
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with (self.folder / f"{name}.lock").open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield


def read(path: Path) -> dict[str, Any]:
    """Empty if the file is missing, or a power cut has spoilt it."""
    try:
        return dict(json.loads(read_bytes(path)))
    except ValueError:
        return {}


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def write(path: Path, content: bytes | dict[str, Any], *, mode: int = 0o600) -> None:
    """In one step, since a hook may be ended at any moment."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.unlink(missing_ok=True)  # it may be a link
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content if isinstance(content, bytes) else json.dumps(content).encode())
    draft.replace(path)


def stamp(path: Path) -> tuple[int, ...]:
    """The file's inode first. It changes whenever the file does."""
    try:
        found = path.stat()
    except OSError:
        return ()
    return found.st_ino, found.st_mtime_ns, found.st_size


@functools.lru_cache(maxsize=8)
def _config_in(file: Path, version: tuple[int, ...]) -> dict[str, str]:
    entries = git.run(file.parent, "config", "--file", str(file), "--list", "-z").split("\0")
    return dict(entry.partition("\n")[::2] for entry in entries)


def command_for(module: str) -> list[str]:
    """Runs a module's `main` in this installation, whatever the project's own Python settings are."""
    packages = str(Path(__file__).parents[2])
    code = f"import sys; sys.path.insert(0, sys.argv[1]); from thermite.loop.{module} import main; main()"
    return [sys.executable, "-I", "-c", code, packages]
