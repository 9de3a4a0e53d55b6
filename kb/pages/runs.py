"""The list of runs, and a run's page with its tabs."""

from typing import Any

from django.core.paginator import Page
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from kb.models import Run
from kb.pages import chart
from kb.pages.access import campaign_or_404
from kb.pages.forms import page_of
from kb.pages.journal import journal_tab
from kb.pages.live import live_lines
from kb.pages.searching import KIND_WORDS

MAX_CONCLUSIONS = 12


@require_safe
def runs_page(request: HttpRequest) -> HttpResponse:
    name = request.GET.get("campaign")
    campaign = campaign_or_404(name) if name else None
    runs = (campaign.runs if campaign else Run.objects).with_origin().order_by("-pk")
    return render(request, "kb/runs.html", {"page": page_of(request, runs), "campaign": campaign})


@require_safe
def overview_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = run_or_404(pk)
    conclusions = run.items.filter(kind__in=("report", "finding")).defer("body")
    counts = dict(run.items.values_list("kind").annotate(Count("kind")))
    return _tab(
        request,
        run,
        "overview",
        record=run.items.filter(kind="run").first(),
        counts=[
            (kind, word, counts[kind])
            for kind, word in KIND_WORDS.items()
            if kind != "run" and kind in counts
        ],
        conclusions=conclusions.order_by("-kind", "-seq")[:MAX_CONCLUSIONS],
        charts=chart.charts_of(run),
        charted=chart.MAX_ATTEMPTS if counts.get("attempt", 0) > chart.MAX_ATTEMPTS else None,
        page=_tries(request, run, "experiment"),
    )


@require_safe
def attempts_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = run_or_404(pk)
    return _tab(request, run, "attempts", page=_tries(request, run, "attempt"))


@require_safe
def journal_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = run_or_404(pk)
    return _tab(request, run, "journal", **journal_tab(run, request.GET))


@require_safe
def live_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = run_or_404(pk)
    return _tab(request, run, "live", lines=live_lines(run))


def run_or_404(pk: int) -> Run:
    if run := Run.objects.with_origin().filter(pk=pk).first():
        return run
    raise Http404("No such run.")


def _tries(request: HttpRequest, run: Run, kind: str) -> Page[Any]:
    return page_of(request, run.items.filter(kind=kind).defer("body").order_by("-at", "-pk"))


def _tab(request: HttpRequest, run: Run, tab: str, **context: Any) -> HttpResponse:
    return render(request, f"kb/run/{tab}.html", {"run": run, "tab": tab, **context})
