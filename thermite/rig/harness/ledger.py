"""The rig's record: numbered events, the items that they give, and the tables that steer its runs."""

import json
import sqlite3
import time
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from kb.protocol.erasing import erased
from kb.protocol.events import Event, parse_event
from kb.protocol.items import Filing, Item, read, read_all, wanted_by
from kb.protocol.screening import screened
from kb.protocol.text import storable
from kb.protocol.times import now_stamp
from thermite.rig.harness.database import Database
from thermite.rig.harness.head import Head, LedgerEnd
from thermite.rig.harness.schema import LEDGER_MIGRATIONS

Json = dict[str, Any]

# A command applies once and an export waits for its commit, whichever ledger is current.
_OUTLIVE_A_RESET = ("ledger", "commands", "exports", "kept_out")
_ANSWERS_KEPT_SECONDS = 24 * 3600
_PAGE = 500
_EVENTS_AT_ONCE, _PAGE_BYTES = 1000, 4 * 2**20
_ITEM = TypeAdapter(Item)


def in_json(change: Callable[[Any], Any]) -> Callable[[str], str]:
    """`change`, for a column that holds JSON."""

    def of_text(text: str) -> str:
        value = json.loads(text)
        return text if (new := change(value)) == value else json.dumps(new)

    return of_text


