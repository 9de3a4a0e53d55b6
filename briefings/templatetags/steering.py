"""What commands add to a run's page, which lives in `kb` and cannot import this app."""

from typing import Any

from django import template

from briefings.pages.steering import at_work
from kb.models import Run

register = template.Library()


@register.simple_tag
def steering_of(run: Run) -> dict[str, Any]:
    """Whether the run takes commands, and the newest one that it was sent after its start."""
    if not at_work(run):
        return {}
    sent = run.ledger.rig.commands.without_payloads().filter(run=run.name).order_by("-pk").first()
    return {"at_work": True, "command": sent if sent and sent.kind != "assign_campaign" else None}
