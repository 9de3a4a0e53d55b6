"""The owner's actions on the addresses that alerts go to."""

import secrets
from collections.abc import Collection

from django.db import transaction
from django.db.models import Max
from django.urls import reverse
from django.utils import timezone

from briefings.keys import sealer
from briefings.models import Alert, AlertAddress
from grants import audit
from kb.models import Item
from kb.protocol.errors import Conflict, NotFound, Refusal
from kb.protocol.names import is_name, require_name
from thermite.alerts.services import service_of

KINDS = {
    "best": "A new best",
    "silence": "A silent run",
    "crashes": "A streak of crashes",
    "away": "A rig that went away",
}
TEST = "test"
SILENT_MINUTES = 60


def newest_seq() -> int:
    return Item.objects.aggregate(newest=Max("seq", default=0))["newest"]


@transaction.atomic
def add_address(
    *, name: str, url: str, actor: str, kinds: Collection[str] = KINDS, silent_minutes: int = SILENT_MINUTES
) -> AlertAddress:
    """The address gets alerts only for what happens from now on."""
    require_name(name, field="name")
    if not kinds or not set(kinds) <= KINDS.keys():
        raise Refusal("kinds: choose one or more")
    fields = {
        "service": service_of(url),
        "sealed_url": sealer().encrypt(url.encode()).decode(),
        "kinds": [kind for kind in KINDS if kind in kinds],
        "silent_minutes": silent_minutes,
        "checked_through": newest_seq(),
    }
    address, added = AlertAddress.objects.get_or_create(name=name, defaults=fields)
    if not added:
        raise Conflict(f"name: there is an address named {name} already")
    audit.record(actor=actor, action="alert_address_added", name=name, service=address.service)
    return address


@transaction.atomic
def remove_address(*, name: str, actor: str) -> None:
    _require(name).delete()
    audit.record(actor=actor, action="alert_address_removed", name=name)


def queue_test(*, name: str) -> Alert:
    """It is sent like any other alert, so it also shows that the background jobs run."""
    return Alert.objects.create(
        address=_require(name),
        key=f"{TEST}:{secrets.token_hex(8)}",
        title="A test from Thermite",
        body="Alerts reach this address.",
        page=reverse("alerts"),
        due_at=timezone.now(),
    )


def _require(name: str) -> AlertAddress:
    if is_name(name) and (address := AlertAddress.objects.filter(name=name).first()):
        return address
    raise NotFound(f"no address {name}")
