import sqlite3

import numpy as np
import pytest

from kb.engine.search import Index, SqliteStore
from kb.engine.search import index as index_module
from kb.engine.search.arrays import Damaged
from kb.engine.search.cache import Cache, cache
from kb.engine.search.documents import Columns
from kb.engine.search.ranking import Terms
from kb.engine.search.verifying import differences
from tests.kb.engine.search.corpus import document, index_of, keys


@pytest.fixture
def db():
    connection = sqlite3.connect(":memory:")
    connection.executescript(SqliteStore.SCHEMA)
    return connection


def test_documents_added_one_by_one_end_up_in_a_few_segments():
    index = index_of()
    for key in range(600):
        index.add([document(key, f"note {key}")])

    assert index.count() == 600
    assert len(index.store.listings()) < 3 * index_module.FAN_IN


def test_segments_stop_growing_at_their_full_size(monkeypatch):
    monkeypatch.setattr(index_module, "BATCH_SIZE", 2_000)
    monkeypatch.setattr(index_module, "FULL_SIZE", 8_000)

    index = index_of(*(document(key, "words " * 50) for key in range(200)))

    assert 8_000 <= max(listing.size for listing in index.store.listings()) < 16_000
    assert index.every_word("words", limit=1, count=True).total == 200


@pytest.mark.parametrize("documents_each", [3, 5, 7, 11, 15])
def test_no_merge_passes_its_limit_and_no_small_segments_pile_up(monkeypatch, documents_each):
    monkeypatch.setattr(index_module, "FULL_SIZE", 16_000)
    monkeypatch.setattr(index_module, "MERGE_SIZE", 20_000)
    monkeypatch.setattr(index_module, "SMALL_SIZE", 2_000)
    index = index_of()

    for first in range(0, 20 * documents_each, documents_each):
        index.add([document(key, "word " * 160) for key in range(first, first + documents_each)])

    sizes = [listing.size for listing in index.store.listings()]
    assert max(sizes) <= 20_000
    assert sum(size <= 10_000 for size in sizes) < index_module.FAN_IN
    assert index.count() == 20 * documents_each


def test_a_removed_document_is_gone_and_can_come_back():
    index = index_of(document(1, "unroll"), document(2, "unroll"))

    index.remove([2, 99])
    assert keys(index.ranked("unroll", limit=5)) == [1]

    index.add([document(2, "unroll")])
    assert keys(index.ranked("unroll", limit=5)) == [2, 1]


def test_documents_without_text_are_listed_and_merged():
    index = index_of()
    for key in range(10):
        index.add([document(key, "")])

    assert keys(index.every_word("", limit=2)) == [9, 8]
    assert keys(index.every_word("ab", limit=2)) == keys(index.ranked("ab", limit=2)) == []


def test_a_rolled_back_write_leaves_nothing_even_after_it_was_searched(db):
    index = Index(SqliteStore(db))
    index.add([document(1, "unroll")])
    db.commit()
    index.add([document(1, "prefetch", seq=2)])
    assert keys(index.every_word("prefetch", limit=5)) == [1]

    db.rollback()

    assert keys(index.every_word("prefetch", limit=5)) == []
    assert keys(index.every_word("unroll", limit=5)) == [1]


def test_a_search_that_a_merge_overtakes_starts_again(db):
    writer = Index(SqliteStore(db))
    for key in range(1, index_module.FAN_IN):
        writer.add([document(key, "unroll")])

    class Overtaken(SqliteStore):
        def read(self, segment, part):
            if writer.count() < index_module.FAN_IN:
                writer.add([document(100, "unroll")])
            return super().read(segment, part)

    assert Index(Overtaken(db)).every_word("unroll", limit=1, count=True).total == index_module.FAN_IN


def test_a_lost_part_is_an_error_and_not_an_endless_retry(db):
    index = Index(SqliteStore(db))
    index.add([document(1, "unroll")])
    db.execute("DELETE FROM search_part")

    with pytest.raises(Damaged):
        index.every_word("unroll", limit=5)


def test_an_index_of_another_version_is_outdated(db):
    index = Index(SqliteStore(db))
    index.add([document(1, "unroll")])
    assert not index.is_outdated()

    db.execute("UPDATE search_segment SET version = '0'")

    assert index.is_outdated()


def test_writing_caches_only_the_columns_of_small_segments(monkeypatch):
    monkeypatch.setattr(index_module, "BATCH_SIZE", 3_000)
    monkeypatch.setattr(cache, "_parts", {})
    monkeypatch.setattr(cache, "nbytes", 0)
    index = index_of(document(1, "unroll"), document(9, "unroll " * 1_000))
    index.add([document(2, "unroll"), document(8, "unroll")])

    index.remove([5])  # either segment might hold it

    [small] = [listing.id for listing in index.store.listings() if listing.size < 3_000]
    assert list(cache._parts) == [(index.store.name, small, Columns)]


def test_the_cache_stays_within_its_budget_and_forgets_what_was_merged():
    small, part = Cache(budget=1_000), Terms(*np.zeros((4, 100), np.uint8))
    for name in "abcdef":
        small.put("index", name, part)
    assert small.nbytes == 800

    small.keep_only("index", [])
    assert small.nbytes == 0


def test_verifying_names_each_document_that_differs():
    index = index_of(*(document(key, "unroll by 8") for key in range(1, 7)))
    truth = {
        1: document(1, "unroll by 8"),
        2: document(2, "unroll by 4"),
        3: document(3, "unroll by 8", kind="claim"),
        4: document(4, "unroll at 8"),
        5: document(5, "changed while verifying", seq=11),
        7: document(7, "never indexed"),
    }

    found = differences(
        index.store, keys=truth, documents=lambda keys: [truth[k] for k in keys if k in truth], through=10
    )

    assert found == [
        "item 2 differs from its entry in the search index: words, ranking",
        "item 3 differs from its entry in the search index: filters",
        "item 4 differs from its entry in the search index: words",
        "the search index has an item 6, which does not exist",
        "item 7 is not in the search index",
    ]
