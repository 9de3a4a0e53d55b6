"""What an attached repository keeps in `thermite/`, under its git directory.

settings.json   where control is, and the token. A worktree without one uses the main worktree's
experiment.json the last experiment
progress.json   what control has of the log
log             the log as it was last seen
waiting/        earlier states of the log that control has yet to get
diffs/          a diff for each commit, until its row arrives
"""

import contextlib
import fcntl
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

from kb.protocol.errors import Refusal
from thermite.loop import git

FOLDER = "thermite"


class Settings(NamedTuple):
    url: str
    token: str
    campaign: str
    token_id: int | None = None  # of a token that `attach` made
    log: str | None = None  # from the working tree's root. None is whichever usual log appears
    diffs: bool = True
    metric: str | None = None
    direction: str | None = None
    gpu: str | None = None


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
        return cls(Path(root), Path(own, FOLDER), (place / common / FOLDER).resolve())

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
        return list({loop.folder: loop for loop in (self, *map(self.at, others))}.values())

    @property
    def settings_file(self) -> Path:
        own = self.folder / "settings.json"
        return own if own.exists() else self.shared / "settings.json"

    @property
    def is_attached(self) -> bool:
        return self.settings_file.exists()

    @property
    def settings(self) -> Settings:
        if not (fields := read(self.settings_file)):
            raise Refusal("this repository is not attached: run `thermite attach --campaign NAME`")
        return Settings(**fields)

    @contextlib.contextmanager
    def locked(self, name: str, *, wait: bool = True) -> Iterator[None]:
        """Raises BlockingIOError if another process holds the lock and `wait` is false."""
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with (self.folder / f"{name}.lock").open("w") as file:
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


def write(path: Path, content: bytes | dict[str, Any]) -> None:
    """In one step, since a hook may be ended at any moment. Only the user may read the file."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content if isinstance(content, bytes) else json.dumps(content).encode())
    draft.replace(path)


def command_for(module: str) -> list[str]:
    """Runs a module's `main` in this installation, whatever the project's own Python settings are."""
    packages = str(Path(__file__).parents[2])
    code = f"import sys; sys.path.insert(0, sys.argv[1]); from thermite.loop.{module} import main; main()"
    return [sys.executable, "-I", "-c", code, packages]
