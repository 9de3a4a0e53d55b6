"""Appending events to ledgers."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from django.db import transaction

from kb import bulk
from kb.models import Event, Ledger, Rig
from kb.models.rigs import IMPORT_RIG
from kb.protocol.events import run_named_by
from kb.protocol.names import require_name
from kb.protocol.text import storable


def append(ledger: Ledger, events: Sequence[dict[str, Any]]) -> None:
    """Number and store events at the ledger's end. The caller holds its lock, in a transaction."""
    rows = []
    for number, event in enumerate(events, ledger.stored_through + 1):
        data = {"id": number, **storable(event)}
        kind = data.get("kind")
        kind = kind[:80] if isinstance(kind, str) else ""
        rows.append((ledger.pk, number, kind, run_named_by(data), data))
    bulk.insert(Event, ["ledger_id", "number", "kind", "run", "data"], rows)
    ledger.stored_through += len(rows)
    ledger.save(update_fields=["stored_through"])


@contextlib.contextmanager
def own_ledger(campaign: str) -> Iterator[Ledger]:
    """Control's own ledger for a campaign's imports, locked for one transaction."""
    require_name(campaign, field="campaign")
    with transaction.atomic():
        rig, _ = Rig.objects.get_or_create(name=IMPORT_RIG)
        yield Ledger.objects.select_for_update(no_key=True).get_or_create(rig=rig, name=campaign, own=True)[0]
