"""The tables of the rig's two databases, as ordered migrations. Add a step; never edit a released one."""

from kb.engine.search import SqliteStore

_LEDGER = """
CREATE TABLE ledger (id TEXT NOT NULL, exported_through INTEGER NOT NULL DEFAULT 0);
CREATE TABLE events (
    id INTEGER PRIMARY KEY, run TEXT NOT NULL, kind TEXT NOT NULL, actor TEXT NOT NULL, data TEXT NOT NULL
);
CREATE INDEX events_by_kind ON events (run, kind, id);
CREATE TABLE items (
    run TEXT, kind TEXT, ref TEXT, link TEXT, changed INTEGER NOT NULL, data TEXT NOT NULL,
    PRIMARY KEY (run, kind, ref)
);
CREATE INDEX items_by_link ON items (run, link) WHERE link IS NOT NULL;
CREATE INDEX items_by_change ON items (run, changed);
CREATE TABLE runs (
    name TEXT PRIMARY KEY, campaign TEXT NOT NULL, mode TEXT NOT NULL, agents INTEGER NOT NULL, goal TEXT,
    direction TEXT, status TEXT NOT NULL, status_event INTEGER NOT NULL, briefing TEXT NOT NULL
);
CREATE TABLE counters (run TEXT, name TEXT, last INTEGER NOT NULL, PRIMARY KEY (run, name));
CREATE TABLE queue (position INTEGER PRIMARY KEY, run TEXT, id TEXT, state TEXT NOT NULL, UNIQUE (run, id));
CREATE TABLE trials (
    run TEXT, id TEXT, lane TEXT NOT NULL, round INTEGER NOT NULL, experiment TEXT, attempt TEXT,
    usage TEXT NOT NULL DEFAULT '{}', PRIMARY KEY (run, id)
);
CREATE TABLE passes (
    lease TEXT PRIMARY KEY, token TEXT NOT NULL UNIQUE, run TEXT NOT NULL, name TEXT NOT NULL,
    role TEXT NOT NULL, runtime TEXT NOT NULL, trial TEXT
);
CREATE TABLE sources (run TEXT, id TEXT, text TEXT NOT NULL, PRIMARY KEY (run, id));
CREATE TABLE documents (run TEXT, lane TEXT, path TEXT, text TEXT NOT NULL, PRIMARY KEY (run, lane, path));
CREATE TABLE answers (key TEXT PRIMARY KEY, at REAL NOT NULL, answer TEXT NOT NULL);
CREATE INDEX answers_by_age ON answers (at);
CREATE TABLE commands (id TEXT PRIMARY KEY, result TEXT NOT NULL);
CREATE TABLE exports (name TEXT PRIMARY KEY, committed INTEGER NOT NULL DEFAULT 0);
INSERT INTO ledger (id) VALUES (lower(hex(randomblob(16))))
"""

_SHIFTS = """
ALTER TABLE passes RENAME TO shifts;
ALTER TABLE shifts RENAME COLUMN lease TO id;
CREATE INDEX items_by_kind ON items (run, kind, changed);
CREATE INDEX queue_by_state ON queue (run, state, position)
"""

_CHECKOUTS = "ALTER TABLE trials ADD COLUMN checkout TEXT"

_CORRECTIONS = """
-- `origin` is the run that an item was handed over from, or '' for one of `run`'s own.
CREATE TABLE marks (
    run TEXT, origin TEXT, kind TEXT, ref TEXT, retracted INTEGER NOT NULL, data TEXT NOT NULL,
    PRIMARY KEY (run, origin, kind, ref)
);
CREATE TABLE kept_out (fingerprint TEXT PRIMARY KEY)
"""

_TAGS = "CREATE TABLE tags (run TEXT, kind TEXT, ref TEXT, data TEXT NOT NULL, PRIMARY KEY (run, kind, ref))"

LEDGER_MIGRATIONS = (_LEDGER, _SHIFTS, _CHECKOUTS, _CORRECTIONS, _TAGS)

_COPY = f"""
CREATE TABLE copy (indexed_through INTEGER NOT NULL, unscrubbed INTEGER NOT NULL);
CREATE TABLE runs (
    name TEXT PRIMARY KEY, id TEXT NOT NULL, own_through INTEGER NOT NULL DEFAULT 0,
    aliases TEXT NOT NULL DEFAULT '{{}}'
);
-- One row for each version of an item. No row changes, so the index lacks just the keys past indexed_through.
CREATE TABLE items (
    key INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT NOT NULL COLLATE NOCASE, identity TEXT NOT NULL,
    link TEXT, data BLOB NOT NULL
);
CREATE INDEX items_by_file ON items (file);
CREATE INDEX items_by_link ON items (link) WHERE link IS NOT NULL;
CREATE TABLE held (
    position INTEGER PRIMARY KEY AUTOINCREMENT, key INTEGER NOT NULL, run TEXT NOT NULL, UNIQUE (key, run)
);
CREATE INDEX held_by_run ON held (run);
-- Items whose usual file name was taken. They keep their other name, even after a folder came and went.
CREATE TABLE namesakes (identity TEXT PRIMARY KEY);
CREATE TABLE counts (
    run TEXT, folder TEXT, kind TEXT, items INTEGER NOT NULL, PRIMARY KEY (run, folder, kind)
);
{SqliteStore.SCHEMA}
INSERT INTO copy VALUES (0, 0)
"""

_GUIDES = "CREATE TABLE guides (run TEXT, folder TEXT, data TEXT NOT NULL, PRIMARY KEY (run, folder))"

COPY_MIGRATIONS = (_COPY, _GUIDES)
