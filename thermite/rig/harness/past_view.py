"""What one run may see of the rig's copy, at one moment."""

import json
import sqlite3
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from pydantic_core import from_json

from kb.engine.search import Index, SqliteStore
from kb.engine.search.arrays import Integers, Mask
from kb.engine.search.reader import Reader
from kb.engine.search.store import Listing
from kb.protocol.caching import cached_property
from kb.protocol.items.wire import WireItem
from kb.protocol.tags import Guide
from thermite.rig.feed import Aliases

# The run's own tries are indexed with the past ones, in a folder whose name no campaign can have.
THIS_RUN = "(this run)"
AMONG = "IN (SELECT value FROM json_each(?))"

Filed = tuple[str, WireItem]  # an item, after its file's path under knowledge/


class View:
    """A read transaction on a connection of its own, for one thread."""

    def __init__(self, path: Path, run: str, *, held: Mask, removals: int, folders: list[str]) -> None:
        self.folders = folders
        # Differs from an earlier view's when the run has since lost an item without getting a newer version.
        self.removals = removals
        self._run, self._held = run, held
        self._db = sqlite3.connect(path, isolation_level=None, timeout=30)
        self._db.execute("BEGIN")
        # The first read fixes what the transaction sees.
        query = "SELECT coalesce(max(position), 0) FROM held WHERE run = ?"
        self.position: int = self._db.execute(query, [run]).fetchone()[0]
        self.index = Index(_HeldSegments(self._db, self))

    @cached_property
    def aliases(self) -> Aliases:
        rows = self._db.execute("SELECT aliases FROM runs WHERE name = ?", [self._run]).fetchall()
        return json.loads(rows[0][0]) if rows else {}

    @cached_property
    def guides(self) -> dict[str, Guide]:
        """By folder, of those that have one."""
        rows = self._db.execute("SELECT folder, data FROM guides WHERE run = ?", [self._run])
        return {folder: from_json(data) for folder, data in rows}

    def holds(self, keys: Integers) -> Mask:
        return self._held.take(keys, mode="clip")

    def since(self, position: int) -> Iterator[tuple[int, WireItem]]:
        """The items, with their keys, that the run got after an earlier view's `position`, in that order."""
        query = (
            "SELECT key, data FROM held CROSS JOIN items USING (key) "
            "WHERE run = ? AND position > ? ORDER BY position"
        )
        for key, data in self._db.execute(query, [self._run, position]):
            yield key, from_json(data)

    def load(self, keys: Sequence[int]) -> list[Filed]:
        """The items of those `keys` that the run holds, in the same order."""
        found = dict(self._where(f"key {AMONG}", list(keys)))
        return [found[key] for key in keys if key in found]

    def with_keys(self, keys: Sequence[int]) -> Iterator[tuple[int, WireItem]]:
        return ((key, item) for key, (_, item) in self._where(f"key {AMONG}", list(keys)))

    def linked(
        self, links: Iterable[tuple[str, str]], *, known: Container[int]
    ) -> Iterator[tuple[int, WireItem]]:
        """The items in use whose run and `link` are among `links`, without those of the `known` keys."""
        names = json.dumps([f"{run}/{link}" for run, link in links])
        keys = self._db.execute(f"SELECT key FROM items WHERE link {AMONG}", [names])
        return self.with_keys([key for [key] in keys if key not in known])

    def _where(self, condition: str, values: list[int] | list[str]) -> Iterator[tuple[int, Filed]]:
        query = f"SELECT key, file, data FROM items WHERE {condition}"
        for key, file, data in self._db.execute(query, [json.dumps(values)]):
            if key < len(self._held) and self._held[key]:
                yield key, (file, from_json(data))

    def close(self) -> None:
        self._db.close()


class _HeldSegments(SqliteStore):
    """Lists the documents of other runs as removed, so that they give no hit and sway no count or score."""

    def __init__(self, connection: sqlite3.Connection, view: View) -> None:
        super().__init__(connection)
        self._holds = view.holds
        self._listings: list[Listing] | None = None

    def listings(self) -> list[Listing]:
        if self._listings is None:
            self._listings = [self._narrowed(listing) for listing in super().listings()]
        return list(self._listings)

    def _narrowed(self, listing: Listing) -> Listing:
        reader = Reader(self, listing, caching=True)
        visible = reader.live & self._holds(reader.columns.keys)
        return listing._replace(removed=np.packbits(~visible).tobytes())
