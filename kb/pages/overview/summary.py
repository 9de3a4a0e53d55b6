"""The Overview of every folder, or of one campaign."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from kb.engine.overview.recipe import best_recipe
from kb.engine.overview.settings import names_like
from kb.engine.overview.since import SINCE_RULE, Since
from kb.overview.export import export_for
from kb.overview.summary import overview_for, stretches_before, summary
from kb.pages.access import access_of, campaign_or_404, campaigns_for, open_to_colleagues
from kb.pages.overview.comparison import comparison_of
from kb.pages.overview.sureness import sentences_on
from kb.pages.overview.visits import Visits
from kb.protocol.errors import Refusal

SPANS = {"": "Since my last visit", "12h": "12 hours", "24h": "24 hours", "7d": "7 days", "all": "All time"}
SHOWN, MORE = 5, 20  # of each list
RUNS, MORE_RUNS = 8, 50
CAMPAIGNS = SETTINGS = 12
_LISTS = ("wins", "suspects", "dead_ends", "conflicts", "repeats")


@open_to_colleagues
@require_safe
@never_cache
def overview_page(request: HttpRequest, name: str | None = None) -> HttpResponse:
    access = access_of(request)
    campaign = campaign_or_404(name, access) if name else None
    folders = [campaign.name] if campaign else None
    visits, span = Visits(request, campaign), request.GET.get("since", "")
    visit = None if span else visits.last
    context: dict[str, Any] = {
        "campaign": campaign,
        "folder": name,
        "spans": SPANS,
        "span": span,
        "visit": visit,
    }
    try:
        since = visit.since() if visit else Since.of(span)
    except Refusal:
        since, context["problem"] = Since(), f"That span is not understood. Give {SINCE_RULE}."
    overview = overview_for(access, folders, since)
    if visit and not overview.news:
        # Nothing is new since the last visit, so show all time rather than an empty page.
        overview, visit, context["nothing_new"] = overview_for(access, folders, Since()), None, True
    limit, most_runs = (MORE, MORE_RUNS) if "more" in request.GET else (SHOWN, RUNS)
    told = summary(
        overview,
        limit=limit,
        most_runs=most_runs,
        active_since=visit.at if visit else None,
        one_win_an_idea=True,
    )
    charted = name or next((run["campaign"] for run in told["runs"] if run["best"]), None)
    context |= {
        "told": told,
        "cut": [part for part in _LISTS if len(told[part]) == SHOWN == limit],  # type: ignore[literal-required]
        "all_time": overview.since == Since(),
        "has_runs": told["run_count"] or overview.since != Since(),
        "comparison": comparison_of(run for run in overview.runs.values() if run.campaign == charted),
        "settings": names_like(overview.past)[:SETTINGS],
    }
    if campaign:
        folder = overview.past.folder(campaign.name)
        recipe, names = best_recipe(folder), sorted({run.name for run in folder.runs.values()})
        context |= {"recipe": recipe, "run_names": names}
        if recipe:
            context |= {
                "how_sure": sentences_on(recipe),
                "earlier": stretches_before(recipe.best, recipe.course),
            }
    else:
        busy = campaigns_for(access).listed().filter(run_count__gt=0).order_by("-seq")
        names = list(busy.values_list("name", flat=True)[: CAMPAIGNS + 1])
        bests = [(one, best_recipe(overview.past.folder(one))) for one in names[:CAMPAIGNS]]
        context |= {"bests": bests, "more_campaigns": len(names) > CAMPAIGNS}
    response = render(request, "kb/overview/overview.html", context)
    visits.remember(response)
    return response


@open_to_colleagues
@require_safe
def download(request: HttpRequest) -> HttpResponse:
    return export_for(access_of(request), campaigns=chosen_folders(request), format="csv", mark=True)


def chosen_folders(request: HttpRequest) -> list[str] | None:
    name = request.GET.get("folder")
    return [campaign_or_404(name, access_of(request)).name] if name else None
