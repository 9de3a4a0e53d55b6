"""The parts of a run's page that rest on commands: its Briefing tab, and Pause, Resume and Close."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST, require_safe

from briefings.commands import issue_command
from briefings.entries import handed_items
from briefings.models import Command
from briefings.pages.commands import tell_sent
from briefings.pages.start import as_shown
from grants.pages.once import once
from kb.models import Item, Run
from kb.pages.access import OWNER, actor_of, run_or_404
from kb.pages.forms import Form, back, choices, telling_refusals
from kb.pages.runs import run_tab
from kb.protocol.errors import Conflict

_DONE = {"pause": "paused", "resume": "resumed", "close": "closed"}


class SteerForm(Form):
    do = forms.ChoiceField(label="The button", choices=choices(_DONE))
    reason = forms.CharField(max_length=2000, required=False)


@require_safe
def briefing_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = run_or_404(pk, OWNER)
    command = Command.objects.filter(uid=run.assignment).first()
    payload = command.payload if command else {}
    marked = handed_items(payload, Item.objects.marked())
    shown = {"command": command, "handed": as_shown(payload), "marked": marked}
    return run_tab(request, run, "briefing", template="briefings/run_briefing.html", **shown)


@require_POST
@once
def steer(request: HttpRequest, pk: int) -> HttpResponse:
    run = run_or_404(pk, OWNER)
    with telling_refusals(request):
        given = SteerForm(request.POST).require()
        verb, rig = given["do"], run.ledger.rig.name
        if not at_work(run):
            raise Conflict(f"No rig is at work on {run}.")
        reason = {} if verb == "resume" else {"reason": given["reason"] or f"the owner {_DONE[verb]} it"}
        sent = issue_command(
            rig=rig, kind=f"{verb}_run", payload={"run": run.name, **reason}, actor=actor_of(request)
        )
        tell_sent(request, f"{run} will be {_DONE[verb]}", sent)
    return back(request, "run", pk)


def at_work(run: Run) -> bool:
    # After a full reset, a command would reach whichever new run has this name.
    return not (run.ledger.own or run.ledger.closed_at or run.ledger.rig.removed_at or run.status == "closed")
