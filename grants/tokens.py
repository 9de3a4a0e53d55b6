"""Making, finding and revoking bearer tokens."""

import hashlib
import secrets
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from grants import audit
from grants.models import Role, Token
from kb.models import Rig
from kb.protocol.errors import NotFound

ISSUED_ROLES = [role for role in Role if role != Role.RIG]  # a rig gets its token by enrolling


class Issued(NamedTuple):
    token: Token
    secret: str  # shown once


def new_secret() -> str:
    return f"thm_{secrets.token_urlsafe(32)}"


def digest_of(secret: str) -> str:
    # 256 random bits need no slow hash.
    return hashlib.sha256(secret.encode()).hexdigest()


@transaction.atomic
def issue_token(*, role: str, name: str, actor: str, rig: Rig | None = None, secret: str = "") -> Issued:
    secret = secret or new_secret()
    token = Token.objects.create(role=role, name=name, rig=rig, digest=digest_of(secret))
    audit.record(actor=actor, action="token_issued", id=token.pk, role=role, name=name)
    return Issued(token, secret)


@transaction.atomic
def revoke_token(*, pk: int, actor: str) -> None:
    if not Token.objects.filter(pk=pk, revoked_at=None).update(revoked_at=timezone.now()):
        raise NotFound(f"no token {pk}")
    audit.record(actor=actor, action="token_revoked", id=pk)


def token_in(authorization: str) -> Token | None:
    """The live token that an Authorization header carries."""
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "bearer":
        return None
    return (
        Token.objects.select_related("rig").filter(digest=digest_of(secret.strip()), revoked_at=None).first()
    )
