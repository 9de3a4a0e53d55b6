import sqlite3
from contextlib import nullcontext

import pytest

from kb.engine.search import Index, SqliteStore
from kb.engine.search.index import BACKLOG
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


def _unmerged(db, count=6):
    index = Index(SqliteStore(db))
    for key in range(count):
        index.add([document(2 * key, "old text"), document(2 * key + 1, "old text")], merge_later=True)
    return index


def test_merging_later_takes_a_whole_tier_at_once(db):
    index = _unmerged(db)
    assert len(index.store.listings()) == 6

    assert [index.merge_next(nullcontext) for _ in range(2)] == [True, False]
    assert [listing.documents for listing in index.store.listings()] == [12]


def test_a_writer_merges_itself_once_too_many_segments_wait(db):
    assert len(_unmerged(db, BACKLOG + 10).store.listings()) <= BACKLOG


@pytest.mark.parametrize(
    ("meanwhile", "left"),
    [
        (lambda index: index.add([document(3, "new")], merge_later=True), [3]),
        (lambda index: index.remove([2, 3]), [2, 3]),
        (lambda index: index.purge([3]), [3]),
    ],
)
def test_what_a_writer_does_during_a_merge_is_kept(db, meanwhile, left):
    index = _unmerged(db)
    index.remove([0])

    index.merge_next(lambda: nullcontext(meanwhile(index)))

    assert sorted(keys(index.every_word("old", limit=20))) == [key for key in range(1, 12) if key not in left]
