"""The pages on which the owner corrects. Each says what will happen, and asks why."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from grants.pages.once import button
from kb.models import Campaign, Item, Run
from kb.pages.access import OWNER, actor_of, campaign_or_404, item_or_404, run_or_404
from kb.pages.forms import CampaignField, Form, NameField, ParagraphField, posted
from kb.search import load_items
from kb.standing import erasures_of
from sync import corrections
from sync.corrections.recording import MAX_WHY
from sync.corrections.redacting import out_of_reach

MAX_LISTED = 100


class WhyForm(Form):
    why = forms.CharField(max_length=MAX_WHY, help_text="Agents and colleagues see this, and it is audited.")


class WhyIfAnyForm(Form):
    why = forms.CharField(max_length=MAX_WHY, required=False, help_text="Optional. It is audited.")


class MoveForm(WhyIfAnyForm):
    to = CampaignField(label="To campaign", help_text="A new name makes a new campaign.")
    field_order = ["to"]


class RenameForm(WhyIfAnyForm):
    to = NameField(label="New name")
    field_order = ["to"]


class RedactForm(WhyForm):
    text = ParagraphField(
        label="The text to erase",
        required=False,
        widget=forms.Textarea({"rows": 3, "autocomplete": "off", "spellcheck": "false"}),
        help_text="Exactly as the item has it.",
    )
    everything = forms.BooleanField(label="Erase all of its text instead", required=False)
    field_order = ["text", "everything"]

    def clean(self) -> None:
        if bool(self.cleaned_data.get("text")) == self.cleaned_data["everything"]:
            self.add_error("text", "Give the text, or tick the box below to erase all of it, but not both.")


# The admin offers these too.
def retract(item: Item, actor: str, why: str) -> str:
    corrections.retract(ids=[item.pk], why=why, actor=actor)
    return corrections.said_retracted(item, corrections.impact_of(item.run, item))


def reinstate(item: Item, actor: str, why: str) -> str:
    corrections.reinstate(ids=[item.pk], why=why, actor=actor)
    return corrections.said_reinstated(item)


def redact(item: Item, actor: str, why: str, text: str, everything: bool) -> str:
    return corrections.redact(pk=item.pk, why=why, text=None if everything else text, actor=actor).said


def archive(campaign: Campaign, actor: str, why: str) -> str:
    return corrections.archive(campaign=campaign.name, why=why, actor=actor)


def unarchive(campaign: Campaign, actor: str, why: str) -> str:
    return corrections.archive(campaign=campaign.name, archived=False, why=why, actor=actor)


def retract_item_page(request: HttpRequest, pk: int) -> HttpResponse:
    item = item_or_404(pk, OWNER)
    if item.kind == "run":
        return retract_run_page(request, item.run_id)
    shown = _shown(corrections.impact_of(item.run, item))
    return _confirming(request, "retract", item, WhyForm, retract, **shown)


def reinstate_item_page(request: HttpRequest, pk: int) -> HttpResponse:
    return _confirming(request, "reinstate", item_or_404(pk, OWNER), WhyForm, reinstate)


@sensitive_post_parameters("text")
def redact_page(request: HttpRequest, pk: int) -> HttpResponse:
    item = item_or_404(pk, OWNER)
    shown = {"out_of_reach": out_of_reach(), "erasures": erasures_of(item)}
    return _confirming(request, "redact", item, RedactForm, redact, **shown)


def retract_run_page(request: HttpRequest, pk: int) -> HttpResponse:
    shown = _shown(corrections.impact_of(run := _filed_run(pk)))
    return _confirming(request, "retract", run, WhyForm, corrections.retract_run, **shown)


def reinstate_run_page(request: HttpRequest, pk: int) -> HttpResponse:
    return _confirming(request, "reinstate", _filed_run(pk), WhyForm, corrections.reinstate_run)


def move_page(request: HttpRequest, pk: int) -> HttpResponse:
    return _confirming(request, "move", _filed_run(pk), MoveForm, corrections.move_run)


def rename_page(request: HttpRequest, pk: int) -> HttpResponse:
    return _confirming(request, "rename", _filed_run(pk), RenameForm, corrections.rename_run)


def archive_page(request: HttpRequest, name: str, *, act: Callable[..., str]) -> HttpResponse:
    return _confirming(request, act.__name__, campaign_or_404(name), WhyIfAnyForm, act)


@never_cache
def _confirming(
    request: HttpRequest, verb: str, what: Any, form_class: type[Form], act: Callable[..., str], **shown: Any
) -> HttpResponse:
    """`act` takes `what` and the form's fields, and returns what to tell the owner."""
    kind = what._meta.model_name
    its_page = reverse(kind, args=[what.pk if isinstance(what, Item | Run) else what.name])
    form = form_class(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            messages.success(request, act(what, actor=actor_of(request), **form.cleaned_data))
            return redirect(its_page)
    context = {"verb": verb, "kind": kind, "what": what, "its_page": its_page, "form": form, **shown}
    return render(request, "corrections/confirm.html", context)


def _filed_run(pk: int) -> Run:
    run = run_or_404(pk, OWNER)
    campaign_or_404(str(run.campaign or ""))  # a run in no folder has no items to correct
    return run


def _shown(impact: corrections.Impact) -> dict[str, Any]:
    runs = Run.objects.filter(assignment__in=[command.uid for command in impact.briefed])
    started = dict(runs.values_list("assignment", "pk"))
    return {
        "doubted": load_items(impact.listed[:MAX_LISTED]),
        "doubted_count": len(impact.listed),
        "briefed": [(command, started.get(command.uid)) for command in impact.briefed],
    }


urlpatterns = [
    path("items/<int:pk>/retract", retract_item_page, name="retract-item"),
    path("items/<int:pk>/reinstate", reinstate_item_page, name="reinstate-item"),
    path("items/<int:pk>/redact", redact_page, name="redact-item"),
    path("runs/<int:pk>/retract", retract_run_page, name="retract-run"),
    path("runs/<int:pk>/reinstate", reinstate_run_page, name="reinstate-run"),
    path("runs/<int:pk>/move", move_page, name="move-run"),
    path("runs/<int:pk>/rename", rename_page, name="rename-run"),
    path("rigs/<name>/remove", button(corrections.remove_rig, then="rigs"), name="remove-rig"),
    path("campaigns/<name>/archive", archive_page, {"act": archive}, name="archive-campaign"),
    path("campaigns/<name>/unarchive", archive_page, {"act": unarchive}, name="unarchive-campaign"),
]
