import io
import json

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from briefings import keys
from briefings.models import Command
from kb.models import Event
from kb.models.search import VectorBlock
from kb.protocol.errors import Refusal
from thermite.backup import archive, back_up, restore, tables

pytestmark = pytest.mark.django_db(transaction=True)


def saved():
    keys.signer()
    back_up(file=(file := io.BytesIO()))
    return io.BytesIO(file.getvalue())


def test_times_json_nulls_and_bytes_come_back_as_they_were(rig):
    rig.assign("sum-1", "sum-speed", direction="Tabs\t, back\\slashes\n and 漢字")
    VectorBlock.objects.create(id="a", encoder="e", number=0, items=1, through=1, data=bytes(range(256)))
    models = {model._meta.db_table: model for model in (Command, VectorBlock)}
    before = [list(model.objects.values()) for model in models.values()]
    _, batches = archive.read(saved())
    for model in models.values():
        model.objects.all().delete()

    for heading, rows in batches:
        if heading.table in models:
            tables.load(models[heading.table], heading.columns, rows)

    assert [list(model.objects.values()) for model in models.values()] == before
    assert Command.objects.filter(outcome__isnull=True).exists()


def test_it_holds_the_keys_and_the_events_but_not_the_search_index(example_run):
    header, batches = archive.read(saved())
    rows = {
        heading.table: [dict(zip(heading.columns, row, strict=True)) for row in rows]
        for heading, rows in batches
    }

    assert "PRIVATE KEY" in header.keys["signing-key.pem"]
    assert [json.loads(row["data"]) for row in rows["kb_event"]] == [
        event.data for event in Event.objects.order_by("pk")
    ]
    assert not [table for table in rows if "search" in table]


def test_a_store_of_a_later_release_is_refused():
    recorder = MigrationRecorder(connection)
    recorder.record_applied("kb", "9999_later")
    try:
        with pytest.raises(Refusal, match=r"later release \(it has migration kb.9999_later\)"):
            saved()
    finally:
        recorder.record_unapplied("kb", "9999_later")


@pytest.mark.parametrize("content", [b"", b"SQLite format 3\0", b"\x1f\x8b\x08 not gzip after all"])
def test_another_kind_of_file_is_refused(content):
    with pytest.raises(Refusal, match="not a backup"):
        restore(file=io.BytesIO(content))
