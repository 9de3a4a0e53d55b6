"""Which folders a caller may read. Every reading of items goes through this."""

from collections.abc import Collection
from dataclasses import dataclass

from kb.protocol.errors import Forbidden, NotFound


@dataclass(frozen=True)
class Access:
    role: str
    actor: str  # as the audit log names the caller
    folders: list[str] | None = None  # None is every folder
    campaign: str | None = None  # a loop's own
    loop: int | None = None  # the id of a loop's token

    def may_read(self, folder: str) -> bool:
        return self.folders is None or folder in self.folders

    def require(self, folder: str) -> str:
        """A folder that the caller may not read is refused like one that does not exist."""
        if not self.may_read(folder):
            raise NotFound(f"no campaign {folder}")
        return folder

    def require_own(self, folder: str) -> str:
        """A folder to write in. A loop only reads those that it was granted."""
        if self.campaign not in (None, self.require(folder)):
            raise Forbidden(f"campaign: this token writes only in {self.campaign}")
        return folder

    def within(self, asked: Collection[str] | None) -> list[str] | None:
        """The folders that were named, or all that the caller may read if none was. None is every folder."""
        return [self.require(folder) for folder in asked] if asked else self.folders
