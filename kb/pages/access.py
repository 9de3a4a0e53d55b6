"""Which pages a colleague may open, and the records that a page may show to whoever opened it."""

from collections.abc import Callable
from typing import TypeVar

from django.http import Http404, HttpRequest, HttpResponseBase

from kb.access import Access
from kb.models import Campaign, Item, Run
from kb.models.campaigns import CampaignQuerySet
from kb.models.rigs import RunQuerySet

View = TypeVar("View", bound=Callable[..., HttpResponseBase])

OWNER_NAME = "owner"
OWNER = Access("owner", "owner:ui")


def open_to_colleagues(view: View) -> View:
    """Let colleagues look at this page. Its view must show only the folders of `access_of(request)`."""
    view.open_to_colleagues = True  # type: ignore[attr-defined]
    return view


def access_of(request: HttpRequest) -> Access:
    return request.access  # type: ignore[attr-defined]  # set by grants.middleware


def actor_of(request: HttpRequest) -> str:
    """How the audit log names whoever is signed in."""
    name = request.user.get_username()
    if not request.user.is_superuser:
        return f"staff:{name}"
    return OWNER.actor if name == OWNER_NAME else f"superuser:{name}"


def campaigns_for(access: Access) -> CampaignQuerySet:
    campaigns = Campaign.objects.all()
    return campaigns if access.folders is None else campaigns.filter(name__in=access.folders)


def runs_for(access: Access) -> RunQuerySet:
    runs = Run.objects.with_origin()
    return runs if access.folders is None else runs.filter(campaign__name__in=access.folders)


def campaign_or_404(name: str, access: Access = OWNER) -> Campaign:
    if campaign := campaigns_for(access).named(name):
        return campaign
    raise Http404("No such campaign.")


def run_or_404(pk: int, access: Access) -> Run:
    if run := runs_for(access).filter(pk=pk).first():
        return run
    raise Http404("No such run.")


def item_or_404(pk: int, access: Access) -> Item:
    if item := Item.objects.with_origin().in_folders(access.folders).filter(pk=pk).first():
        return item
    raise Http404("No such item.")
