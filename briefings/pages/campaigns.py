"""The list of campaigns, saving one, and a campaign's page."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from briefings.campaigns import MAX_GOAL, save_campaign
from briefings.models import McpServer
from briefings.pages.start import StartForm
from briefings.start import can_start
from grants.audit import OWNER_UI
from grants.pages.granting import knowledge_section
from kb.models import Campaign
from kb.models.campaigns import MODE_CHOICES
from kb.pages.access import campaign_or_404
from kb.pages.forms import Form, NameField, ParagraphField, choices, page_of, posted, telling_refusals
from kb.protocol.names import AGENT_KINDS, NAME_RULE

NEWEST_RUNS = 10


class CampaignForm(Form):
    name = NameField(help_text=f"Also its folder’s name: {NAME_RULE}.")
    mode = forms.ChoiceField(
        choices=MODE_CHOICES,
        help_text="Hill climb improves a measurement, goal aims at a target, research answers questions.",
    )
    goal = ParagraphField(
        max_length=MAX_GOAL,
        required=False,
        widget=forms.Textarea({"rows": 4}),
        help_text="In words. Its runs take it as their direction, and briefings are suggested from it.",
    )

    def __init__(self, data: Any, *, campaign: Campaign | None) -> None:
        super().__init__(data)
        saved = campaign.newest_version() if campaign else None
        if campaign:
            self.initial = {"name": campaign.name, "mode": campaign.mode, "goal": saved.goal if saved else ""}
            self.fields["name"].disabled = True
        agents = {use["name"]: use["agents"] for use in saved.mcp_servers} if saved else {}
        self.servers = list(McpServer.objects.values_list("name", flat=True))
        for server in self.servers:
            self.fields[f"server-{server}"] = forms.MultipleChoiceField(
                label=server,
                choices=choices(AGENT_KINDS),
                initial=agents.get(server),
                required=False,
                widget=forms.CheckboxSelectMultiple,
            )

    def server_fields(self) -> list[forms.BoundField]:
        return [self[f"server-{server}"] for server in self.servers]

    def arguments(self) -> dict[str, Any]:
        given = self.cleaned_data
        uses = [
            {"name": name, "agents": agents} for name in self.servers if (agents := given[f"server-{name}"])
        ]
        return {"name": given["name"], "mode": given["mode"], "goal": given["goal"], "mcp_servers": uses}


@require_safe
def campaigns_page(request: HttpRequest) -> HttpResponse:
    return render(request, "briefings/campaigns.html", {"page": page_of(request, Campaign.objects.all())})


def save_page(request: HttpRequest, name: str | None = None) -> HttpResponse:
    campaign = campaign_or_404(name) if name else None
    form = CampaignForm(posted(request), campaign=campaign)
    if form.is_valid():
        with form.showing_refusals():
            saved = save_campaign(**form.arguments(), actor=OWNER_UI)
            messages.success(request, f"Saved {saved}.")
            return redirect("campaign", saved.campaign.name)
    return render(request, "briefings/campaign_form.html", {"form": form, "campaign": campaign})


def campaign_page(request: HttpRequest, name: str) -> HttpResponse:
    """Every button of Start a run posts the whole panel here, so that it works without its script."""
    campaign = campaign_or_404(name)
    form = StartForm(posted(request), campaign=campaign)
    pressed = request.POST.get("do", "start")
    if form.is_bound and pressed == "start":
        with telling_refusals(request, "Not started."):
            started = form.start()
            run, rig = started.command.run, started.command.rig
            messages.success(request, f"Started {run}. It begins when {rig} next asks for its commands.")
            if started.notice:
                messages.warning(request, started.notice)
            return redirect("campaign", name)

    runs = list(campaign.runs.with_origin().order_by("-pk")[:NEWEST_RUNS])
    waiting = campaign.assignments.pending().without_payloads().select_related("rig")
    context = {
        "campaign": campaign,
        "saved": campaign.newest_version(),
        "knowledge": knowledge_section(campaign),
        "runs": runs,
        "waiting": waiting.exclude(uid__in=[run.assignment for run in runs]).order_by("-pk")[:NEWEST_RUNS],
        "can_start": can_start(campaign),
        "form": form,
        "panel": form.panel(suggest_anew=pressed == "suggest"),
    }
    return render(request, "briefings/campaign.html", context)
