"""Making, finding and revoking bearer tokens."""

import contextlib
import hashlib
import secrets
from datetime import timedelta
from typing import NamedTuple

from django.db import OperationalError, transaction
from django.dispatch import Signal
from django.utils import timezone

from grants import audit
from grants.models import Role, Token
from kb.models import Campaign, Rig
from kb.protocol.errors import NotFound, Refusal
from kb.protocol.names import require_name

ISSUED_ROLES = [role for role in Role if role != Role.RIG]  # a rig gets its token by enrolling
PREFIX = 10
USE_NOTED_EVERY = timedelta(minutes=5)  # noting each use would make every read a write

# For the apps above this one, which it cannot import. It is sent inside the transaction.
token_revoked = Signal()


class Issued(NamedTuple):
    token: Token
    secret: str  # shown once


def new_secret() -> str:
    return f"thm_{secrets.token_urlsafe(32)}"


def digest_of(secret: str) -> str:
    # 256 random bits need no slow hash.
    return hashlib.sha256(secret.encode()).hexdigest()


@transaction.atomic
def issue_token(
    *,
    role: str,
    name: str,
    actor: str,
    rig: Rig | None = None,
    secret: str = "",
    campaign: str | None = None,
    campaigns: list[str] | None = None,
) -> Issued:
    """A loop's token is for one `campaign`, which may be new. A viewer's may be limited to `campaigns`."""
    if (role == Role.LOOP) != bool(campaign):
        raise Refusal("campaign: a loop's token names its campaign, and no other token does")
    if campaigns is not None and (role != Role.VIEWER or not campaigns):
        raise Refusal("campaigns: only a viewer's token names folders: one or more, or leave it out for all")
    own = (
        Campaign.objects.get_or_create(name=require_name(campaign, field="campaign"))[0] if campaign else None
    )
    for folder in campaigns or []:
        if not Campaign.objects.named(folder):
            raise NotFound(f"campaigns: no campaign {folder}")
    secret = secret or new_secret()
    token = Token.objects.create(
        role=role,
        name=name,
        rig=rig,
        campaign=own,
        campaigns=campaigns and sorted(set(campaigns)),
        # The owner may have written a short secret of their own into the token's file.
        prefix=secret[:PREFIX] if len(secret) > 4 * PREFIX else "",
        digest=digest_of(secret),
    )
    audit.record(actor=actor, action="token_issued", id=token.pk, role=role, name=name)
    return Issued(token, secret)


@transaction.atomic
def revoke_token(*, pk: int, actor: str) -> None:
    if not Token.objects.filter(pk=pk, revoked_at=None).update(revoked_at=timezone.now()):
        raise NotFound("no such token, or it is revoked already")
    token = Token.objects.get(pk=pk)
    audit.record(actor=actor, action="token_revoked", id=pk, role=token.role, name=token.name)
    token_revoked.send(Token, token=token, actor=actor)


def token_in(authorization: str) -> Token | None:
    """The live token that an Authorization header carries."""
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "bearer":
        return None
    live = Token.objects.select_related("rig", "campaign").filter(revoked_at=None)
    token = live.filter(digest=digest_of(secret.strip())).first()
    # Only the first use of a rig's token is noted: its last is when the rig was last seen.
    if token and (not token.used_at or (not token.rig and timezone.now() - token.used_at > USE_NOTED_EVERY)):
        with contextlib.suppress(OperationalError):  # a full disk must not stop a read
            live.filter(pk=token.pk).update(used_at=timezone.now())
    return token
