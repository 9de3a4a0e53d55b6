import pytest
from django.db.models import ProtectedError

from grants.models import AuditEntry
from kb.models import Event, Item
from kb.models.records import ReadOnlyError

CONVENIENCES = {
    "save": lambda model: model.objects.first().save(),
    "delete": lambda model: model.objects.first().delete(),
    "create": lambda model: model.objects.create(),
    "update": lambda model: model.objects.update(id=0),
    "delete many": lambda model: model.objects.all().delete(),
    "bulk_update": lambda model: model.objects.bulk_update(model.objects.all(), ["id"]),
    "bulk_create": lambda model: model.objects.bulk_create([model()]),
    "update_or_create": lambda model: model.objects.update_or_create(pk=model.objects.first().pk),
}


@pytest.mark.parametrize("model", [Item, Event, AuditEntry])
def test_no_orm_convenience_changes_a_record(example_run, model):
    before = list(model.objects.order_by("pk").values())

    for convenience in CONVENIENCES.values():
        with pytest.raises(ReadOnlyError):
            convenience(model)

    assert list(model.objects.order_by("pk").values()) == before


def test_nor_does_one_of_a_related_row(example_run):
    with pytest.raises(ReadOnlyError):
        example_run.items.update(title="")
    for holder in (example_run, example_run.campaign, example_run.ledger, example_run.ledger.rig):
        with pytest.raises(ProtectedError):
            holder.delete()


@pytest.mark.parametrize("method", ["put", "patch", "delete", "post"])
def test_nor_does_a_route(owner, example_run, method):
    assert getattr(owner, method)(f"/v1/kb/items/{Item.objects.first().pk}").status_code == 405
