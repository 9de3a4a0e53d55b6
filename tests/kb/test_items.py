import pytest
from django.db import connection

from kb.models import Item
from kb.models.items import items_as_json
from tests.cast import created, event, note


@pytest.mark.parametrize(
    ("sent", "printed"),
    [
        ("2026-10-20T08:14:05Z", "2026-10-20T08:14:05.000Z"),
        ("2026-10-20T23:59:59.999999Z", "2026-10-20T23:59:59.999Z"),
        ("2026-01-01T00:30:00.05+01:00", "2025-12-31T23:30:00.050Z"),
        ("0099-01-02T03:04:05.006Z", "0099-01-02T03:04:05.006Z"),
    ],
)
def test_the_database_prints_an_item_as_python_does(rig, sent, printed):
    rig.report(created("sum-1", "sum-speed"), note("sum-1", 1, "unroll by 8", at=sent))
    notes = Item.objects.filter(kind="note")

    [listed] = notes.as_json()

    assert listed == notes.get().as_json()
    assert listed["at"] == listed["updated_at"] == printed


@pytest.mark.parametrize("verdict", ["regress", None])
def test_an_item_loaded_by_id_has_its_verdict(rig, verdict):
    events = [event("attempt_recorded", "a-1", run="sum-1", lane="lane-1", hypothesis="unroll by 8")]
    if verdict:
        events.append(event("verdict", "a-1", run="sum-1", verdict=verdict))
    rig.report(created("sum-1", "sum-speed"), *events)
    attempt = Item.objects.get(kind="attempt")

    [listed] = items_as_json([attempt.pk, attempt.pk + 99])

    assert listed == attempt.as_json()
    assert listed["verdict"] == (verdict and {"verdict": verdict})


@pytest.mark.postgres
def test_postgres_compresses_a_long_text_with_lz4(rig):
    rig.report(created("sum-1", "sum-speed"), note("sum-1", 1, "学习率 " * 499))

    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_column_compression(body) FROM kb_item WHERE kind = 'note'")
        assert cursor.fetchall() == [("lz4",)]
