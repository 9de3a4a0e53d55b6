"""A signed command's life: issued, fetched, then acknowledged, cancelled or expired."""

import uuid
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from briefings.campaigns import unarchive_for_new_run
from briefings.keys import signer
from briefings.models import Command, Status
from grants import audit
from kb.models import Campaign, Rig, Run
from kb.protocol.canonical import sha256
from kb.protocol.commands import AssignCampaign, Envelope, checked_payload
from kb.protocol.errors import Conflict, Forbidden, NotFound, Refusal
from kb.protocol.signing import verifies
from kb.protocol.text import storable
from kb.protocol.times import parse_time, stamp
from kb.protocol.wire import check_depth

DEFAULT_TTL_MINUTES = 60
MAX_TTL_MINUTES = 10_080

_OWNER = (audit.OWNER_UI, audit.OWNER_API, audit.OWNER_MCP)


@transaction.atomic
def issue_command(
    *, rig: str, kind: str, payload: object, actor: str, ttl_minutes: int = DEFAULT_TTL_MINUTES
) -> Command:
    if kind == "close_run" and not (actor in _OWNER or actor.startswith("superuser:")):
        raise Forbidden("only the owner closes a run")
    now = timezone.now()
    envelope = {
        "v": 1,
        "id": str(uuid.uuid4()),
        "rig": rig,
        "kind": kind,
        "issued_by": actor,
        "issued_at": stamp(now),
        "expires_at": stamp(now + timedelta(minutes=ttl_minutes)),
        "payload": _checked_for_signing(kind, payload),
    }
    # The rig will report this envelope inside an event. Nested too deeply, it would get that report refused.
    check_depth({"events": [{"body": {"envelope": envelope}}]})
    target = Rig.objects.enrolled().require(rig)
    command = _store(target, {"envelope": envelope, "signature": signer().sign(envelope)}, Status.PENDING)
    if command.campaign:
        unarchive_for_new_run(campaign=command.campaign.name, actor=actor)
    audit.record(actor=actor, action="command_issued", id=command.uid, rig=rig, kind=kind, run=command.run)
    return command


def require_command(uid: str) -> Command:
    commands = Command.objects.with_followed().select_related("rig", "campaign")
    if command := commands.filter(uid=storable(uid)).first():
        return command
    raise NotFound("no such command")


def pending_commands(rig: Rig) -> list[dict[str, Any]]:
    return list(rig.commands.pending().order_by("issued_at", "pk").values_list("signed", flat=True))


@transaction.atomic
def acknowledge(*, rig: Rig, uid: str, status: str, outcome: Any) -> None:
    if not rig.commands.pending().filter(uid=storable(uid)).update(status=status, outcome=outcome):
        raise NotFound("no such pending command")
    audit.record(actor=f"rig:{rig}", action=f"command_{status}", id=uid)


@transaction.atomic
def cancel_command(*, uid: str, actor: str) -> None:
    command = require_command(uid)
    if command.kind == "assign_campaign" and Run.objects.filter(assignment=command.uid).exists():
        raise Conflict(f"run {command.run} has started already: close it instead")
    waiting = Command.objects.pending().filter(pk=command.pk)
    if not waiting.update(status=Status.EXPIRED, cancelled=True, outcome={"cancelled_by": actor}):
        raise Conflict("only a pending command can be cancelled")
    audit.record(actor=actor, action="command_cancelled", id=uid)


def close_if_cancelled(*, rig: Rig, run: str) -> None:
    """Close a run that has just started although the owner cancelled it: the rig had the command already."""
    newest = rig.commands.without_payloads().filter(run=run, kind="assign_campaign").order_by("pk").last()
    if newest and newest.cancelled:
        issue_command(
            rig=rig.name,
            kind="close_run",
            payload={"run": run, "reason": "the owner cancelled its start"},
            actor=audit.OWNER_UI,
            ttl_minutes=MAX_TTL_MINUTES,
        )


def expire_commands() -> int:
    overdue = Command.objects.overdue()
    return overdue.update(status=Status.EXPIRED) if overdue.exists() else 0


def adopt_applied(*, rig: Rig, event: dict[str, Any]) -> None:
    """Mark an assignment delivered when the rig's `command_applied` event holds it with control's signature.

    Control may have lost the command in a restore from an older backup, or the rig may have been cut off
    before it acknowledged it. Without this, the run would be filed in no folder.
    """
    try:
        signed = {name: event["body"][name] for name in ("envelope", "signature")}
        envelope = Envelope.model_validate(signed["envelope"])
        in_time = parse_time(event["at"]) <= envelope.expires_at
        ours = verifies(signed["envelope"], signature=signed["signature"], public_pem=signer().public_pem)
    except (KeyError, TypeError, ValueError):
        return
    if not (ours and in_time and envelope.rig == rig.name and envelope.kind == "assign_campaign"):
        return
    command = Command.objects.without_payloads().filter(uid=envelope.id).first()
    if command is None:
        _store(rig, signed, Status.DELIVERED)
    elif command.lapsed:
        Command.objects.filter(pk=command.pk).update(status=Status.DELIVERED)
    else:
        return
    audit.record(actor=f"rig:{rig}", action="command_adopted", id=envelope.id)


def _checked_for_signing(kind: str, payload: object) -> dict[str, Any]:
    checked = checked_payload(kind, storable(payload))
    fields = checked.model_dump(exclude_unset=True)
    if isinstance(checked, AssignCampaign):
        fields["contract_sha"] = sha256(fields["contract"])
        if checked.contract_sha not in (None, fields["contract_sha"]):
            raise Refusal("bad assign_campaign payload: contract_sha: not the SHA-256 of the contract")
    return fields


def _store(rig: Rig, signed: dict[str, Any], status: str) -> Command:
    envelope, campaign = signed["envelope"], None
    if envelope["kind"] == "assign_campaign":
        contract = envelope["payload"]["contract"]
        campaign, _ = Campaign.objects.get_or_create(name=contract["campaign"])
        # A folder's mode changes only when the run has started: see `sync.filing`.
        Campaign.objects.filter(pk=campaign.pk, run_count=0, versions=None).update(mode=contract["mode"])
    return Command.objects.create(
        uid=envelope["id"],
        rig=rig,
        kind=envelope["kind"],
        run=envelope["payload"]["run"],
        campaign=campaign,
        issued_by=envelope["issued_by"],
        issued_at=parse_time(envelope["issued_at"]),
        expires_at=parse_time(envelope["expires_at"]),
        status=status,
        signed=signed,
    )