class Ledger(Database):
    def __init__(self, path: Path, *, screen_secrets: bool = True) -> None:
        self._screens = screen_secrets
        super().__init__(path, migrations=LEDGER_MIGRATIONS)
        self.head = Head(LedgerEnd(self.id, self.latest))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.lock:
            with super().transaction():
                yield
            if not self._db.in_transaction:
                self.head.move(LedgerEnd(self.id, self.latest))

    @property
    def id(self) -> str:
        return self.value("SELECT id FROM ledger")

    @property
    def latest(self) -> int:
        return self.value("SELECT coalesce(max(id), 0) FROM events")

    def screened(self, value: Any) -> tuple[Any, list[str]]:
        """A JSON value without secrets and redacted texts, and the kinds of secret that it held."""
        value = erased(value, [fingerprint for [fingerprint] in self.sql("SELECT * FROM kept_out")])
        return screened(value) if self._screens else (value, [])

    def never_record_again(self, fingerprints: Collection[str]) -> None:
        """An agent that still has a redacted text cannot record it again."""
        self.sql("INSERT OR IGNORE INTO kept_out SELECT value FROM json_each(?)", json.dumps([*fingerprints]))

    def append(self, kind: str, body: Json, *, run: str, actor: str, subject: str | None = None) -> int:
        """Record an event and return its id. One that control could not read is refused."""
        with self.transaction():
            raw: Json = {
                "id": self.latest + 1,
                "at": now_stamp(),
                "actor": actor,
                "kind": kind,
                "subject": subject or run,
                "body": self.screened({name: value for name, value in body.items() if value is not None})[0],
            }
            event = parse_event(storable(raw))
            row = (raw["id"], run, kind, storable(actor), json.dumps(raw))
            self.sql("INSERT INTO events VALUES (?, ?, ?, ?, ?)", *row)
            if event:
                self._fold(event, run)
            return raw["id"]

    def _fold(self, event: Event, run: str) -> None:
        wanted = wanted_by([event])
        known = [item for key in wanted.keys if (item := self.item(*key))]
        known += self._items("run = ? AND kind = 'run'", run)  # it has the settings that the run has kept
        for _, link in wanted.links:
            known += self._items("run = ? AND link = ?", run, link)
        filing = Filing(self.value("SELECT campaign FROM runs WHERE name = ?", run), since=0)
        for item in read([event], filings={run: filing}, known=known):
            row = (*item.key, item.link, event.id, _ITEM.dump_json(item).decode())
            self.sql("INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?)", *row)

    def rewrite(
        self,
        table: str,
        column: str,
        change: Callable[[str], str],
        *,
        where: str = "1",
        values: Collection[Any] = (),
    ) -> bool:
        """Replace a column's text in the rows that meet `where`. Returns whether any changed."""
        query = f"SELECT rowid, {column} FROM {table} WHERE {column} IS NOT NULL AND {where}"
        with self.transaction():
            changed = [
                (new, row) for row, old in self._db.execute(query, [*values]) if (new := change(old)) != old
            ]
            self._db.executemany(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", changed)
        return bool(changed)

    def rewrite_events(self, run: str, change: Callable[[Json], Json]) -> None:
        """For a redaction, the one thing that changes recorded events. The run's items are read again."""
        with self.transaction():
            if not self.rewrite("events", "data", in_json(change), where="run = ?", values=[run]):
                return
            rows = self.sql("SELECT data FROM events WHERE run = ? ORDER BY id", run)
            events = (parse_event(storable(json.loads(data))) for [data] in rows)
            self._db.executemany(
                "UPDATE items SET data = ? WHERE (run, kind, ref) = (?, ?, ?)",
                ((_ITEM.dump_json(item).decode(), *item.key) for item in read_all([*filter(None, events)])),
            )

    def once(self, key: str | None, write: Callable[[], Json]) -> Json:
        """The answer of `write`. A caller that never heard it sends the same key, and nothing is doubled."""
        with self.transaction():
            if key and (earlier := self.value("SELECT answer FROM answers WHERE key = ?", key)):
                return json.loads(earlier)
            answer = write()
            if key:
                self.sql("DELETE FROM answers WHERE at < ?", time.time() - _ANSWERS_KEPT_SECONDS)
                self.sql("INSERT INTO answers VALUES (?, ?, ?)", key, time.time(), json.dumps(answer))
            return answer

    def next_number(self, run: str, name: str) -> int:
        return self.value(
            "INSERT INTO counters VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET last = last + 1 RETURNING last",
            run,
            name,
        )

    def last_number(self, run: str, name: str) -> int:
        return self.value("SELECT last FROM counters WHERE run = ? AND name = ?", run, name) or 0

    def page(self, *, after: int) -> list[Json]:
        """The events after `after`: at most `_EVENTS_AT_ONCE`, ending with the one that fills the page."""
        events, size = [], _PAGE_BYTES
        query = "SELECT data FROM events WHERE id > ? ORDER BY id LIMIT ?"
        with self.lock, closing(self._db.execute(query, (after, _EVENTS_AT_ONCE))) as rows:
            for [data] in rows:
                events.append(json.loads(data))
                if (size := size - len(data)) <= 0:
                    break
        return events

    def events(self, *, after: int = 0) -> Iterator[Json]:
        while page := self.page(after=after):
            yield from page
            after = page[-1]["id"]

    def newest_events(
        self, run: str, kind: str, *, limit: int, where: str = "1", values: Collection[Any] = ()
    ) -> list[Json]:
        """The run's last `limit` events of a kind that meet `where`, oldest first."""
        query = f"SELECT data FROM events WHERE run = ? AND kind = ? AND {where} ORDER BY id DESC LIMIT ?"
        return [json.loads(data) for [data] in reversed(self.sql(query, run, kind, *values, limit))]

    def item(self, run: str, kind: str, ref: str) -> Item | None:
        found = self._items("run = ? AND kind = ? AND ref = ?", run, kind, ref)
        return found[0] if found else None

    def newest_items(
        self, run: str, kind: str, *, limit: int, where: str = "1", values: Collection[Any] = ()
    ) -> list[Item]:
        condition = f"run = ? AND kind = ? AND {where} ORDER BY changed DESC LIMIT ?"
        return self._items(condition, run, kind, *values, limit)[::-1]

    def count_items(self, run: str, kind: str) -> int:
        return self.value("SELECT count(*) FROM items WHERE run = ? AND kind = ?", run, kind)

    def changed_items(self, run: str, *, after: int = 0) -> Iterator[Item]:
        """The run's items that an event after `after` added or changed, oldest change first."""
        place: tuple[int, int] = (after, 2**62)
        query = (
            "SELECT changed, rowid, data FROM items WHERE run = ? AND (changed, rowid) > (?, ?) "
            "ORDER BY changed, rowid LIMIT ?"
        )
        while rows := self.sql(query, run, *place, _PAGE):
            yield from (_ITEM.validate_json(row["data"]) for row in rows)
            place = (rows[-1][0], rows[-1][1])

    def _items(self, where: str, *values: Any) -> list[Item]:
        rows = self.sql(f"SELECT data FROM items WHERE {where}", *values)
        return [_ITEM.validate_json(data) for [data] in rows]

    def start_anew(self, *, archive: Path) -> None:
        """Copy this ledger to `archive`, then empty it under a new id."""
        with self.lock:
            with closing(sqlite3.connect(archive)) as copy:
                self._db.backup(copy)
            with self.transaction():
                for [table] in self.sql("SELECT name FROM sqlite_master WHERE type = 'table'"):
                    if table not in _OUTLIVE_A_RESET:
                        self.sql(f"DELETE FROM {table}")
                self.sql("UPDATE ledger SET id = ?, exported_through = 0", uuid.uuid4().hex)
