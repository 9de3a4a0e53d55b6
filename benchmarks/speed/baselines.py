"""What the product is compared with: the same items in a bare SQLite file, and as plain files."""

import re
import sqlite3
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.speed.corpus import Json
from benchmarks.speed.figures import timed
from benchmarks.speed.questions import Question
from thermite.rig.harness.item_files import content_of, file_of

_FIELDS = (
    "campaign",
    "rig",
    "run",
    "kind",
    "outcome",
    "ref",
    "sub",
    "by",
    "url",
    "at",
    "updated_at",
    "title",
    "body",
)
_SCHEMA = f"""
PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS items (seq INTEGER PRIMARY KEY, {", ".join(_FIELDS)});
CREATE VIRTUAL TABLE IF NOT EXISTS trigrams USING fts5(title, body, content='items', tokenize='trigram');
"""
_WORDS = """
BEGIN;
CREATE VIRTUAL TABLE words USING fts5(title, body, content='items', tokenize='porter unicode61');
INSERT INTO words (words) VALUES ('rebuild');
COMMIT;
"""
_COLUMN_OF = {"campaigns": "campaign", "kinds": "kind", "outcomes": "outcome"}


class Table:
    """One table, through the bare driver. Its commits are as durable as control's."""

    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path)
        self._db.executescript(_SCHEMA)

    def insert(self, items: Sequence[Json]) -> None:
        with self._db:
            [last] = self._db.execute("SELECT coalesce(max(seq), 0) FROM items").fetchone()
            self._db.executemany(f"INSERT INTO items VALUES (NULL, :{', :'.join(_FIELDS)})", items)
            self._db.execute(
                "INSERT INTO trigrams (rowid, title, body) SELECT seq, title, body FROM items WHERE seq > ?",
                [last],
            )

    def like(self, question: Question, limit: int) -> list[object]:
        """The newest items with every word. The scan stops once it has enough. Words hold no % or _."""
        _, words, filters = question
        tests = [f"{_COLUMN_OF[name]} = ?" for name in filters] + ["(title LIKE ? OR body LIKE ?)"] * len(
            words
        )
        values = [*filters.values(), *(f"%{word}%" for word in words for _ in range(2)), limit]
        query = f"SELECT * FROM items WHERE {' AND '.join(tests)} ORDER BY seq DESC LIMIT ?"
        return self._db.execute(query, values).fetchall()

    def index_words(self) -> None:
        if not self._db.execute("SELECT 1 FROM sqlite_master WHERE name = 'words'").fetchone():
            self._db.executescript(_WORDS)

    def bm25(self, question: Question, limit: int) -> list[object]:
        """Only the ids of the best items with any word: no texts, excerpts or counts."""
        query = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words) LIMIT ?"
        return self._db.execute(
            query, [" OR ".join(f'"{word}"' for word in question.words), limit]
        ).fetchall()

    def pages(self, size: int = 2_000) -> Iterator[list[Json]]:
        rows = self._db.execute(f"SELECT {', '.join(_FIELDS)} FROM items ORDER BY seq")
        while page := rows.fetchmany(size):
            yield [dict(zip(_FIELDS, row, strict=True)) for row in page]

    def close(self) -> None:
        self._db.close()


def write_files(table: Table, folder: Path) -> float:
    """Writes the files that a rig would, and returns the seconds. Reading the items is not counted."""
    made: set[Path] = set()

    def write(items: list[Json]) -> None:
        for item in items:
            path = folder / file_of(item)
            if (parent := path.parent) not in made:
                parent.mkdir(parents=True)
                made.add(parent)
            path.write_bytes(content_of(item))

    return sum(timed(write, page) for page in table.pages())


def ripgrep(word: str, folder: Path) -> None:
    command = ["rg", "--no-ignore", "--ignore-case", "--files-with-matches", re.escape(word), str(folder)]
    done = subprocess.run(command, stdout=subprocess.DEVNULL)
    if done.returncode > 1:  # 1 says that nothing matched
        done.check_returncode()
