"""Appending events to ledgers."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from django.conf import settings
from django.db import transaction

from grants import audit
from kb import bulk
from kb.models import Event, Ledger, Rig
from kb.models.rigs import IMPORT_RIG
from kb.protocol.erasing import erased
from kb.protocol.events import run_named_by
from kb.protocol.names import require_name
from kb.protocol.screening import screened
from kb.protocol.text import storable
from kb.protocol.times import now_stamp
from sync.kept_out import KeptOut


def append(ledger: Ledger, events: Sequence[dict[str, Any]]) -> list[str]:
    """Number and store events at the ledger's end. The caller holds its lock, in a transaction.

    Returns the kind of each secret that was removed from them.
    """
    if ledger.own:
        kept_out = KeptOut()
        fit, secrets = _without(storable(list(events)), kept_out.everywhere)
        fit = kept_out.from_rows(fit, ledger)
    else:
        fit, secrets = _without(storable(list(events)), ledger.erased)
    if secrets:
        audit.record(
            actor=audit.CONTROL, action="secrets_removed", ledger=str(ledger), kinds=Counter(secrets)
        )
    rows = []
    for number, event in enumerate(fit, ledger.stored_through + 1):
        data = {"id": number, **event}
        kind = data.get("kind")
        kind = kind[:80] if isinstance(kind, str) else ""
        rows.append((ledger.pk, number, kind, run_named_by(data), data))
    bulk.insert(Event, ["ledger_id", "number", "kind", "run", "data"], rows)
    ledger.stored_through += len(rows)
    bulk.save([ledger], ["stored_through"])
    return secrets


def append_one(ledger: Ledger, kind: str, subject: str, body: dict[str, Any], *, actor: str) -> None:
    append(ledger, [{"at": now_stamp(), "actor": actor, "kind": kind, "subject": subject, "body": body}])


def fit_to_store(value: Any) -> tuple[Any, list[str]]:
    """A JSON value from an imported log without secrets and redacted text, and the kind of each secret."""
    return _without(value, KeptOut().everywhere)


def _without(value: Any, fingerprints: list[str]) -> tuple[Any, list[str]]:
    value = erased(value, fingerprints)
    return screened(value) if settings.THERMITE_SCREEN_SECRETS else (value, [])


@contextlib.contextmanager
def own_ledger(campaign: str) -> Iterator[Ledger]:
    """Control's own ledger for a campaign's imports, locked for one transaction."""
    require_name(campaign, field="campaign")
    with transaction.atomic():
        rig, _ = Rig.objects.get_or_create(name=IMPORT_RIG)
        yield Ledger.objects.select_for_update(no_key=True).get_or_create(rig=rig, name=campaign, own=True)[0]
