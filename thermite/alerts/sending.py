"""Sends the alerts that are due, and tries a failed one again later."""

import re
from datetime import timedelta

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.utils import timezone

from briefings.keys import sealer
from briefings.models import Alert
from kb.protocol.errors import Refusal
from kb.protocol.text import one_line
from thermite.alerts.addresses import TEST
from thermite.alerts.services import send

MAX_ATTEMPTS = 10
FIRST_WAIT = timedelta(minutes=1)  # doubles each time. Longer than a send may take

_LIVE = re.compile(
    r"""
    [@<\]] | :(?=/)               # a mention, markup, or an address with its scheme
    | \.(?=[^\W\d]) | (?<=www)\.  # a bare host name, but not a number such as 1.5
    | \.(?=\d+\.\d+\.\d)          # an IP address
    """,
    re.VERBOSE | re.IGNORECASE,
)


def send_alerts() -> None:
    failing: set[int] = set()
    due = Alert.objects.filter(due_at__lte=timezone.now()).order_by("pk")
    for pk, address in list(due.values_list("pk", "address")):
        # An address that hangs holds up the others for one timeout a round.
        if address not in failing and (alert := _claim(pk)) and not _deliver(alert):
            failing.add(address)


def _claim(pk: int) -> Alert | None:
    """Moves the alert's time to its next attempt, so that no other process takes it meanwhile."""
    due = Alert.objects.filter(pk=pk, due_at__lte=timezone.now())
    if alert := due.select_related("address", "item").first():
        is_last = alert.attempts + 1 >= MAX_ATTEMPTS or alert.key.startswith(TEST)
        next_at = timezone.now() + FIRST_WAIT * 2**alert.attempts
        claimed = due.filter(attempts=alert.attempts).update(attempts=alert.attempts + 1, due_at=next_at)
        alert.due_at = None if is_last else next_at
        return alert if claimed else None
    return None


def _deliver(alert: Alert) -> bool:
    row = Alert.objects.filter(pk=alert.pk)
    if alert.item and alert.item.retracted:
        row.update(due_at=None, error="Its try was retracted first.")
        return True
    try:
        send(_url_of(alert), title=_inert(alert.title), body=_text_of(alert))
    except Refusal as refusal:
        row.update(due_at=alert.due_at, error=refusal.message.removeprefix("url: "))
        return False
    row.update(due_at=None, sent_at=timezone.now(), error="")
    return True


def _url_of(alert: Alert) -> str:
    try:
        return sealer().decrypt(alert.address.sealed_url).decode()
    except InvalidToken:
        raise Refusal("Control’s encryption key has changed. Remove the address, and add it again.") from None


def _text_of(alert: Alert) -> str:
    tried = f"Try: {alert.item.title}" if alert.item else ""
    link = settings.THERMITE_PUBLIC_URL and settings.THERMITE_PUBLIC_URL + alert.page
    return "\n".join(filter(None, [_inert(alert.body), _inert(tried), link]))


def _inert(text: str) -> str:
    """Agents wrote some of it. A space of no width keeps a chat from making a mention or a link of that."""
    return _LIVE.sub("\\g<0>\N{ZERO WIDTH SPACE}", one_line(text))
