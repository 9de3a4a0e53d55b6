from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.db.models import QuerySet

from kb.models import Item
from kb.models.search import SearchPart, SearchSegment
from kb.search import Query, index, rebuild_index, refresh_index, search, verify_index
from tests.cast import item
from tests.kb.search.finding import notes, refs


def test_an_index_that_grew_report_by_report_verifies_and_equals_a_rebuilt_one(rig, example_run):
    for number in range(100, 120):
        rig.report(*notes(f"unroll by {number}", run="sum-1", first=number))
    query = Query(q="unroll the loop", mode="ranked", limit=100)
    before = [(hit.item, hit.score) for hit in search(query).hits]

    assert list(verify_index()) == []
    assert not refresh_index()
    assert rebuild_index() == Item.objects.count()
    assert [(hit.item, hit.score) for hit in search(query).hits] == before


def test_an_item_edited_behind_the_index_is_reported_until_a_rebuild(example_run):
    edited = item("note", "1")
    QuerySet(Item).filter(pk=edited.pk).update(body="tampered")

    assert list(verify_index()) == [
        f"item {edited.pk} differs from its entry in the search index: words, ranking"
    ]

    rebuild_index()
    assert (list(verify_index()), refs("tampered")) == ([], ["1"])


def test_a_damaged_blob_is_reported_though_the_cache_has_it_whole(example_run):
    found = refs("unroll")
    SearchPart.objects.filter(name="Tokens").update(data=b"rubbish")

    assert list(verify_index()) == ["a segment of the search index is damaged: its checksum is wrong"]

    rebuild_index()
    assert refs("unroll") == found != []


@pytest.mark.parametrize("spoil", [lambda: SearchSegment.objects.update(version="0"), index.clear])
def test_an_index_of_another_version_or_none_is_rebuilt_at_start(example_run, spoil):
    spoil()
    assert list(verify_index()) != []

    assert refresh_index()

    assert list(verify_index()) == []


@pytest.mark.django_db(transaction=True)
def test_searches_stay_whole_while_reports_merge_segments_under_them(speed):
    def report():
        try:
            for number in range(1, 61):
                speed.report(*notes("tying", first=number))
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        reporting = pool.submit(report)
        while not reporting.done():
            found = refs("tying", limit=100)
            assert found == [str(number) for number in range(len(found), 0, -1)]
        reporting.result()

    assert len(refs("tying", limit=100)) == 60
