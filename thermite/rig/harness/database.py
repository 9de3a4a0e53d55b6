"""Opens the harness's SQLite files."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from kb.protocol.errors import Refusal


def connect(path: Path, *, migrations: Sequence[str]) -> sqlite3.Connection:
    """A connection whose commits survive a power cut. Its owner keeps threads apart with a lock.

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


def compact(db: sqlite3.Connection) -> None:
    """Rewrite the file and empty its log, so that no byte of a deleted row is left in either."""
    db.execute("VACUUM")
    [busy, *_] = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if busy:
        raise sqlite3.OperationalError("a reader kept the database's log from being emptied")


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """All or nothing. Inside another transaction, a failure undoes only this part."""
    outermost = not db.in_transaction
    db.execute("BEGIN IMMEDIATE" if outermost else "SAVEPOINT part")
    try:
        yield
        db.execute("COMMIT" if outermost else "RELEASE part")
    except BaseException:
        if outermost:
            db.rollback()
        elif db.in_transaction:
            db.execute("ROLLBACK TO part")
            db.execute("RELEASE part")
        raise
