from django import forms
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from kb.models import Item
from kb.pages import references
from kb.pages.forms import Form, folder_choices
from kb.tried import tried

MAX_IDEA = 2000
MAX_TRIES = 25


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


@require_safe
def item_page(request: HttpRequest, pk: int) -> HttpResponse:
    item = Item.objects.with_origin().filter(pk=pk).first()
    if item is None:
        raise Http404("No such item.")
    related = {"Records it names": references.named_by(item), "Records that name it": references.naming(item)}
    return render(request, "kb/item.html", {"item": item, "history": item.history(), "related": related})
