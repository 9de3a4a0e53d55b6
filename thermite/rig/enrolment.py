"""Joining a machine to control, and what each half of the rig keeps of that."""

from contextlib import closing
from typing import Self, TypeVar

from kb.protocol.errors import Conflict, Refusal
from kb.protocol.names import RIG_RULE, is_rig_name
from kb.protocol.signing import Signer, same_key
from thermite.client import Client
from thermite.rig.settings import Settings
from thermite.rig.state_files import StateFile

IDENTITY_FILE = "identity.json"
MEMBERSHIP_FILE = "control.json"

Kept = TypeVar("Kept", bound=StateFile)


def _joined(kept: Kept | None) -> Kept:
    if kept is None:
        raise Refusal("this machine is not a rig yet: run `thermite rig join NAME`")
    return kept


class Identity(StateFile):
    """What the harness checks commands against."""

    rig: str
    control_key: str

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return _joined(cls.load(settings.state / IDENTITY_FILE))


class Membership(StateFile):
    """How the supervisor reaches control."""

    rig: str
    url: str
    token: str

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return _joined(cls.load(settings.home / MEMBERSHIP_FILE))


def rig_signer(settings: Settings) -> Signer:
    return Signer.kept_at(settings.home / "rig-key.pem")


def join(*, settings: Settings, name: str, control: Client, token: str, replace: bool = False) -> Identity:
    """Enrol as `name`. `control` calls with the owner's token, or with `token` if that is the rig's."""
    if not is_rig_name(name):
        raise Refusal(f"rig: must be {RIG_RULE}")
    before = Identity.load(settings.state / IDENTITY_FILE)
    if before and before.rig != name:
        raise Conflict(f"{settings.state} belongs to rig {before.rig}: set THERMITE_RIG_DIR for a second rig")
    key = control.get("/v1/control/key")["public_key"]
    if before and not replace and not same_key(before.control_key, key):
        raise Conflict("control's key is not the one this rig pinned: pass --replace to trust the new key")

    kept = Membership.load(settings.home / MEMBERSHIP_FILE)
    if token and _is_token_of(name, url=control.url, token=token):
        rig_token = token
    elif kept and kept.url == control.url and _is_token_of(name, url=control.url, token=kept.token):
        rig_token = kept.token
    else:
        rig_token = _new_token(control, name, replace=replace or before is not None)
    Membership(rig=name, url=control.url, token=rig_token).save(settings.home / MEMBERSHIP_FILE)
    identity = Identity(rig=name, control_key=key)
    identity.save(settings.state / IDENTITY_FILE)
    return identity


def _is_token_of(name: str, *, url: str, token: str) -> bool:
    with closing(Client(url, token)) as control:
        try:
            control.get(f"/v1/rigs/{name}/commands/pending")
        except Refusal as refusal:
            if refusal.status in (401, 403, 404):
                return False
            raise
    return True


def _new_token(control: Client, name: str, *, replace: bool) -> str:
    try:
        return control.post("/v1/rigs", {"rig": name})["token"]
    except Refusal as refusal:
        if refusal.status != 409:
            raise
    if not replace:
        raise Conflict(f"control has a rig {name}: choose another name, or pass --replace to take its place")
    return control.post(f"/v1/rigs/{name}/token")["token"]
