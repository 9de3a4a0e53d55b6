"""The list of campaigns, saving one, and a campaign's page."""

from datetime import timedelta
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from briefings.campaigns import MAX_GOAL, add_campaign, save_campaign
from briefings.mcp_servers import still_added
from briefings.models import Command, McpServer
from briefings.pages.commands import tell_sent
from briefings.pages.start import StartForm
from briefings.start import can_start
from grants.pages.granting import knowledge_section
from grants.pages.once import once
from kb.models import Campaign
from kb.models.campaigns import MODE_CHOICES
from kb.pages.access import (
    OWNER,
    access_of,
    actor_of,
    campaign_or_404,
    campaigns_for,
    open_to_colleagues,
    runs_for,
)
from kb.pages.forms import Form, NameField, ParagraphField, choices, page_of, posted, telling_refusals
from kb.protocol.names import AGENT_KINDS, NAME_RULE

NEWEST_RUNS = 10
SHOWN_AFTER_EXPIRY = timedelta(days=14)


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
    after = forms.IntegerField(required=False, widget=forms.HiddenInput)  # the version that was edited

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


@open_to_colleagues
@require_safe
def campaigns_page(request: HttpRequest) -> HttpResponse:
    known, showing_archived = campaigns_for(access_of(request)), "archived" in request.GET
    archived = known.exclude(archived_at=None)
    context = {
        "page": page_of(request, archived if showing_archived else known.listed()),
        "showing_archived": showing_archived,
        "archived": archived.count(),
    }
    return render(request, "briefings/campaigns.html", context)


@open_to_colleagues
@require_safe
def versions_page(request: HttpRequest, name: str) -> HttpResponse:
    campaign = campaign_or_404(name, access_of(request))
    page = page_of(request, campaign.versions.order_by("-version"))
    return render(request, "briefings/versions.html", {"campaign": campaign, "page": page})


@once
def save_page(request: HttpRequest, name: str | None = None) -> HttpResponse:
    campaign = campaign_or_404(name) if name else None
    form = CampaignForm(posted(request), campaign=campaign)
    if form.is_valid():
        with form.showing_refusals():
            save = partial(save_campaign, after=form.cleaned_data["after"]) if campaign else add_campaign
            saved = save(**form.arguments(), actor=actor_of(request))
            messages.success(request, f"Saved {saved}.")
            return redirect("campaign", saved.campaign.name)
    context = {"form": form, "campaign": campaign, "saved": campaign and campaign.newest_version()}
    return render(request, "briefings/campaign_form.html", context)


@open_to_colleagues
@never_cache  # Back must not show a run as waiting, or a form whose run has started
def campaign_page(request: HttpRequest, name: str) -> HttpResponse:
    """Every button of Start a run posts the whole panel here, so that it works without its script."""
    campaign = campaign_or_404(name, access_of(request))
    if request.method == "POST" and request.POST.get("do", "start") == "start":
        return _start(request, campaign)
    return _campaign(request, campaign)


@once
def _start(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    with telling_refusals(request, "Not started."):
        started = StartForm(request.POST, campaign=campaign).start(actor=actor_of(request))
        # The page's script forgets its draft when it sees this tag.
        tell_sent(request, f"Started {started.command.run}. It begins", started.command, tags="started")
        if started.notice:
            messages.warning(request, started.notice)
        return redirect("campaign", campaign.name)
    return _campaign(request, campaign)


def _campaign(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    access, saved = access_of(request), campaign.newest_version()
    context: dict[str, Any] = {
        "campaign": campaign,
        "saved": saved,
        "servers": still_added(saved.mcp_servers) if saved else [],
        "knowledge": knowledge_section(campaign, access),
        "runs": runs_for(access).filter(campaign=campaign).order_by("-pk")[:NEWEST_RUNS],
    }
    if access == OWNER:
        form = StartForm(posted(request), campaign=campaign)
        context |= {
            "waiting": _not_begun(campaign),
            "can_start": can_start(campaign),
            "form": form,
            "panel": form.panel(pressed=request.POST.get("do")),
        }
    return render(request, "briefings/campaign.html", context)


def _not_begun(campaign: Campaign) -> QuerySet[Command]:
    """The recent starts whose run has not reported: waiting, expired or refused."""
    recent = campaign.assignments.filter(cancelled=False, expires_at__gt=timezone.now() - SHOWN_AFTER_EXPIRY)
    unreported = recent.exclude(uid__in=campaign.runs.values("assignment")).with_followed()
    unanswered = unreported.filter(followed=False)  # type: ignore[misc]  # an annotation
    return unanswered.without_payloads().select_related("rig").order_by("-pk")[:NEWEST_RUNS]
