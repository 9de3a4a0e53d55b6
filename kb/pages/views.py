from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from kb.models import Item
from kb.pages import references
from kb.pages.access import access_of, item_or_404, open_to_colleagues
from kb.pages.forms import Form, folder_choices
from kb.tried import tried

MAX_IDEA = 2000
MAX_TRIES = 25

_DIFF_LINES = {("diff ", "--- ", "+++ ", "@@"): "place", "+": "added", "-": "removed"}


class IdeaForm(Form):
    q = forms.CharField(
        label="The idea",
        max_length=MAX_IDEA,
        required=False,
        widget=forms.SearchInput(
            {"placeholder": "for example: raise the learning rate", "autocomplete": "off"}
        ),
    )
    folder = forms.ChoiceField(required=False)

    def __init__(self, data: QueryDict) -> None:
        super().__init__(data)
        self.fields["folder"].choices = folder_choices()  # type: ignore[attr-defined]


@require_safe
def tried_page(request: HttpRequest) -> HttpResponse:
    form, answer = IdeaForm(request.GET), None
    if form.is_valid() and (idea := form.cleaned_data["q"]):
        folder = form.cleaned_data["folder"]
        answer = tried(q=idea, campaigns=[folder] if folder else None, limit=MAX_TRIES)
    return render(request, "kb/tried.html", {"form": form, "answer": answer})


@open_to_colleagues
@require_safe
def item_page(request: HttpRequest, pk: int) -> HttpResponse:
    access = access_of(request)
    item = item_or_404(pk, access)
    related = {"Records it names": references.named_by(item), "Records that name it": references.naming(item)}
    context = {
        "item": item,
        "history": item.history(),
        "related": related,
        "rests_on": Item.objects.in_folders(access.folders).filter(pk__in=item.doubted or []).defer("body"),
        "diff": diff_lines(item.diff() or ""),
    }
    return render(request, "kb/item.html", context)


def diff_lines(diff: str) -> list[tuple[str, str]]:
    """Each line with its class in the style sheet."""
    return [
        (next((name for start, name in _DIFF_LINES.items() if line.startswith(start)), ""), line)
        for line in diff.removesuffix("\n").split("\n")
        if diff
    ]
