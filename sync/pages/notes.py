"""The page on which the owner writes a note about a campaign, a run or an item."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from kb.pages.access import OWNER, campaign_or_404, item_or_404, run_or_404
from kb.pages.forms import Form, ParagraphField, choices, posted
from kb.protocol.names import NOTE_KINDS
from sync.notes import MAX_NOTE, Note, write_note


class NoteForm(Form):
    text = ParagraphField(label="The note", max_length=MAX_NOTE, widget=forms.Textarea({"rows": 5}))
    kind = forms.ChoiceField(choices=choices(NOTE_KINDS), initial="lesson")


def note_page(request: HttpRequest, kind: str, name: str = "", pk: int = 0) -> HttpResponse:
    item = item_or_404(pk, OWNER) if kind == "item" else None
    run = run_or_404(pk, OWNER) if kind == "run" else item and item.run
    campaign = campaign_or_404(str(run.campaign or "") if run else name)
    # Rigs may share a run's name, so a rig's run is named by its own item.
    about = item or (run.items.filter(kind="run").first() if run and not run.ledger.own else None)
    form = NoteForm(posted(request))
    if form.is_valid():
        note = Note(
            **form.cleaned_data, about=about and about.pk, run=run.name if run and run.ledger.own else None
        )
        with form.showing_refusals():
            written = write_note(OWNER, campaign=campaign.name, note=note)
            messages.success(request, f"Noted, for the agents that read {campaign}.")
            return redirect("item", written.pk)
    context = {"form": form, "kind": kind, "what": item or run or campaign, "campaign": campaign}
    return render(request, "sync/note.html", context | {"its_page": reverse(kind, args=[name or pk])})
