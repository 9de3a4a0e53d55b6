"""Writing a field note through control. It becomes an event of control's own ledger for the campaign."""

import itertools
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from grants import audit
from kb.access import Access
from kb.models import Campaign, Event, Item, Ledger, Run
from kb.protocol.errors import NotFound
from kb.protocol.names import NOTES_MODE, TRY_KINDS, Name, NoteKind
from kb.protocol.text import storable
from sync import ledgers
from sync.catchup import catch_up_or_fail

MAX_NOTE = 4000
_RECENT = 20  # notes among which a repeated request is known


class Note(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: NoteKind
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NOTE)]
    about: int | None = Field(None, ge=1, lt=2**63, description="The id of a try, or of any other item.")
    run: Name | None = Field(None, description="Your own run.")


def write_note(access: Access, *, campaign: str, note: Note) -> Item:
    """Returns the note's item. The same note sent twice in a row, as after a lost answer, is kept once."""
    folder = Campaign.objects.require(access.require_own(campaign))
    about = Item.objects.in_folders(access.folders).require(note.about) if note.about else None
    named = folder.runs.with_origin().filter(name=note.run).order_by("ledger__own", "pk").last()
    if note.run and not named:
        raise NotFound(f"run: no run {note.run} in campaign {campaign}")
    # Only a rig writes its own ledger, and a note in a retracted run would be retracted with it.
    home = named if named and named.ledger.own and not named.retracted else None
    if named and not (home or about):
        about = named.items.filter(kind="run").first()

    body = {"by": access.actor, "kind": note.kind, "text": storable(note.text), "about": _about(about, home)}
    with ledgers.own_ledger(home.ledger.name if home else campaign) as ledger:
        run = home.name if home else _run_for_notes(ledger, folder)
        if not (ref := _written_already(ledger, run, body)):
            ref = f"n-{ledger.stored_through + 1}"
            ledgers.append_one(
                ledger, "journal_note", run, {"run": run, "id": ref, **body}, actor=access.actor
            )
            audit.record(actor=access.actor, action="note_written", campaign=campaign, run=run, ref=ref)
    catch_up_or_fail()
    return Item.objects.with_origin().get(run__ledger=ledger, run__name=run, kind="note", ref=ref)


def _about(item: Item | None, home: Run | None) -> dict[str, str] | None:
    """A ref names an item only within its run, so any other is named by its id."""
    if item and item.run == home and item.kind in TRY_KINDS:
        return {"type": item.kind, "id": item.ref}
    return {"type": "item", "id": str(item.pk)} if item else None


def _run_for_notes(ledger: Ledger, folder: Campaign) -> str:
    """The run that holds the campaign's other notes. It is begun anew once it is retracted or moved."""
    unfit = ledger.runs.exclude(mode=NOTES_MODE, campaign=folder, retracted__isnull=True)
    taken = set(unfit.values_list("name", flat=True))
    names = itertools.chain(["notes"], (f"notes-{number}" for number in itertools.count(2)))
    run = next(name for name in names if name not in taken)
    if not ledger.events.filter(run=run, kind="run_created").exists():
        body = {"run": run, "campaign": folder.name, "mode": NOTES_MODE}
        ledgers.append_one(ledger, "run_created", run, body, actor=audit.CONTROL)
    return run


def _written_already(ledger: Ledger, run: str, body: dict[str, Any]) -> str | None:
    stored = ledgers.fit_to_store(body)[0].items()
    recent = Event.objects.filter(ledger=ledger, run=run, kind="journal_note").order_by("-number")[:_RECENT]
    return next((event.data["body"]["id"] for event in recent if stored <= event.data["body"].items()), None)
