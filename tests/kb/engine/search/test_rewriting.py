import sqlite3

import pytest

from kb.engine.search import Index, SqliteStore
from kb.engine.search.ranking import hashed
from tests.kb.engine.search.corpus import document, keys


@pytest.fixture
def db():
    connection = sqlite3.connect(":memory:")
    connection.executescript(SqliteStore.SCHEMA)
    return connection


def _stored(db):
    return b"".join(blob for [blob] in db.execute("SELECT data FROM search_part"))


@pytest.mark.parametrize("regrouped", [0, 600_000])
@pytest.mark.parametrize("named", [[1], None])
def test_a_purge_leaves_no_word_of_a_replaced_document_in_any_blob(db, monkeypatch, regrouped, named):
    monkeypatch.setattr("kb.engine.search.segment._REGROUPED", regrouped)
    index = Index(SqliteStore(db))
    index.add([document(1, "password zanzibar"), document(2, "password rules"), document(3, "unroll")])
    index.add([document(1, "password quixote"), document(4, "unroll more")])
    index.add([document(1, "password gone")])
    traces = [b"zanzibar", b"quixote", hashed(["zanzibar"]).tobytes()]
    assert all(trace in _stored(db) for trace in traces)

    index.purge(named)

    assert not any(trace in _stored(db) for trace in traces)
    assert sorted(keys(index.every_word("password", limit=5))) == ([2] if named else [1, 2])
    assert sorted(keys(index.ranked("unroll", limit=5))) == [3, 4]
