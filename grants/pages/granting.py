"""The Knowledge section of a campaign's page with its grants."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from grants.granting import GrantRefused, grant, revoke
from grants.pages.once import once
from grants.reading import readable_folders, readers_of
from kb.access import Access
from kb.models import Campaign
from kb.pages.access import OWNER, actor_of, campaign_or_404, campaigns_for
from kb.pages.forms import Form, telling_refusals
from kb.protocol.errors import Refusal
from kb.protocol.labels import notes_and_documents

_COUNTED_WHEN_THERE = {
    "Trials": "trial",
    "Claims": "claim",
    "Hypotheses": "hypothesis",
    "Findings": "finding",
    "Reports": "report",
}


class GrantForm(Form):
    reads = forms.CharField(max_length=200, required=False)


def knowledge_section(campaign: Campaign, access: Access = OWNER) -> dict[str, Any]:
    counts, readable = campaign.counts, readable_folders(campaign.name)
    return {
        "counts": {
            "Field notes": campaign.journal,
            "Experiments": counts.get("experiment", 0),
            "Attempts": counts.get("attempt", 0),
            "Notes and documentation": notes_and_documents(counts, journal=campaign.journal),
            "Sources read": counts.get("source", 0),
            **{label: counts[kind] for label, kind in _COUNTED_WHEN_THERE.items() if counts.get(kind)},
        },
        "reads": campaigns_for(access).filter(name__in=readable[1:]),
        "others": sorted(
            campaigns_for(access).listed().exclude(name__in=readable).values_list("name", flat=True)
        ),
        "readers": list(filter(access.may_read, readers_of(campaign.name))),
    }


@require_POST
def add_grant(request: HttpRequest, campaign: str) -> HttpResponse:
    return _change(request, campaign, grant)


@require_POST
def remove_grant(request: HttpRequest, campaign: str) -> HttpResponse:
    return _change(request, campaign, revoke)


@once
def _change(request: HttpRequest, campaign: str, action: Callable[..., str]) -> HttpResponse:
    campaign_or_404(campaign)
    with telling_refusals(request):
        try:
            said = action(campaign=campaign, **GrantForm(request.POST).require(), actor=actor_of(request))
        except GrantRefused as refusal:
            raise Refusal(refusal.sentence) from refusal
        messages.success(request, said)
    return redirect("campaign", campaign)
