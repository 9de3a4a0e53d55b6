"""Which machines control trusts: enrolment, their tokens and their keys."""

from django.db import transaction
from django.utils import timezone

from grants import audit
from grants.models import Role
from grants.tokens import issue_token, revoke_token
from kb.models import Rig
from kb.models.rigs import IMPORT_RIG
from kb.protocol.errors import Conflict, Refusal
from kb.protocol.names import RIG_RULE, is_rig_name


@transaction.atomic
def enrol_rig(*, name: str, actor: str) -> str:
    """Returns the rig's token."""
    if not is_rig_name(name):
        raise Refusal(f"rig: must be {RIG_RULE}")
    if name == IMPORT_RIG:
        raise Conflict(f"rig: control keeps the name {IMPORT_RIG} for imported logs")
    rig, added = Rig.objects.get_or_create(name=name)
    # The name of a removed rig is free again, perhaps for a machine with another key.
    anew = {"removed_at": None, "enrolled_at": timezone.now(), "public_key": "", "offered_key": ""}
    if not (added or Rig.objects.filter(pk=rig.pk, removed_at__isnull=False).update(**anew)):
        raise Conflict(f"rig: {name} is enrolled already")
    audit.record(actor=actor, action="rig_enrolled", rig=name)
    return issue_token(role=Role.RIG, name=name, rig=rig, actor=actor).secret


@transaction.atomic
def replace_rig_token(*, name: str, actor: str) -> str:
    """Returns a new token for the rig, whose earlier ones stop working."""
    rig = Rig.objects.enrolled().select_for_update().require(name)
    for token in rig.tokens.filter(revoked_at=None):
        revoke_token(pk=token.pk, actor=actor)
    return issue_token(role=Role.RIG, name=name, rig=rig, actor=actor).secret


@transaction.atomic
def accept_key(*, name: str, fingerprint: str, actor: str) -> None:
    """Pin the changed key that the rig offered. The fingerprint makes sure it is the one the owner saw."""
    rig = Rig.objects.enrolled().select_for_update().require(name)
    if not rig.offered_key:
        raise Conflict(f"rig {name} has offered no new key")
    if fingerprint.strip().lower() != rig.offered_fingerprint:
        raise Conflict("fingerprint: not that of the key the rig offered")
    rig.public_key, rig.offered_key = rig.offered_key, ""
    rig.save(update_fields=["public_key", "offered_key"])
    audit.record(actor=actor, action="rig_key_accepted", rig=name, fingerprint=rig.fingerprint)
