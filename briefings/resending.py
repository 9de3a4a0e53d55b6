"""Sending a command again that expired before its rig fetched it."""

from functools import cache
from typing import Any

from django.db import transaction
from django.db.models import Q

from briefings.commands import issue_command, require_command
from briefings.entries import entries_of
from briefings.mcp_servers import still_added
from briefings.models import Command
from grants.reading import readable_folders
from kb.models import CampaignVersion, Item, Rig, Run
from kb.models.items import ItemQuerySet
from kb.protocol.errors import Conflict
from kb.standing import names_of


@transaction.atomic
def send_again(*, uid: str, actor: str) -> Command:
    # The lock keeps two requests from both finding that nothing followed it.
    rig = Rig.objects.select_for_update(no_key=True).get(pk=require_command(uid).rig_id)
    command = require_command(uid)
    if not command.lapsed:
        raise Conflict("only an expired command can be sent again")
    if command.followed:  # type: ignore[attr-defined]
        raise Conflict(f"run {command.run} has been sent a later command")
    run = Run.objects.filter(ledger__rig=rig, ledger__closed_at=None, name=command.run).first()
    if command.kind == "assign_campaign":
        if run:
            raise Conflict(f"rig {rig} has a run named {run} already")
        _require_nothing_withdrawn(command.payload)
    elif run is None or run.status == "closed":
        raise Conflict(f"no rig is at work on {command.run}")
    return issue_command(rig=rig.name, kind=command.kind, payload=command.payload, actor=actor)


def _require_nothing_withdrawn(payload: dict[str, Any]) -> None:
    """What was removed, revoked or retracted since the first sending must not reach a new run."""
    campaign = payload["contract"]["campaign"]
    saved = CampaignVersion.objects.filter(
        campaign__name=campaign, version=payload["contract"]["version"]
    ).first()
    if saved and still_added(saved.mcp_servers) != saved.mcp_servers:
        raise Conflict("it names an MCP server that has been removed: start a new run")
    named = {(run, *name) for _, _, run, name in entries_of(payload)}
    of_those_runs = Q(run__name__in={run for run, _, _ in named}) | Q(run__corrected=True)
    items = Item.objects.with_origin().filter(of_those_runs, ref__in={ref for _, _, ref in named})
    run_names = cache(names_of)

    def names(among: ItemQuerySet) -> set[tuple[str, str, str]]:
        return {(run, one.kind, one.ref) for one in among.defer("body") for run in run_names(one.run)}

    if named & names(items) - names(items.in_use().in_folders(readable_folders(campaign))):
        raise Conflict("it holds past research that was retracted or revoked: start a new run")
