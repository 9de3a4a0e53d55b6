"""The index's tables in a plain `sqlite3` database, for the rig."""

import sqlite3
from collections.abc import Mapping, Sequence

from kb.engine.search.store import Listing

_FIELDS = ", ".join(Listing._fields)


class SqliteStore:
    """The one index of a database in which SCHEMA has been run."""

    name = ""

    SCHEMA = """
        CREATE TABLE IF NOT EXISTS search_segment (
            name TEXT NOT NULL,
            id TEXT NOT NULL PRIMARY KEY,
            version TEXT NOT NULL,
            documents INTEGER NOT NULL,
            size INTEGER NOT NULL,
            min_key INTEGER NOT NULL,
            max_key INTEGER NOT NULL,
            max_seq INTEGER NOT NULL,
            removed BLOB NOT NULL
        );
        CREATE TABLE IF NOT EXISTS search_part (
            segment TEXT NOT NULL,
            part TEXT NOT NULL,
            data BLOB NOT NULL,
            PRIMARY KEY (segment, part)
        );
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def listings(self) -> list[Listing]:
        rows = self._db.execute(f"SELECT {_FIELDS} FROM search_segment")
        return [Listing(*row) for row in rows]

    def read(self, segment: str, part: str) -> bytes | None:
        found = self._db.execute(
            "SELECT data FROM search_part WHERE segment = ? AND part = ?", [segment, part]
        )
        return next((row[0] for row in found.fetchall()), None)

    def insert(self, listing: Listing, parts: Mapping[str, bytes]) -> None:
        self._db.execute(
            f"INSERT INTO search_segment (name, {_FIELDS}) VALUES (?{', ?' * len(listing)})",
            [self.name, *listing],
        )
        self._db.executemany(
            "INSERT INTO search_part (segment, part, data) VALUES (?, ?, ?)",
            [(listing.id, part, data) for part, data in parts.items()],
        )

    def set_removed(self, segment: str, removed: bytes) -> None:
        self._db.execute("UPDATE search_segment SET removed = ? WHERE id = ?", [removed, segment])

    def delete(self, segments: Sequence[str]) -> None:
        rows = [(segment,) for segment in segments]
        self._db.executemany("DELETE FROM search_part WHERE segment = ?", rows)
        self._db.executemany("DELETE FROM search_segment WHERE id = ?", rows)
