"""The rig's one copy of past research, and the search index over it.

Each run follows its own feed and holds exactly the items that it was sent. Runs that were sent the same
version of an item share its row, so a paused run keeps the version that it had.
"""

import itertools
import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import from_json, to_json

from kb.engine.search import Document, Index, SqliteStore
from kb.engine.search.arrays import Mask
from kb.protocol.erasing import erased
from kb.protocol.items.wire import WireItem
from kb.protocol.names import KINDS
from kb.protocol.tags import Guide
from thermite.rig.feed import Aliases
from thermite.rig.harness.database import Database
from thermite.rig.harness.item_files import file_of
from thermite.rig.harness.past_view import AMONG, THIS_RUN, Filed, View
from thermite.rig.harness.schema import COPY_MIGRATIONS

_INDEXED_AT_ONCE = 4_000_000  # bytes of items
_removals = itertools.count()

Counts = dict[str, dict[str, int]]


def identity_of(item: Mapping[str, Any]) -> str:
    """Names an item in all of its versions. Ids can change when control is restored, so they come last."""
    ledger = item.get("ledger") or item["id"]
    return to_json([item["campaign"], item["rig"], ledger, item["run"], item["kind"], item["ref"]]).decode()


class HeldItem(NamedTuple):
    key: int
    file: str
    folder: str
    kind: str


@dataclass(frozen=True)
class _Holding:
    keys: Mask  # true at each key that the run holds. Views share it, so it is replaced and never changed
    removals: int  # a new number each time that the run loses items; see `View.removals`


