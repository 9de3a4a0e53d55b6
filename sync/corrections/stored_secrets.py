"""Finds the secrets that were stored before screening, or while it was off."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from briefings.models import Command
from grants.audit import CONTROL
from kb.models import Event
from kb.protocol.erasing import free_texts
from kb.protocol.screening import screened, secrets_in
from sync.corrections.redacting import MIN_TEXT, item_of_event, redact


class StoredSecret(NamedTuple):
    kind: str
    starts: str
    where: str
    item: int | None
    erased: bool

    def __str__(self) -> str:
        return f"{self.where}: {self.kind} ({self.starts}…){', erased' if self.erased else ''}"


def stored_secrets(*, redacting: bool = False) -> Iterator[StoredSecret]:
    """Each secret once for each item. Events are read, since an item's earlier text is only there."""
    found, after, seen = [], 0, set()
    # Page by page, since outside a transaction Postgres would send all events at once.
    while page := Event.objects.filter(pk__gt=after).order_by("pk").values_list("pk", "data")[:500]:
        found += [pk for pk, data in page if screened(data)[1]]
        after = max(pk for pk, _ in page)
    for pk in found:
        event = Event.objects.select_related("ledger__rig").get(pk=pk)  # a redaction may have cleaned it
        item = item_of_event(event)
        where = f"item {item.pk} ({item.kind} of {item.campaign}/{item.run})" if item else None
        for kind, text in _secrets(event.data):
            if (place := where or f"event {event.number} of {event.ledger}", text) not in seen:
                seen.add((place, text))
                if erasing := bool(item and redacting and len(text) >= MIN_TEXT):
                    redact(pk=item.pk, text=text, why=f"a stored secret: {kind}", actor=CONTROL)  # type: ignore[union-attr]
                yield StoredSecret(kind, _first_characters(text), place, item and item.pk, erasing)  # type: ignore[arg-type]
    for uid, signed in Command.objects.values_list("uid", "signed").iterator(20):
        yield from (
            StoredSecret(kind, _first_characters(text), f"command {uid}", None, False)
            for kind, text in _secrets(signed)
        )


def _secrets(value: Any) -> set[tuple[str, str]]:
    return {(one.kind, text[one.start : one.end]) for text in free_texts(value) for one in secrets_in(text)}


def _first_characters(secret: str) -> str:
    return secret[: min(6, len(secret) // 4)]
