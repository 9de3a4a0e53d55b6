"""What commands add to a run's page, which lives in `kb` and cannot import this app."""

from typing import Any

from django import template

from briefings.models import Status
from briefings.pages.steering import at_work
from kb.models import Run

register = template.Library()


@register.simple_tag
def steering_of(run: Run) -> dict[str, Any]:
    """Whether the run takes commands, and those to show: all that wait, and the newest if it failed."""
    if not at_work(run):
        return {}
    sent = run.ledger.rig.commands.without_payloads().with_followed().filter(run=run.name, cancelled=False)
    newest = sent.order_by("pk").last()
    shown = sent.pending() | sent.filter(pk=newest.pk if newest else 0).exclude(status=Status.DELIVERED)
    return {"at_work": True, "commands": shown.exclude(kind="assign_campaign").order_by("pk")}
