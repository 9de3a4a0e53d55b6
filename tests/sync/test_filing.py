from datetime import timedelta

import pytest
from django.utils import timezone

from briefings.models import Command
from kb.models import Item, Run
from kb.protocol.times import now_stamp, stamp
from tests.cast import created, event, note


def folder_of(run):
    campaign = Run.objects.get(name=run).campaign
    return campaign and campaign.name


def expire(command):
    Command.objects.filter(pk=command.pk).update(expires_at=timezone.now() - timedelta(seconds=1))


def applied(command, at=None):
    return event("command_applied", command.run, at=at or now_stamp(), **command.signed)


def test_an_assigned_run_goes_where_control_said_whatever_the_rig_says(rig):
    rig.assign("r", "older")
    rig.assign("r", "newest")
    rig.report(created("r", "claimed"), note("r", 1, "x"))

    assert set(Item.objects.values_list("campaign__name", flat=True)) == {"newest"}


def test_an_unassigned_run_goes_to_a_campaign_that_control_never_assigned(rig):
    rig.report(created("smoke", "rig-check"))

    assert folder_of("smoke") == "rig-check"


def test_a_rig_cannot_write_into_a_campaign_assigned_to_another(rig, other_rig, owner):
    other_rig.assign("r", "guarded")
    rig.report(created("r", "guarded"), note("r", 1, "planted"))

    assert folder_of("r") is None
    assert not Item.objects.exists()
    assert owner.get("/v1/kb/folders").json() == {"folders": []}


@pytest.mark.parametrize("ending", ["rejected", "failed", "expired", "cancelled"])
def test_an_assignment_that_did_not_stand_files_nothing(rig, owner, ending):
    rig.assign("r", "standing")
    command = rig.assign("r", "fallen")
    if ending == "expired":
        expire(command)
    elif ending == "cancelled":
        owner.post(f"/v1/commands/{command.uid}/cancel")
    else:
        rig.ack(command.uid, ending)

    rig.report(created("r", "fallen"), created("other", "fallen"))

    assert (folder_of("r"), folder_of("other")) == ("standing", None)


def test_a_run_that_starts_although_it_was_cancelled_is_closed(rig, owner):
    command = rig.assign("r", "c")
    assert len(rig.pending()) == 1
    owner.post(f"/v1/commands/{command.uid}/cancel")

    rig.report(applied(command), created("r", "c"))

    (closing,) = (command["envelope"] for command in rig.pending())
    assert (closing["kind"], closing["payload"]["run"]) == ("close_run", "r")


def test_a_delivered_assignment_outlives_its_expiry(rig):
    command = rig.assign("r", "c")
    rig.ack(command.uid)
    expire(command)
    rig.report(created("r", "c"))

    assert folder_of("r") == "c"


def test_a_run_is_filed_once(rig):
    rig.report(created("r", "first"))
    rig.assign("r", "second")
    rig.report(created("r", "second"), note("r", 1, "x"))

    assert set(Item.objects.values_list("campaign__name", flat=True)) == {"first"}


@pytest.mark.parametrize(
    "mishap", [expire, Command.delete], ids=["its answer never came", "a restore lost it"]
)
def test_controls_own_signature_proves_an_assignment(rig, mishap):
    rig.assign("other", "c")
    command = rig.assign("r", "c")
    proof = applied(command)
    mishap(command)

    rig.report(proof, created("r", "c"))

    assert folder_of("r") == "c"
    assert rig.feed("r").status_code == 200


@pytest.mark.parametrize("flaw", ["cancelled", "late", "forged", "another rig's"])
def test_nothing_else_proves_an_assignment(rig, other_rig, owner, flaw):
    command = (other_rig if flaw == "another rig's" else rig).assign("r", "c")
    proof = applied(command, at=stamp(command.expires_at + timedelta(seconds=1)) if flaw == "late" else None)
    if flaw == "forged":
        proof["body"]["envelope"]["id"] = "made-up"
    if flaw == "cancelled":
        owner.post(f"/v1/commands/{command.uid}/cancel")
    expire(command)

    rig.report(proof, created("r", "c"))

    assert folder_of("r") is None
