"""Removing a rig that was mistyped, or whose machine is gone."""

from django.db import transaction
from django.utils import timezone

from briefings.commands import cancel_command
from grants import audit
from grants.tokens import revoke_token
from kb.models import Rig


@transaction.atomic
def remove_rig(*, name: str, actor: str) -> str:
    """Its tokens stop working and its waiting commands are cancelled. What it reported stays."""
    rig = Rig.objects.enrolled().select_for_update(no_key=True).require(name)
    for token in rig.tokens.filter(revoked_at=None):
        revoke_token(pk=token.pk, actor=actor)
    # An assignment whose run has started stays as it is, since it files that run.
    started = rig.ledgers.filter(runs__isnull=False).values("runs__assignment")
    for command in rig.commands.pending().without_payloads().exclude(uid__in=started):
        cancel_command(uid=command.uid, actor=actor)
    rig.removed_at = timezone.now()
    rig.save(update_fields=["removed_at"])
    audit.record(actor=actor, action="rig_removed", rig=name)
    return f"Rig {name} is removed, and its token no longer works. What it reported stays."
