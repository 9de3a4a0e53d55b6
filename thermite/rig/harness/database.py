"""Opens the harness's SQLite files."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kb.protocol.errors import Refusal


def connect(path: Path, *, migrations: Sequence[str]) -> sqlite3.Connection:
    """A connection whose commits survive a power cut.

    A file's format is the number of `migrations` applied to it. Each is applied whole or not at all.
    """
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=30)
    db.row_factory = sqlite3.Row
    try:
        # On macOS, only fullfsync makes the drive write out its cache.
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        [found] = db.execute("PRAGMA user_version").fetchone()
        if found > (known := len(migrations)):
            raise Refusal(
                f"{path} has format {found}, and this release reads format {known}: upgrade Thermite"
            )
        for number, migration in enumerate(migrations[found:], found + 1):
            db.executescript(f"BEGIN IMMEDIATE; {migration}; PRAGMA user_version = {number}; COMMIT")
    except BaseException:
        db.close()
        raise
    return db


class Database:
    """One connection, which threads take turns at through `lock`."""

    def __init__(self, path: Path, *, migrations: Sequence[str]) -> None:
        self._db = connect(path, migrations=migrations)
        self.lock = threading.RLock()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. Inside another transaction, a failure undoes only this part."""
        with self.lock:
            outermost = not self._db.in_transaction
            self._db.execute("BEGIN IMMEDIATE" if outermost else "SAVEPOINT part")
            try:
                yield
                self._db.execute("COMMIT" if outermost else "RELEASE part")
            except BaseException:
                if outermost:
                    self._db.rollback()
                elif self._db.in_transaction:
                    self._db.execute("ROLLBACK TO part")
                    self._db.execute("RELEASE part")
                raise

    def sql(self, statement: str, *values: Any) -> list[sqlite3.Row]:
        with self.lock:
            return self._db.execute(statement, values).fetchall()

    def value(self, statement: str, *values: Any) -> Any:
        rows = self.sql(statement, *values)
        return rows[0][0] if rows else None

    def compact(self) -> None:
        """Rewrite the file and empty its log, so that no byte of a deleted row is left in either."""
        with self.lock:
            self.sql("VACUUM")
            if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
                raise sqlite3.OperationalError("a reader kept the database's log from being emptied")

    def close(self) -> None:
        with self.lock:
            self._db.close()