class PastCopy(Database):
    """Safe for several threads. Changes take `lock`, and a `view` holds it only while it is being opened."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path = folder / "items.sqlite3"
        super().__init__(self._path, migrations=COPY_MIGRATIONS)
        self._index = Index(SqliteStore(self._db))
        self._holdings: dict[str, _Holding] = {}
        if self._index.is_outdated():
            with self.transaction():
                self._index.clear()
                self._db.execute("UPDATE copy SET indexed_through = 0")

    def runs(self) -> list[str]:
        return [run for [run] in self.sql("SELECT name FROM runs")]

    def admit(self, run: str, *, copy_id: str | None = None) -> str:
        """The id of the run's share, which is made if need be. Under a new id, its feed starts again."""
        statement = (
            "INSERT OR IGNORE INTO runs (name, id) VALUES (?, coalesce(?, lower(hex(randomblob(16)))))"
        )
        self.sql(statement, run, copy_id)
        return self.value("SELECT id FROM runs WHERE name = ?", run)

    def release(self, run: str) -> None:
        """Forget the run, and every item that no other run holds."""
        with self.transaction():
            for folder in [*self.counts(run), THIS_RUN]:
                self.drop_folder(run, folder)
            self.keep_only_guides(run, [])
            self._db.execute("DELETE FROM runs WHERE name = ?", [run])

    def counts(self, run: str) -> Counts:
        """How many items of each kind the run holds of each folder."""
        counts: Counts = {}
        query = "SELECT folder, kind, items FROM counts WHERE run = ? AND folder != ? AND items"
        rows = self.sql(query, run, THIS_RUN)
        for folder, kind, items in sorted(rows, key=lambda row: (row[0], KINDS.index(row[1]))):
            counts.setdefault(folder, {})[kind] = items
        return counts

    def set_aliases(self, run: str, aliases: Aliases) -> None:
        self.sql("UPDATE runs SET aliases = ?2 WHERE name = ?1 AND aliases != ?2", run, json.dumps(aliases))

    def set_guides(self, run: str, guides: Mapping[str, Guide]) -> None:
        for folder, guide in guides.items():
            self.sql("INSERT OR REPLACE INTO guides VALUES (?, ?, ?)", run, folder, json.dumps(guide))

    def keep_only_guides(self, run: str, folders: Sequence[str]) -> None:
        self.sql(f"DELETE FROM guides WHERE run = ? AND folder NOT {AMONG}", run, json.dumps(folders))

    def erase_from_guides(self, fingerprints: Collection[str]) -> None:
        """A paused run is sent no new guide until it resumes."""
        with self.transaction():
            for run, folder, data in self.sql("SELECT run, folder, data FROM guides"):
                self.set_guides(run, {folder: erased(json.loads(data), fingerprints)})

    def add_namesakes(self, identities: Sequence[str]) -> None:
        self.sql("INSERT OR IGNORE INTO namesakes SELECT value FROM json_each(?)", json.dumps(identities))

    def own_through(self, run: str) -> int:
        return self.value("SELECT own_through FROM runs WHERE name = ?", run) or 0

    def put_own(self, run: str, items: Sequence[WireItem], *, through: int) -> None:
        """Keep items of the run itself, as they stand after the ledger's event `through`."""
        with self.transaction():
            self._db.execute("UPDATE runs SET own_through = ? WHERE name = ?", [through, run])
            self.put(run, items, own=True)

    def put(self, run: str, items: Sequence[WireItem], *, own: bool = False) -> list[Filed]:
        """Give the run `items`, in place of its earlier versions of them. Returns each with its file."""
        latest = {identity_of(item): item for item in items}
        filed, gained, lost = [], [], []
        with self.lock:
            with self.transaction():
                query = f"SELECT identity FROM namesakes WHERE identity {AMONG}"
                namesakes = {identity for [identity] in self.sql(query, json.dumps(list(latest)))}
                for identity, item in latest.items():
                    namesake = identity if identity in namesakes else None
                    file = f"{THIS_RUN}/{identity}" if own else file_of(item, namesake=namesake)
                    new, old = self._version(run, item, identity=identity, file=file)
                    if new != old:
                        gained.append(new)
                        lost += [old] if old else []
                    filed.append((new.file, item))
                self._exchange(run, gained=gained, lost=lost)
            if (holding := self._holdings.get(run)) and gained:
                keys = _marked(holding.keys, [row.key for row in gained])
                keys[[row.key for row in lost]] = False
                self._holdings[run] = replace(holding, keys=keys)
        return filed

    def _version(
        self, run: str, item: WireItem, *, identity: str, file: str
    ) -> tuple[HeldItem, HeldItem | None]:
        """The row of this version of the item, added if it is new, and the row that the run holds now."""
        data, place = to_json(item), (file.partition("/")[0], item["kind"])
        query = (
            "SELECT key, identity, data = ?, EXISTS (SELECT 1 FROM held WHERE key = items.key AND run = ?) "
            "FROM items WHERE file = ?"
        )
        new = old = None
        for key, holder, is_same, is_held in self._db.execute(query, [data, run, file]).fetchall():
            if holder != identity:
                self.add_namesakes([identity])
                return self._version(run, item, identity=identity, file=file_of(item, namesake=identity))
            new = HeldItem(key, file, *place) if is_same else new
            old = HeldItem(key, file, *place) if is_held else old
        if new is None:
            link = item.get("link") and not item.get("retracted") and f"{item['run']}/{item['link']}"
            statement = "INSERT INTO items (file, identity, link, data) VALUES (?, ?, ?, ?)"
            added = self._db.execute(statement, [file, identity, link or None, data])
            new = HeldItem(added.lastrowid or 0, file, *place)
        return new, old

    def _exchange(self, run: str, *, gained: Sequence[HeldItem], lost: Sequence[HeldItem]) -> None:
        self._db.executemany("INSERT INTO held (key, run) VALUES (?, ?)", [(row.key, run) for row in gained])
        self._let_go(run, [row.key for row in lost])
        counted = Counter((row.folder, row.kind) for row in gained)
        counted.subtract((row.folder, row.kind) for row in lost)
        self._db.executemany(
            "INSERT INTO counts VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET items = items + excluded.items",
            [(run, *place, count) for place, count in counted.items()],
        )

    def _let_go(self, run: str, keys: Sequence[int]) -> None:
        if keys:
            listed = json.dumps(keys)
            self._db.execute(f"DELETE FROM held WHERE run = ? AND key {AMONG}", [run, listed])
            unheld = "NOT EXISTS (SELECT 1 FROM held WHERE key = items.key)"
            deleted = self.sql(f"DELETE FROM items WHERE key {AMONG} AND {unheld} RETURNING key", listed)
            self._index.remove([key for [key] in deleted])

    def drop_folder(self, run: str, folder: str) -> None:
        with self.transaction():
            # "0" is the character after "/", so this range of `file` is the folder.
            query = (
                "SELECT key FROM items CROSS JOIN held USING (key) WHERE run = ? AND file > ? AND file < ?"
            )
            keys = [key for [key] in self.sql(query, run, f"{folder}/", f"{folder}0")]
            self._let_go(run, keys)
            self._db.execute("DELETE FROM counts WHERE run = ? AND folder = ?", [run, folder])
            self._holdings.pop(run, None)
            if folder == THIS_RUN:
                self._db.execute("UPDATE runs SET own_through = 0 WHERE name = ?", [run])
            if keys and not self.value("SELECT 1 FROM counts WHERE folder = ? AND items", folder):
                self.scrub_later()

    def find(self, run: str, item: Mapping[str, Any]) -> HeldItem | None:
        """The run's version of `item`."""
        identity = identity_of(item)
        query = (
            "SELECT key, file FROM items CROSS JOIN held USING (key) "
            "WHERE run = ? AND identity = ? AND file IN (?, ?)"
        )
        rows = self.sql(query, run, identity, file_of(item), file_of(item, namesake=identity))
        return next((HeldItem(key, file, item["campaign"], item["kind"]) for key, file in rows), None)

    def drop(self, run: str, rows: Collection[HeldItem]) -> None:
        with self.transaction():
            self._exchange(run, gained=[], lost=list(rows))
            self._holdings.pop(run, None)

    def scrub_later(self) -> None:
        """Have `scrub` run, even if the harness is killed first."""
        self.sql("UPDATE copy SET unscrubbed = 1")

    def scrub(self) -> None:
        """If it is due, take deleted items' text out of the index and the file, and free their space."""
        with self.lock:
            if self.value("SELECT unscrubbed FROM copy"):
                with self.transaction():
                    self._index.purge()
                self._holdings.clear()
                self.compact()
                self._db.execute("UPDATE copy SET unscrubbed = 0")

    def has_file(self, run: str, file: str) -> bool:
        query = "SELECT file FROM items CROSS JOIN held USING (key) WHERE run = ? AND file = ?"
        return file.isprintable() and self.value(query, run, file) == file

    def every_file(self, run: str) -> Iterator[Filed]:
        """For a caller that holds `lock`."""
        query = "SELECT file, data FROM held CROSS JOIN items USING (key) WHERE run = ? AND file NOT LIKE ?"
        for file, data in self._db.execute(query, [run, f"{THIS_RUN}/%"]):
            yield file, from_json(data)

    def index_some(self) -> bool:
        """Index a page of what the index lacks. False when it lacked nothing."""
        query = (
            "SELECT key, file, data FROM items WHERE key > (SELECT indexed_through FROM copy) ORDER BY key"
        )
        with self.lock:
            rows = self._db.execute(query)
            documents, size, key = [], 0, None
            for key, file, data in rows:
                item = from_json(data)
                facets = (file.partition("/")[0], item["run"], item["kind"], item.get("outcome"))
                if not item.get("retracted"):
                    documents.append(Document(key, item["seq"], item["title"], item["body"], *facets))
                if (size := size + len(data)) > _INDEXED_AT_ONCE:
                    break
            rows.close()
            if key is not None:
                with self.transaction():
                    self._index.add(documents)
                    self._db.execute("UPDATE copy SET indexed_through = ?", [key])
            return key is not None

    @contextmanager
    def view(self, run: str, *, indexed: bool = True) -> Iterator[View]:
        """What the run holds now. Later changes neither show in it nor wait for it.

        A reader that does not search may pass `indexed=False`, and then waits for no indexing.
        """
        while True:
            with self.lock:  # let go after each page, so that a large backlog holds up no sync
                holding = self._holding(run)
                unindexed = holding.keys[self.value("SELECT indexed_through FROM copy") + 1 :]
                if not (indexed and unindexed.any() and self.index_some()):
                    folders = list(self.counts(run))
                    view = View(
                        self._path, run, held=holding.keys, removals=holding.removals, folders=folders
                    )
                    break
        try:
            yield view
        finally:
            view.close()

    def _holding(self, run: str) -> _Holding:
        if run not in self._holdings:
            keys = json.loads(self.value("SELECT json_group_array(key) FROM held WHERE run = ?", run))
            self._holdings[run] = _Holding(_marked(np.zeros(1, bool), keys), next(_removals))
        return self._holdings[run]


def _marked(mask: Mask, keys: list[int]) -> Mask:
    """A copy of `mask` that is also true at `keys`, and ends with a false entry after the highest."""
    marked = np.pad(mask, (0, max(0, max(keys, default=0) + 2 - len(mask))))
    marked[keys] = True
    return marked
