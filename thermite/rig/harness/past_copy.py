"""The harness's own copy of one run's past research, and the search index over it."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from kb.engine.search import Document, Index, SqliteStore
from kb.protocol.names import KINDS
from thermite.rig.feed import PastItem
from thermite.rig.harness.database import connect, transaction
from thermite.rig.harness.item_files import file_of

# The run's own tries are indexed with the past ones, in a folder that no campaign can be called.
THIS_RUN = "(this run)"

VERSION = 1
SCHEMA = f"""
CREATE TABLE copy (id TEXT NOT NULL, indexed_through INTEGER NOT NULL, own_through INTEGER NOT NULL);
-- A changed item gets a new key, so the index lacks exactly the keys after indexed_through.
CREATE TABLE items (
    key INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT NOT NULL COLLATE NOCASE UNIQUE, identity TEXT NOT NULL,
    folder TEXT NOT NULL, link TEXT, data BLOB NOT NULL
);
CREATE INDEX items_by_link ON items (link) WHERE link IS NOT NULL;
CREATE TABLE replaced (key INTEGER PRIMARY KEY);
-- Items that found their usual name taken. They keep their other one, even after a folder came and went.
CREATE TABLE namesakes (identity TEXT PRIMARY KEY);
CREATE TABLE counts (folder TEXT, kind TEXT, items INTEGER NOT NULL, PRIMARY KEY (folder, kind));
{SqliteStore.SCHEMA}
INSERT INTO copy VALUES (lower(hex(randomblob(16))), 0, 0)
"""
_INDEXED_AT_ONCE = 4_000_000  # bytes of items
_AMONG = "IN (SELECT value FROM json_each(?))"

Counts = dict[str, dict[str, int]]
Filed = tuple[str, PastItem]


def _identity(item: PastItem) -> str:
    """Not its id, which a restore of control may change, unless nothing else tells two ledgers apart."""
    ledger = item.get("ledger") or item["id"]
    return to_json([item["campaign"], item["rig"], ledger, item["run"], item["kind"], item["ref"]]).decode()


class PastCopy:
    """Not for two threads at once."""

    def __init__(self, folder: Path) -> None:
        self._db = connect(folder / "items.sqlite3", migrations=[SCHEMA])
        self.id: str = self._value("SELECT id FROM copy")
        self.index = Index(SqliteStore(self._db))
        if self.index.is_outdated():
            with transaction(self._db):
                self.index.clear()
                self._db.execute("UPDATE copy SET indexed_through = 0")

    def _value(self, statement: str, *values: Any) -> Any:
        row = self._db.execute(statement, values).fetchone()
        return row[0] if row else None

    def counts(self) -> Counts:
        """How many items of each kind each folder holds."""
        counts: Counts = {}
        rows = self._db.execute("SELECT folder, kind, items FROM counts WHERE folder != ?", [THIS_RUN])
        for folder, kind, items in sorted(rows, key=lambda row: (row[0], KINDS.index(row[1]))):
            counts.setdefault(folder, {})[kind] = items
        return counts

    def put(self, items: Sequence[PastItem], *, folders: Collection[str]) -> list[Filed]:
        """Keep `items` and drop every folder but `folders`. Returns each item with its file."""
        with transaction(self._db):
            for folder in self.counts().keys() - set(folders):
                # "0" follows "/", so this is the folder's range of the index on `file`.
                self._db.execute(
                    "DELETE FROM items WHERE file > ? AND file < ?", [f"{folder}/", f"{folder}0"]
                )
                self._db.execute("DELETE FROM counts WHERE folder = ?", [folder])
                self.index.remove_folder(folder)
            return self._store(items)

    @property
    def own_through(self) -> int:
        return self._value("SELECT own_through FROM copy")

    def put_own(self, items: Sequence[PastItem]) -> None:
        """Keep items of the run itself, whose `seq` is the event that changed each last."""
        with transaction(self._db):
            self._store(items, folder=THIS_RUN)
            self._db.execute("UPDATE copy SET own_through = ?", [items[-1]["seq"]])

    def _store(self, items: Sequence[PastItem], *, folder: str | None = None) -> list[Filed]:
        latest = {_identity(item): item for item in items}
        query = f"SELECT identity FROM namesakes WHERE identity {_AMONG}"
        namesakes = {identity for [identity] in self._db.execute(query, [json.dumps(list(latest))])}
        added: Counter[tuple[str, str]] = Counter()
        filed = []
        for identity, item in latest.items():
            place = folder or item["campaign"]
            file = identity if folder else file_of(item, namesake=identity if identity in namesakes else None)
            link = item.get("link")
            row = (identity, place, link and f"{item['run']}/{link}", to_json(item))
            while not self._insert(file, *row):
                key, holder = self._db.execute(
                    "SELECT key, identity FROM items WHERE file = ?", [file]
                ).fetchone()
                if holder == identity:
                    self._db.execute("DELETE FROM items WHERE key = ?", [key])
                    self._db.execute("INSERT INTO replaced VALUES (?)", [key])
                    added[place, item["kind"]] -= 1
                else:
                    self._db.execute("INSERT INTO namesakes VALUES (?)", [identity])
                    file = file_of(item, namesake=identity)
            added[place, item["kind"]] += 1
            filed.append((file, item))
        self._db.executemany(
            "INSERT INTO counts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET items = items + excluded.items",
            [(*where, count) for where, count in added.items()],
        )
        return filed

    def _insert(self, *row: Any) -> bool:
        statement = "INSERT OR IGNORE INTO items (file, identity, folder, link, data) VALUES (?, ?, ?, ?, ?)"
        return self._db.execute(statement, row).rowcount == 1

    def has_file(self, file: str) -> bool:
        return file.isprintable() and self._value("SELECT file FROM items WHERE file = ?", file) == file

    def every_file(self) -> Iterator[Filed]:
        for file, data in self._db.execute("SELECT file, data FROM items WHERE folder != ?", [THIS_RUN]):
            yield file, from_json(data)

    def load(self, keys: Sequence[int]) -> list[Filed]:
        rows = self._db.execute(f"SELECT key, file, data FROM items WHERE key {_AMONG}", [json.dumps(keys)])
        found = {key: (file, from_json(data)) for key, file, data in rows}
        return [found[key] for key in keys]

    def linked(self, links: Iterable[tuple[str, str]]) -> list[Filed]:
        """The items whose run and `link` are among `links`."""
        wanted = json.dumps([f"{run}/{link}" for run, link in links])
        rows = self._db.execute(f"SELECT file, data FROM items WHERE link {_AMONG}", [wanted])
        return [(file, from_json(data)) for file, data in rows]

    def index_some(self) -> bool:
        """Index a page of what the index lacks. False when it lacked nothing."""
        rows = self._db.execute(
            "SELECT key, folder, data FROM items WHERE key > (SELECT indexed_through FROM copy) ORDER BY key"
        )
        documents, size = [], 0
        for key, folder, data in rows:
            item = from_json(data)
            facets = (folder, item["run"], item["kind"], item.get("outcome"))
            documents.append(Document(key, item["seq"], item["title"], item["body"], *facets))
            if (size := size + len(data)) > _INDEXED_AT_ONCE:
                break
        rows.close()
        if not documents:
            return False
        with transaction(self._db):
            self.index.remove([key for [key] in self._db.execute("DELETE FROM replaced RETURNING key")])
            self.index.add(documents)
            self._db.execute("UPDATE copy SET indexed_through = ?", [documents[-1].key])
        return True

    def close(self) -> None:
        self._db.close()
