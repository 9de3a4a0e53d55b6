"""A signed command's life: issued, fetched, then acknowledged, cancelled or expired."""

import uuid
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from briefings.keys import signer
from briefings.models import Command, Status
from grants import audit
from kb.models import Campaign, Rig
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
    if kind == "close_run" and actor not in _OWNER:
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
        "payload": _fit_to_sign(kind, payload),
    }
    # The envelope comes back inside an event of a report, which must not be refused for its depth.
    check_depth({"events": [{"body": {"envelope": envelope}}]})
    target = Rig.objects.enrolled().require(rig)
    command = _store(target, {"envelope": envelope, "signature": signer().sign(envelope)}, Status.PENDING)
    audit.record(actor=actor, action="command_issued", id=command.uid, rig=rig, kind=kind, run=command.run)
    return command


def require_command(uid: str) -> Command:
    if command := Command.objects.select_related("rig", "campaign").filter(uid=storable(uid)).first():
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
    waiting = Command.objects.pending().filter(pk=command.pk)
    if not waiting.update(status=Status.EXPIRED, cancelled=True, outcome={"cancelled_by": actor}):
        raise Conflict("only a pending command can be cancelled")
    audit.record(actor=actor, action="command_cancelled", id=uid)


def expire_commands() -> int:
    overdue = Command.objects.overdue()
    return overdue.update(status=Status.EXPIRED) if overdue.exists() else 0


def adopt_applied(*, rig: Rig, event: dict[str, Any]) -> None:
    """Take a rig's `command_applied` event as proof of an assignment whose record or answer control lacks.

    The run would otherwise be filed in no folder: after a restore from an older backup, or when the rig
    applied the command in time and was cut off before it could say so. The proof is control's own signature.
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
    elif command.status_now == Status.EXPIRED and not command.cancelled:
        Command.objects.filter(pk=command.pk).update(status=Status.DELIVERED)
    else:
        return
    audit.record(actor=f"rig:{rig}", action="command_adopted", id=envelope.id)


def _fit_to_sign(kind: str, payload: object) -> dict[str, Any]:
    checked = checked_payload(kind, storable(payload))
    fit = checked.model_dump(exclude_unset=True)
    if isinstance(checked, AssignCampaign):
        fit["contract_sha"] = sha256(fit["contract"])
        if checked.contract_sha not in (None, fit["contract_sha"]):
            raise Refusal("bad assign_campaign payload: contract_sha: not the SHA-256 of the contract")
    return fit


def _store(rig: Rig, signed: dict[str, Any], status: str) -> Command:
    envelope, campaign = signed["envelope"], None
    if envelope["kind"] == "assign_campaign":
        contract = envelope["payload"]["contract"]
        campaign, _ = Campaign.objects.get_or_create(name=contract["campaign"])
        if campaign.mode != contract["mode"] and not campaign.versions.exists():
            Campaign.objects.filter(pk=campaign.pk).update(mode=contract["mode"])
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
