"""The list of runs, and a run's page with its tabs. `briefings` adds the Briefing tab and the buttons."""

from typing import Any

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from kb.models import Item, Run
from kb.overview.summary import with_summaries
from kb.pages import chart, live
from kb.pages.access import access_of, campaign_or_404, open_to_colleagues, run_or_404, runs_for
from kb.pages.forms import page_of
from kb.pages.journal import journal_tab
from kb.pages.references import naming
from kb.pages.searching import KIND_WORDS
from kb.protocol.items.wire import Running
from kb.protocol.times import stamp
from kb.tried import past

MAX_CONCLUSIONS = 12


@open_to_colleagues
@require_safe
def runs_page(request: HttpRequest) -> HttpResponse:
    access, name = access_of(request), request.GET.get("campaign")
    campaign = campaign_or_404(name, access) if name else None
    shown = {"campaign": campaign} if campaign else {"campaign__archived_at": None}
    page = page_of(request, runs_for(access).filter(**shown).order_by("-pk"))
    page.object_list = with_summaries(page, access)
    return render(request, "kb/runs.html", {"page": page, "campaign": campaign})


@open_to_colleagues
@require_safe
def overview_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = run_or_404(pk, access_of(request))
    conclusions = run.items.filter(kind__in=("report", "finding")).defer("body")
    counts = dict(run.items.values_list("kind").annotate(Count("kind")))
    return run_tab(
        request,
        run,
        "overview",
        counts=[
            (kind, word, counts[kind])
            for kind, word in KIND_WORDS.items()
            if kind != "run" and kind in counts
        ],
        conclusions=conclusions.order_by("-kind", "-seq")[:MAX_CONCLUSIONS],
        charts=chart.charts_of(past([str(run.campaign)]).runs.get(run.origin)),
        **_tries(request, run, "experiment"),
    )


@open_to_colleagues
@require_safe
def attempts_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = run_or_404(pk, access_of(request))
    return run_tab(request, run, "attempts", **_tries(request, run, "attempt"))


@open_to_colleagues
@require_safe
def items_page(request: HttpRequest, pk: int) -> HttpResponse:
    """One run's items. A search cannot list them, since runs of several rigs may have the same name."""
    run, kind = run_or_404(pk, access_of(request)), request.GET.get("kind", "")
    items, retracted = run.items.defer("body").order_by("-seq"), "retracted" in request.GET
    if kind in KIND_WORDS:
        items = items.filter(kind=kind)
    page = page_of(request, items.filter(retracted__isnull=False) if retracted else items)
    return run_tab(request, run, "items", page=page, kinds=KIND_WORDS.get(kind, "items"), retracted=retracted)


@open_to_colleagues
@require_safe
def journal_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = run_or_404(pk, access_of(request))
    record = run.items.filter(kind="run").first()
    about_it = naming(record, access_of(request)) if record else []
    return run_tab(request, run, "journal", about_it=about_it, **journal_tab(run, request.GET))


@open_to_colleagues
@require_safe
def live_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = run_or_404(pk, access_of(request))
    page = page_of(request, live.events_of(run), live.MAX_LINES)
    return run_tab(request, run, "live", page=page, lines=live.lines_of(run, page))


def run_tab(request: HttpRequest, run: Run, tab: str, *, template: str = "", **context: Any) -> HttpResponse:
    record = run.items.filter(kind="run").first()
    context |= {"run": run, "tab": tab, "record": record, "running": _running(run, record)}
    return render(request, template or f"kb/run/{tab}.html", context)


def _running(run: Run, record: Item | None) -> list[Running]:
    if record is None or record.retracted or run.status == "closed" or run.ledger.closed_at:
        return []
    now = stamp(timezone.now())
    return [experiment for experiment in record.facts.get("running", []) if experiment["until"] > now]


def _tries(request: HttpRequest, run: Run, kind: str) -> dict[str, Any]:
    tries = run.items.filter(kind=kind)
    return {
        "kind": kind,
        "page": page_of(request, tries.in_use().defer("body").order_by("-at", "-pk")),
        "left_out": tries.filter(corrected__isnull=False, retracted__isnull=False).count(),
    }
