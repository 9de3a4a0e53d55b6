"""The git repository that a trial works in, and what the trial has changed there."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from thermite.loop import diffing, git


class Checkout(NamedTuple):
    path: str
    base: str  # the commit that was checked out when the trial started

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        """None outside a repository, and in one with no commit yet."""
        top = git.top(folder)
        base = top and git.head(top)
        return cls(str(top), base) if base else None

    def branch(self) -> str | None:
        """None when HEAD is detached."""
        with suppress(OSError):
            return git.branch(Path(self.path))[:100] or None
        return None

    def diff(self) -> str | None:
        """The trial's commits and its uncommitted changes, together. Raises OSError if git fails."""
        repository, base = Path(self.path), self.base
        # A trial may begin by resetting the last one's commit, which is then no part of its own change.
        with suppress(git.GitError):
            base = git.run(repository, "merge-base", self.base, "HEAD").strip()
        return diffing.working_diff(repository, base, any_text=True) or None
