"""Which pages a colleague may open, and the records that a page may show to whoever opened it."""

from collections.abc import Callable
from typing import TypeVar

from django.http import Http404, HttpResponseBase

from kb.models import Campaign

View = TypeVar("View", bound=Callable[..., HttpResponseBase])


def open_to_colleagues(view: View) -> View:
    """Let colleagues look at this page. Its view must show only the folders of `request.access`."""
    view.open_to_colleagues = True  # type: ignore[attr-defined]
    return view


def campaign_or_404(name: str) -> Campaign:
    if campaign := Campaign.objects.named(name):
        return campaign
    raise Http404("No such campaign.")
