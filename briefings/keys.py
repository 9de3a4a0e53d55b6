"""Control's keys. They are files beside the database and not in it, so a copy of it alone signs nothing."""

from cryptography.fernet import Fernet
from django.conf import settings

from kb.protocol.secrets import keep_secret
from kb.protocol.signing import Signer


def signer() -> Signer:
    return Signer.kept_at(settings.THERMITE_CONTROL_DIR / "signing-key.pem")


def sealer() -> Fernet:
    path = settings.THERMITE_CONTROL_DIR / "encryption-key"
    return Fernet(keep_secret(path, lambda: Fernet.generate_key().decode()))
