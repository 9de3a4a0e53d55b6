"""What a loop said that it was running ends with its token."""

from typing import Any

from django.db.models import Q

from grants.models import Token
from kb.models import Event, Run
from sync import ledgers
from sync.imports.history import RECEIPT


def end_running(*, token: Token, actor: str, **_: Any) -> None:
    if token.campaign is None:
        return
    # A run that was moved is in one campaign's folder and in another's ledger.
    runs = Run.objects.filter(
        Q(campaign=token.campaign) | Q(ledger__name=token.campaign.name), ledger__own=True
    )
    for name, run in runs.values_list("ledger__name", "name"):
        events = Event.objects.in_own_ledger(name).filter(run=run).order_by("number")
        last = events.filter(kind="work_in_progress").last()
        if last and last.data["body"]["running"] and events.filter(kind=RECEIPT, data__body__token=token.pk):
            with ledgers.own_ledger(name) as ledger:
                ledgers.append_one(ledger, "work_in_progress", run, {"run": run, "running": []}, actor=actor)
