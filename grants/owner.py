"""The owner's account and token, made on the first start."""

import secrets
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User

from grants import audit
from grants.models import Role, Token
from grants.tokens import digest_of, issue_token, new_secret
from kb.pages.access import OWNER_NAME
from kb.protocol.secrets import keep_secret, write_secret


def password_file() -> Path:
    return settings.THERMITE_CONTROL_DIR / "owner-password"


def token_file() -> Path:
    return settings.THERMITE_CONTROL_DIR / "owner-token"


def ensure_account() -> str | None:
    """Returns the password when the account is new."""
    if User.objects.filter(is_superuser=True, is_active=True).exists():
        return None
    # The last superuser was demoted or deactivated in the admin, and nobody is left to undo that.
    if User.objects.filter(username=OWNER_NAME).update(is_superuser=True, is_staff=True, is_active=True):
        audit.record(actor=audit.CONTROL, action="owner_restored")
        return None
    password = keep_secret(password_file(), lambda: secrets.token_urlsafe(18))
    User.objects.create_superuser(OWNER_NAME, password=password)
    return password


def ensure_token() -> None:
    """Leave a working token in `owner-token`. One that the owner revoked is replaced, never revived."""
    secret = keep_secret(token_file(), new_secret)
    known = Token.objects.filter(digest=digest_of(secret)).first()
    if secret and known and not known.revoked_at:
        return
    if known or not secret:
        secret = new_secret()
        write_secret(token_file(), secret)
    issue_token(role=Role.OWNER, name="owner-token file", actor=audit.CONTROL, secret=secret)
