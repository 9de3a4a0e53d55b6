"""Ed25519 signatures over canonical JSON, and the keys that make them."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from kb.protocol.canonical import canonical
from kb.protocol.secrets import keep_secret


def new_private_pem() -> str:
    key = Ed25519PrivateKey.generate()
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ).decode()


class Signer:
    def __init__(self, private_pem: str) -> None:
        key = serialization.load_pem_private_key(private_pem.encode(), password=None)
        if not isinstance(key, Ed25519PrivateKey):
            raise ValueError("the signing key is not an Ed25519 key")
        self._key = key
        self.public_pem = (
            key.public_key()
            .public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
            .decode()
        )

    @classmethod
    def kept_at(cls, path: Path) -> "Signer":
        """The key in `path`, which is made on first use."""
        return cls(keep_secret(path, new_private_pem))

    def sign(self, value: Any) -> str:
        return base64.b64encode(self._key.sign(canonical(value))).decode()


def verifies(value: Any, *, signature: str, public_pem: str) -> bool:
    try:
        _public_key(public_pem).verify(base64.b64decode(signature, validate=True), canonical(value))
    except (InvalidSignature, UnsupportedAlgorithm, ValueError):
        return False
    return True


def same_key(one_pem: str, other_pem: str) -> bool:
    """Whether two valid PEM texts hold one key, whatever their line ends."""
    return one_pem == other_pem or _public_key(one_pem) == _public_key(other_pem)


def fingerprint(public_pem: str) -> str:
    return hashlib.sha256(public_pem.encode()).hexdigest()[:16]


def _public_key(pem: str) -> Ed25519PublicKey:
    key = serialization.load_pem_public_key(pem.encode())
    if not isinstance(key, Ed25519PublicKey):
        raise ValueError("not an Ed25519 key")
    return key
