"""The forms with which the owner edits tags and ideas. The admin asks with the same ones."""

from collections.abc import Callable
from typing import Any, get_args

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST, require_safe

from kb.access import Access
from kb.engine.tried.suspicion import EVALUATION
from kb.pages.access import OWNER, actor_of, campaign_or_404, item_or_404
from kb.pages.forms import Form, back, choices, telling_refusals
from kb.protocol.tags import ROLES, QuotedOutcome, Tagging
from kb.protocol.wire import checked
from sync.tagging import editing, reading, tags


class _Lines(forms.Textarea):
    def value_from_datadict(self, data: Any, files: Any, name: str) -> str:
        return "\n".join(data.getlist(name))


class LinesField(forms.CharField):
    """A list, from the lines of a text area or from several inputs of one name."""

    widget = _Lines({"rows": 4})

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class RetagForm(Form):
    ideas = LinesField(required=False, help_text="One name or key a line. A new name makes a new idea.")
    role = forms.ChoiceField(required=False, choices=choices(ROLES, blank="as the log has it"))
    outcome = forms.ChoiceField(required=False, choices=choices(get_args(QuotedOutcome), blank="unclear"))
    quote = forms.CharField(required=False, help_text="For an outcome, the words of the try that give it.")


class IdeaForm(Form):
    idea = forms.CharField(max_length=200, help_text="Its name or key.")


class RenameIdeaForm(IdeaForm):
    name = forms.CharField(label="New name", max_length=200)


class EditForm(RenameIdeaForm):
    also = LinesField(required=False)
    opposite = forms.CharField(max_length=200, required=False)


class MergeForm(IdeaForm):
    into = forms.CharField(max_length=200, help_text="The name or key of the idea that stays.")


class SplitForm(IdeaForm):
    name = forms.CharField(label="The idea that they get instead", max_length=200)


class SplitTriesForm(SplitForm):
    tries = LinesField()

    def clean_tries(self) -> list[int]:
        return [int(pk) for pk in self.cleaned_data["tries"] if pk.isdecimal() and len(pk) < 19]


class UndoForm(Form):
    by = forms.CharField(label="Tagger", max_length=300)


class EvidenceForm(Form):
    noise = forms.FloatField(
        required=False,
        min_value=0,
        help_text="The metric's standard deviation between reruns, in its unit. 0 says that it is "
        "deterministic. Left empty, it is estimated from the runs.",
    )
    evaluation = LinesField(
        label="The files that measure",
        required=False,
        help_text="One a line, as in a .gitignore. A win that edits one is suspect. "
        f"Left empty: {', '.join(EVALUATION)}.",
    )


class VerdictForm(Form):
    """The owner says that a try is not some idea, or trusts a suspect win."""

    denied = forms.CharField(required=False)
    cleared = forms.NullBooleanField()


@require_safe
def tagging_page(request: HttpRequest, name: str) -> HttpResponse:
    campaign = campaign_or_404(name)
    guide, access = campaign.guide, Access("owner", actor_of(request))
    initial = {"noise": guide.get("noise"), "evaluation": "\n".join(guide.get("evaluation", []))}
    context = {
        "campaign": campaign,
        "form": EvidenceForm(initial=initial),
        "taggers": tags.taggers_of(campaign),
        "untagged": reading.untagged_for(access, campaign=name, limit=0)["remaining"],
    }
    return render(request, "ideas/tagging.html", context)


@require_POST
def change_campaign(
    request: HttpRequest, name: str, form: type[Form], act: Callable[..., str]
) -> HttpResponse:
    """A merged idea's page then shows the idea that took it in."""
    with telling_refusals(request):
        given = form(request.POST).require()
        messages.success(request, act(campaign=campaign_or_404(name).name, actor=actor_of(request), **given))
    return back(request, "tagging", name)


@require_POST
def retag(request: HttpRequest, pk: int) -> HttpResponse:
    with telling_refusals(request):
        given = RetagForm(request.POST).require() | {"allowed": request.POST.getlist("allowed")}
        messages.success(
            request, editing.retag(item=item_or_404(pk, OWNER), actor=actor_of(request), **given)
        )
    return redirect("item", pk)


@require_POST
def judge(request: HttpRequest, pk: int) -> HttpResponse:
    campaign = item_or_404(pk, OWNER).campaign.name
    with telling_refusals(request):
        denied, cleared = VerdictForm(request.POST).require().values()
        batch = checked(
            Tagging, {"tries": [{"id": pk, "denied": [denied] if denied else None, "cleared": cleared}]}
        )
        tags.tag(campaign=campaign, batch=batch, actor=actor_of(request))
        result = "no longer counts as that idea" if denied else "is cleared" if cleared else "is not cleared"
        messages.success(request, f"Item {pk} {result}.")
    return back(request, "item", pk)


def save_evidence(**given: Any) -> str:
    editing.set_evidence(**given)
    return "The noise and the evaluation paths are saved."


_CHANGES: dict[str, tuple[type[Form], Callable[..., str]]] = {
    "change-idea": (EditForm, editing.change_idea),
    "merge-ideas": (MergeForm, editing.merge_ideas),
    "split-idea": (SplitTriesForm, editing.split_idea),
    "undo-tagger": (UndoForm, tags.undo_tagger),
    "set-evidence": (EvidenceForm, save_evidence),
}
urlpatterns = [
    path("campaigns/<name>/tagging", tagging_page, name="tagging"),
    path("items/<int:pk>/retag", retag, name="retag"),
    path("items/<int:pk>/judge", judge, name="judge"),
    *(
        path(f"campaigns/<name>/{route}", change_campaign, {"form": form, "act": act}, name=route)
        for route, (form, act) in _CHANGES.items()
    ),
]
