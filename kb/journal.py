"""A run's field notes, read from its events, so that a run with no folder has its journal too."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.db.models import QuerySet

from kb.models import Event, Run
from kb.protocol import events as protocol
from kb.protocol.errors import Refusal
from kb.protocol.times import stamp


def events_of(run: Run, *kinds: str) -> QuerySet[Event]:
    return Event.objects.filter(ledger=run.ledger_id, run=run.name, kind__in=kinds, number__gte=run.since)


def well_formed(events: Iterable[dict[str, Any]]) -> Iterator[protocol.Event]:
    for data in events:
        with contextlib.suppress(Refusal):
            if event := protocol.parse_event(data):
                yield event


def field_notes(events: QuerySet[Event]) -> list[dict[str, Any]]:
    """The notes that these `journal_note` events of one run hold, in their order."""
    return _notes(events.values_list("data", flat=True))


def run_view(runs: Sequence[Run]) -> list[dict[str, Any]]:
    """Each run with its status and every field note, oldest first."""
    events = Event.objects.filter(
        ledger__in={run.ledger_id for run in runs}, run__in={run.name for run in runs}, kind="journal_note"
    )
    noted = defaultdict(list)
    for ledger, name, data in events.order_by("number").values_list("ledger", "run", "data"):
        noted[ledger, name].append(data)
    return [
        {
            "id": run.name,
            "rig": run.ledger.rig.name,
            "campaign": run.campaign.name if run.campaign else run.named_campaign,
            "filed": run.campaign is not None,
            "mode": run.mode,
            "status": run.state if run.ledger.own else run.status,
            "started_at": stamp(run.started_at),
            "journal": _notes(data for data in noted[run.ledger_id, run.name] if data["id"] > run.since),
        }
        for run in runs
    ]


def _notes(events: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    notes: dict[str, dict[str, Any]] = {}
    for event in well_formed(events):
        note = event.body.model_dump(exclude_none=True)
        number = int(note["id"]) if note["id"].isascii() and note["id"].isdigit() else note["id"]
        about = note.get("about", {"type": "run", "id": event.run})
        notes.setdefault(
            note["id"], {**note, "id": number, "run": event.run, "about": about, "at": stamp(event.at)}
        )
    return list(notes.values())
