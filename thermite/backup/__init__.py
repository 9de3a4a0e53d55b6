"""One file that holds a control's rows and keys, and that restores into SQLite or Postgres."""

from thermite.backup.restoring import restore
from thermite.backup.saving import back_up

__all__ = ["back_up", "restore"]
