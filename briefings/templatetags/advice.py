"""What to try next, for a campaign's Overview, which lives in `kb` and cannot import this app."""

from typing import Any

from django import template

from briefings.advising import next_for
from kb.engine.overview.recipe import Recipe
from kb.models import Campaign
from kb.pages.access import access_of

register = template.Library()

SHOWN = 5


@register.simple_tag(takes_context=True)
def next_to_try(context: template.RequestContext, campaign: Campaign, best: Recipe | None) -> dict[str, Any]:
    """For the run that the reader chose, or else for the one that holds the best."""
    chosen = context.request.GET.get("run", best.run.name if best else "")
    run = chosen if chosen in context["run_names"] else None
    return {**next_for(access_of(context.request), campaign=campaign.name, run=run, limit=SHOWN), "run": run}
