from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from kb.access import Access
from kb.changes.diffs import files_in
from kb.engine.tried import MAX_ALSO
from kb.models import Item
from kb.pages import references
from kb.pages.access import OWNER, access_of, item_or_404, open_to_colleagues
from kb.pages.forms import Form, folder_choices
from kb.protocol.errors import Refusal
from kb.standing import history_of
from kb.tried import past, tried_by, try_of

MAX_IDEA = 2000
MAX_TRIES = 25

_DIFF_LINES = {"+": "added", "-": "removed"}


class TriedForm(Form):
    q = forms.CharField(
        label="The idea",
        max_length=MAX_IDEA,
        required=False,
        widget=forms.SearchInput(
            {"placeholder": "for example: raise the learning rate", "autocomplete": "off"}
        ),
    )
    also = forms.CharField(
        label="Other wordings",
        max_length=MAX_IDEA,
        required=False,
        widget=forms.TextInput(
            {"placeholder": "as the code says it; as the log says it", "autocomplete": "off"}
        ),
    )
    idea = forms.CharField(max_length=200, required=False, widget=forms.HiddenInput)
    folder = forms.ChoiceField(required=False)

    def __init__(self, data: QueryDict, access: Access = OWNER) -> None:
        super().__init__(data)
        folders = folder_choices(access, chosen=data.get("folder"))
        self.fields["folder"].choices = folders  # type: ignore[attr-defined]


@open_to_colleagues
@require_safe
def tried_page(request: HttpRequest) -> HttpResponse:
    access = access_of(request)
    form, answer = TriedForm(request.GET, access), None
    if form.is_valid() and ((asked := form.cleaned_data)["q"] or asked["idea"]):
        # With one folder chosen, ask as its campaign would: a failure there then counts as a repeat.
        folder, also = asked["folder"] or None, asked["also"].split(";")[:MAX_ALSO] if asked["also"] else None
        question = {"q": asked["q"], "also": also, "idea": asked["idea"] or None, "limit": MAX_TRIES}
        try:
            answer = tried_by(access, campaigns=folder and [folder], campaign=folder, **question)
        except Refusal as refusal:  # such as an idea that has since been merged away
            form.add_error("q", refusal.message)
    return render(request, "kb/tried.html", {"form": form, "answer": answer})


@open_to_colleagues
@require_safe
def item_page(request: HttpRequest, pk: int) -> HttpResponse:
    access = access_of(request)
    item = item_or_404(pk, access)
    related = {
        "Records it names": references.named_by(item, access),
        "Records that name it": references.naming(item, access),
    }
    one = item.as_try = try_of(item)  # type: ignore[attr-defined]
    run = one and past([one.campaign]).runs.get(one.origin)
    readable = Item.objects.in_folders(access.folders).defer("body")
    context = {
        "item": item,
        "try": one,
        "noise": run and one and run.noise_of(one),
        "ported_from": readable.filter(pk__in=one.ported_from if one else ()).order_by("pk"),
        "history": history_of(item),
        "related": related,
        "rests_on": readable.filter(pk__in=item.doubted or []),
        "diff": diff_lines(item.diff() or ""),
    }
    return render(request, "kb/item.html", context)


def diff_lines(diff: str) -> list[tuple[str, str]]:
    """Each line with its class in the style sheet."""
    lines = []
    for file in files_in(diff):
        lines += [("place", line) for line in file.header]
        for hunk in file.hunks:
            lines += [("place", hunk.header)] if hunk.header else []
            lines += [(_DIFF_LINES.get(line[:1], ""), line) for line in hunk.lines]
    return lines
