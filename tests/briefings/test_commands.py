from datetime import timedelta

import pytest
from django.utils import timezone

from briefings.commands import expire_commands
from briefings.models import Command
from kb.protocol.canonical import sha256
from kb.protocol.signing import verifies
from kb.protocol.times import parse_time
from tests.cast import assignment

ORIGIN = {"campaign": "anywhere", "run": "r", "kind": "note", "ref": "4"}


def issue(owner, kind="assign_campaign", payload=None, **more):
    return owner.post(
        "/v1/commands", {"rig": "rig-c", "kind": kind, "payload": payload or assignment("r", "c"), **more}
    )


def status_of(owner, uid):
    return owner.get(f"/v1/commands/{uid}").json()["status"]


def test_a_rig_receives_its_commands_signed_and_oldest_first(owner, rig, other_rig):
    payload = assignment("r", "c")
    payload["contract"]["judge"] = {"budget": 1.5}
    first = issue(owner, payload=payload, ttl_minutes=5)
    issue(owner, "pause_run", {"run": "r", "reason": "lunch"})
    key = rig.client.get("/v1/control/key").json()["public_key"]

    assigned, paused = rig.pending()

    envelope = assigned["envelope"]
    assert (first.status_code, first.json()) == (201, {"id": envelope["id"], "status": "pending"})
    assert verifies(envelope, signature=assigned["signature"], public_pem=key)
    assert (envelope["v"], envelope["rig"], envelope["issued_by"]) == (1, "rig-c", "owner:api")
    assert parse_time(envelope["expires_at"]) - parse_time(envelope["issued_at"]) == timedelta(minutes=5)
    assert envelope["payload"] == payload | {"contract_sha": sha256(payload["contract"])}
    assert paused["envelope"]["kind"] == "pause_run"
    assert other_rig.pending() == []


def test_a_command_is_acknowledged_once_and_only_by_its_rig(owner, rig, other_rig):
    uid = issue(owner).json()["id"]

    assert other_rig.ack(uid).status_code == 404
    assert rig.ack(uid, "failed", {"error": "no disk"}).json() == {"ok": True}
    assert rig.ack(uid).json() == {"error": "no such pending command"}
    shown = owner.get(f"/v1/commands/{uid}").json()
    assert (shown["status"], shown["outcome"]) == ("failed", {"error": "no disk"})


def test_a_command_expires_by_the_clock_before_any_job_runs(owner, rig):
    uid = issue(owner).json()["id"]
    Command.objects.update(expires_at=timezone.now())

    assert (rig.pending(), rig.ack(uid).status_code, status_of(owner, uid)) == ([], 404, "expired")
    assert (expire_commands(), expire_commands()) == (1, 0)


def test_only_a_pending_command_can_be_cancelled(owner, rig):
    uid = issue(owner).json()["id"]

    assert owner.post(f"/v1/commands/{uid}/cancel").json() == {"cancelled": True}
    assert (rig.pending(), status_of(owner, uid)) == ([], "expired")
    assert owner.post(f"/v1/commands/{uid}/cancel").status_code == 409


def test_rest_takes_a_briefing_as_given_but_trimmed(owner, rig):
    issue(owner, payload=assignment("r", "c", briefing=[{"text": "  mine \n", "from": ORIGIN}]))

    assert rig.pending()[0]["envelope"]["payload"]["briefing"] == [{"text": "mine", "from": ORIGIN}]


@pytest.mark.parametrize(
    ("part", "where"),
    [
        ({"briefing": [{"text": "x", "from": ORIGIN}] * 201}, "briefing"),
        ({"briefing": [{"text": "  ", "from": ORIGIN}]}, "briefing.0.text"),
        ({"briefing": [{"text": "x" * 4001, "from": ORIGIN}]}, "briefing.0.text"),
        ({"briefing": [{"text": "x"}]}, "briefing.0.from"),
        ({"briefing": [{"text": "x", "from": ORIGIN | {"run": "Upper"}}]}, "briefing.0.from.run"),
        ({"briefing": [{"text": "x", "from": ORIGIN | {"kind": "k" * 41}}]}, "briefing.0.from.kind"),
        ({"briefing": [{"text": "x", "from": ORIGIN | {"ref": ""}}]}, "briefing.0.from.ref"),
        ({"queue": [{"title": "t"}] * 501}, "queue"),
        ({"queue": [{"title": "t" * 201}]}, "queue.0.title"),
        ({"run": "../up"}, "run"),
        ({"contract": {"campaign": "c", "version": 1, "mode": "sprint"}}, "contract.mode"),
        ({"contract_sha": "0" * 64}, "contract_sha"),
        ({"agents": "no"}, "agents"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_payload_outside_its_limits_is_refused_before_signing(owner, rig, part, where):
    response = issue(owner, payload=assignment("r", "c") | part)

    assert response.status_code == 400
    assert response.json()["error"].startswith(f"bad assign_campaign payload: {where}: ")
    assert not Command.objects.exists()


@pytest.mark.parametrize(
    ("more", "status", "start"),
    [
        ({"ttl_minutes": 0}, 400, "ttl_minutes: "),
        ({"ttl_minutes": 10_081}, 400, "ttl_minutes: "),
        ({"kind": "reboot"}, 400, "kind: "),
        ({"rig": "nobody"}, 404, "no rig nobody"),
    ],
)
def test_other_refusals_name_their_field(owner, rig, more, status, start):
    response = issue(owner, **more)

    assert response.status_code == status
    assert response.json()["error"].startswith(start)
