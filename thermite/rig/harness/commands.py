"""Checks control's signed commands and applies each once."""

import json
from datetime import UTC, datetime, timedelta

from kb.protocol.canonical import sha256
from kb.protocol.commands import AssignCampaign, Envelope, StopRun, checked_payload, known_fields
from kb.protocol.errors import Conflict, NotFound, Refusal
from kb.protocol.signing import verifies
from kb.protocol.text import storable
from kb.protocol.wire import checked
from thermite.rig.enrolment import Identity
from thermite.rig.harness.experiments import enqueue
from thermite.rig.harness.ledger import Json, Ledger
from thermite.rig.harness.runs import add_run, all_runs, set_status
from thermite.rig.isolation import require_equal_rights, why_not_isolated
from thermite.rig.settings import Settings

CLOCK_SKEW = timedelta(minutes=5)
NO_BRIEFS = "a run without agents has no briefs: leave out the background from past research"
_STATUS_AFTER = {"pause_run": "paused", "resume_run": "running", "close_run": "closed"}


def apply_command(
    ledger: Ledger, settings: Settings, *, identity: Identity, command: Json, machine: Json | None = None
) -> Json:
    """`{status, outcome}`, for control. A command that arrives again gets its first answer."""
    try:
        envelope = _genuine(command, identity)
    except Refusal as refusal:
        # Not remembered: a forgery must not use up the id of a real command.
        return {"status": "rejected", "outcome": refusal.as_json()}
    with ledger.transaction():
        if earlier := ledger.value("SELECT result FROM commands WHERE id = ?", envelope.id):
            return json.loads(earlier)
        try:
            with ledger.transaction():
                result = {
                    "status": "delivered",
                    "outcome": _apply(ledger, settings, envelope, command, machine),
                }
        except Refusal as refusal:
            status = "failed" if isinstance(refusal, Conflict | NotFound) else "rejected"
            result = {"status": status, "outcome": refusal.as_json()}
        ledger.sql("INSERT INTO commands VALUES (?, ?)", envelope.id, json.dumps(result))
        return result


def _genuine(command: Json, identity: Identity) -> Envelope:
    signed, signature = command.get("envelope"), command.get("signature")
    if not (
        isinstance(signature, str) and verifies(signed, signature=signature, public_pem=identity.control_key)
    ):
        raise Refusal("bad command signature")
    envelope = checked(Envelope, storable(signed), prefix="bad envelope: ")
    if envelope.rig != identity.rig:
        raise Refusal(f"the command is for rig {envelope.rig}, and this is {identity.rig}")
    return envelope


def _apply(
    ledger: Ledger, settings: Settings, envelope: Envelope, command: Json, machine: Json | None
) -> Json:
    now = datetime.now(UTC)
    if envelope.expires_at < now:
        raise Refusal("the command has expired")
    if envelope.issued_at > now + CLOCK_SKEW:
        raise Refusal("the command is from the future: check this rig's clock")
    payload = checked_payload(envelope.kind, known_fields(envelope.kind, envelope.payload))
    if isinstance(payload, AssignCampaign):
        campaign = payload.contract.campaign
        if others := {run.campaign for run in all_runs(ledger) if run.status != "closed"} - {campaign}:
            require_equal_rights(settings, campaign=campaign, others=others, why=why_not_isolated(settings))
        return _assign(ledger, payload, command, actor=envelope.issued_by, machine=machine)
    reason = payload.reason if isinstance(payload, StopRun) else "resumed"
    status = _STATUS_AFTER[envelope.kind]
    return set_status(ledger, run=payload.run, status=status, reason=reason, actor=envelope.issued_by)


def _assign(
    ledger: Ledger, payload: AssignCampaign, command: Json, *, actor: str, machine: Json | None
) -> Json:
    run, contract = payload.run, payload.contract
    if payload.briefing and not payload.agents:
        raise Refusal(NO_BRIEFS)
    if payload.contract_sha not in (None, sha256(command["envelope"]["payload"]["contract"])):
        raise Refusal("contract_sha: is not the SHA-256 of the contract")
    add_run(ledger, payload)
    # A control restored from an older backup learns of its own assignment again from this event.
    as_received = {"envelope": command["envelope"], "signature": command["signature"]}
    ledger.append("command_applied", as_received, run=run, actor="harness")
    seed = payload.seed or {}
    briefed = {"briefing": len(payload.briefing)} if payload.briefing else {}
    created = {
        "campaign": contract.campaign,
        "mode": contract.mode,
        "version": contract.version,
        "seed": {name: seed[name] for name in ("repo", "commit") if name in seed} if "repo" in seed else None,
        "direction": payload.direction,
        "agents": payload.agents,
        "machine": machine,
    }
    ledger.append("run_created", created | briefed, run=run, actor=actor)
    set_status(ledger, run=run, status="running", reason="started", actor="harness")
    for experiment in payload.queue:
        enqueue(ledger, run=run, experiment=experiment.model_dump(), actor=actor)
    return {"run": run, "campaign": contract.campaign, "queued": len(payload.queue), **briefed}
