"""A run's Journal tab: its field notes with their filters, and its research notes."""

from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.http import QueryDict

from kb import journal
from kb.models import Run
from kb.pages.forms import Form, choices
from kb.pages.references import look_up
from kb.protocol.names import NOTE_KINDS

MAX_FIELD_NOTES = 500
MAX_RESEARCH_NOTES = 100
MAX_WRITERS = 200


class JournalForm(Form):
    writer = forms.ChoiceField(required=False)
    kind = forms.ChoiceField(choices=choices(NOTE_KINDS, blank="every kind"), required=False)

    def __init__(self, data: QueryDict, *, writers: list[str]) -> None:
        super().__init__(data)
        self.fields["writer"].choices = choices(writers, blank="every writer")  # type: ignore[attr-defined]


def journal_tab(run: Run, parameters: QueryDict) -> dict[str, Any]:
    events = journal.events_of(run, "journal_note").annotate(writer=_text("by"), note_kind=_text("kind"))
    writers = events.values_list("writer", flat=True).distinct()[:MAX_WRITERS]
    form = JournalForm(parameters, writers=sorted(filter(None, writers)))
    if form.is_valid():
        wanted = {"writer": form.cleaned_data["writer"], "note_kind": form.cleaned_data["kind"]}
        events = events.filter(**{name: value for name, value in wanted.items() if value})
    numbers = events.order_by("-number").values_list("number", flat=True)
    page = Paginator(numbers, MAX_FIELD_NOTES).get_page(parameters.get("page"))
    notes = journal.field_notes(events.filter(number__in=list(page)).order_by("-number"))
    newest = journal.events_of(run, "research_note").order_by("-number")[:MAX_RESEARCH_NOTES]
    research = list(journal.well_formed(newest.values_list("data", flat=True)))
    subjects = look_up(run, (_about(note) for note in notes))
    marked = {note.ref: note for note in run.items.marked().filter(kind="note").defer("body")}
    return {
        "form": form,
        "page": page,
        "notes": [
            note | {"subject": subjects.get(_about(note)), "item": marked.get(str(note["id"]))}
            for note in notes
        ],
        "research_notes": [(note, marked.get(f"rn-{note.body.note}")) for note in research],
    }


def _text(field: str) -> Cast:
    # Without the cast, SQLite would read the value that it is compared with as JSON.
    return Cast(KT(f"data__body__{field}"), TextField())


def _about(note: dict[str, Any]) -> tuple[str, str]:
    return note["about"]["type"], note["about"]["id"]
