"""The list of runs, and a run's page with its tabs."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Page
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from briefings.commands import issue_command
from briefings.models import Command
from briefings.pages.start import as_shown
from grants.audit import OWNER_UI
from grants.pages.knowledge import campaign_or_404
from kb.models import Run
from kb.pages import chart
from kb.pages.forms import Form, choices, page_of, telling_refusals
from kb.pages.journal import journal_tab
from kb.pages.live import live_lines
from kb.pages.searching import KIND_WORDS
from kb.protocol.errors import Conflict

MAX_CONCLUSIONS = 12

_DONE = {"pause": "paused", "resume": "resumed", "close": "closed"}


class SteerForm(Form):
    do = forms.ChoiceField(choices=choices(_DONE))
    reason = forms.CharField(max_length=2000, required=False)


@require_safe
def runs_page(request: HttpRequest) -> HttpResponse:
    name = request.GET.get("campaign")
    campaign = campaign_or_404(name) if name else None
    runs = (campaign.runs if campaign else Run.objects).with_origin().order_by("-pk")
    return render(request, "briefings/runs.html", {"page": page_of(request, runs), "campaign": campaign})


@require_safe
def overview_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = _run(pk)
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
    run = _run(pk)
    return _tab(request, run, "attempts", page=_tries(request, run, "attempt"))


@require_safe
def journal_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = _run(pk)
    return _tab(request, run, "journal", **journal_tab(run, request.GET))


@require_safe
def live_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = _run(pk)
    return _tab(request, run, "live", lines=live_lines(run))


@require_safe
def briefing_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = _run(pk)
    command = Command.objects.filter(uid=run.assignment).first()
    return _tab(
        request, run, "briefing", command=command, handed=as_shown(command.payload if command else {})
    )


@require_POST
def steer(request: HttpRequest, pk: int) -> HttpResponse:
    run = _run(pk)
    with telling_refusals(request):
        given = SteerForm(request.POST).require()
        verb, rig = given["do"], run.ledger.rig.name
        if not _at_work(run):
            raise Conflict(f"No rig is at work on {run}.")
        reason = {} if verb == "resume" else {"reason": given["reason"] or f"the owner {_DONE[verb]} it"}
        issue_command(rig=rig, kind=f"{verb}_run", payload={"run": run.name, **reason}, actor=OWNER_UI)
        messages.success(request, f"{run} will be {_DONE[verb]} when {rig} next asks for its commands.")
    return redirect("run", pk)


def _run(pk: int) -> Run:
    if run := Run.objects.with_origin().filter(pk=pk).first():
        return run
    raise Http404("No such run.")


def _at_work(run: Run) -> bool:
    # After a full reset, a command would reach whichever new run has this name.
    return not (run.ledger.own or run.ledger.closed_at or run.status == "closed")


def _tries(request: HttpRequest, run: Run, kind: str) -> Page[Any]:
    return page_of(request, run.items.filter(kind=kind).defer("body").order_by("-at", "-pk"))


def _tab(request: HttpRequest, run: Run, tab: str, **context: Any) -> HttpResponse:
    pending = run.ledger.rig.commands.pending().without_payloads().filter(run=run.name).order_by("-pk")
    waiting = pending.exclude(kind="assign_campaign").first()
    context |= {"run": run, "tab": tab, "at_work": _at_work(run), "waiting": waiting}
    return render(request, f"briefings/run/{tab}.html", context)
