from unittest import mock

import pytest

from grants.models import AuditEntry
from kb.models import Campaign, Item, Ledger
from kb.protocol.names import KINDS
from sync import backfill, deriving
from tests import example
from tests.cast import event, item

NEWER_KINDS = {"run", "trial", "doc", "hypothesis"}


@pytest.fixture
def older_store(rig, monkeypatch):
    """The example run, as read by a control that lacked some kinds."""
    monkeypatch.setattr(deriving, "BATCH", 5)
    rig.report()
    Ledger.objects.update(kinds=[kind for kind in KINDS if kind not in NEWER_KINDS])
    rig.report_example()
    assert not Item.objects.filter(kind__in=NEWER_KINDS).exists()


def bodies():
    return {(one.kind, one.ref): one.body for one in Item.objects.all()}


def test_it_adds_the_missing_kinds_and_leaves_the_rest_as_they_were(older_store, rig):
    before = Item.objects.order_by("seq").as_json()
    rig.assign("sum-1", "elsewhere")

    backfill.backfill()

    assert Item.objects.order_by("seq").as_json()[: len(before)] == before
    assert bodies() == {(one["kind"], one["ref"]): one["body"] for one in example.items()}
    assert Campaign.objects.get(name="sum-speed").item_count == len(example.items())


def test_it_runs_once(older_store, django_assert_num_queries):
    backfill.backfill()

    with django_assert_num_queries(2):
        backfill.backfill()
    assert AuditEntry.objects.filter(action="kb_backfilled").count() == 1


def test_it_resumes_where_it_was_stopped_and_takes_in_later_reports(older_store, rig):
    ledger = Ledger.objects.get()
    backfill.backfill_batch(ledger.pk)
    with mock.patch.object(Ledger, "save", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        backfill.backfill()
    rig.report(event("run_status", "sum-1", status="paused", reason="meanwhile"))

    backfill.backfill()

    assert Item.objects.count() == Campaign.objects.get().item_count == len(example.items())
    assert "Status: paused (meanwhile)" in item("run", "sum-1").body


def test_it_leaves_a_closed_ledger_alone(older_store, rig):
    rig.reset()
    rig.report()

    backfill.backfill()

    assert not Item.objects.filter(kind__in=NEWER_KINDS).exists()
