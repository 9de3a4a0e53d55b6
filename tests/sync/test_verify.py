import io
import json
import threading

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.models import QuerySet

from kb.models import Campaign, Event, Item, Ledger, Run, SeqCounter
from kb.protocol.names import KINDS
from kb.search import Query, index, search
from sync import backfill, deriving, verify
from sync.ledgers import append
from sync.snapshot import snapshot
from tests.cast import event, item, note

pytestmark = pytest.mark.django_db(transaction=True)


def differences():
    return list(verify.differences())


def manage(*arguments):
    call_command(*arguments, stdout=(printed := io.StringIO()))
    return printed.getvalue()


@pytest.fixture
def small_batches(monkeypatch):
    for module in (deriving, verify):
        monkeypatch.setattr(module, "BATCH", 3)


def test_a_sound_store_has_no_differences_whatever_its_events(example_run, rig, small_batches):
    metric = {"name": "flops", "value": 1e23, "direction": "maximize"}
    rig.report(
        event("attempt_recorded", "a-huge", run="sum-1", lane="lane-1", hypothesis="More"),
        event("journal_note", "sum-1", text=None),
        note("never-created", 1, "Of no run"),
        event("verdict", "a-huge", verdict="win_confirmed", metric=metric),
    )
    append(example_run.ledger.rig.current_ledger(), [note("sum-1", 900, "Stored, but not read yet")])

    assert item("attempt", "a-huge").outcome == "won"
    assert manage("kb_verify").startswith("No differences in 41 events")


def test_a_backfill_under_way_is_no_difference(rig, small_batches):
    rig.report()
    Ledger.objects.update(kinds=[kind for kind in KINDS if kind not in ("run", "trial")])
    run = rig.report_example()
    backfill.backfill_batch(run.ledger_id)

    assert Item.objects.filter(kind="run").exists()
    assert differences() == []


def test_it_names_each_item_that_differs_is_missing_or_comes_from_no_event(example_run):
    changed, renamed = item("report", "final"), item("report", "digest")
    QuerySet(Item).filter(pk=changed.pk).update(body="Something else", by="nobody")
    QuerySet(Item).filter(pk=renamed.pk).update(ref="other")

    found = differences()

    assert {line.removeprefix("ledger rig-c/ledger-1: ") for line in found[:3]} == {
        f"item {changed.pk} (report 'final' of run sum-1) differs from its events: body, by",
        f"item {renamed.pk} (report 'other' of run sum-1) comes from no event",
        "report 'digest' of run sum-1 is missing",
    }
    [in_the_index] = found[3:]
    assert in_the_index.startswith(f"item {changed.pk} differs from its entry in the search index")


def test_it_names_each_count_status_and_stream_that_is_wrong(example_run):
    folder = example_run.campaign
    Campaign.objects.update(counts=folder.counts | {"trial": 7}, journal=9, run_count=2, seq=1)
    Run.objects.update(status="odd")
    SeqCounter.objects.update(seq=0)
    QuerySet(Event).filter(kind="research_digest").delete()

    found = "\n".join(differences())

    for expected in [
        "holds 34 events, the last being 36, not 36",
        f"run sum-1 is odd, but {example_run.status} by its events",
        "folder sum-speed: the count of kind trial is 7, and should be 2",
        "the count of field notes is 9, and should be 2",
        "the count of runs is 2, and should be 1",
        f"the newest seq is 1, and should be {folder.seq}",
        "the last seq handed out is 0",
    ]:
        assert expected in found


def test_a_lost_index_entry_fails_the_command_until_the_index_is_built_again(example_run):
    lost = item("report", "final").pk
    index.remove([lost])

    with pytest.raises(CommandError, match=r"^1 difference$"):
        call_command("kb_verify", "--json", stdout=(printed := io.StringIO()))

    assert json.loads(printed.getvalue())["differences"] == [f"item {lost} is not in the search index"]
    assert manage("kb_reindex") == "Indexed 22 items.\n"
    assert lost in search(Query(kinds=["report"])).scores
    assert differences() == []


def test_a_snapshot_holds_up_no_report_and_does_not_see_it(example_run, rig):
    def report():
        rig.report(note("sum-1", 900, "Meanwhile"))
        connection.close()

    with snapshot():
        before = Item.objects.count()
        (writer := threading.Thread(target=report)).start()
        writer.join(20)

        assert not writer.is_alive()
        assert Item.objects.count() == before
    assert Item.objects.count() == before + 1
