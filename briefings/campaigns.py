"""Saving a campaign."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from briefings.models import McpServer
from grants import audit
from kb.models import Campaign, CampaignVersion
from kb.protocol.errors import Conflict, Refusal
from kb.protocol.names import require_name

MAX_GOAL = 4000


@transaction.atomic
def save_campaign(
    *,
    name: str,
    mode: str,
    actor: str,
    goal: str = "",
    mcp_servers: Sequence[dict[str, Any]] = (),
    after: int | None = None,
) -> CampaignVersion:
    """Save the campaign's next version. Each of `mcp_servers` is `{name, agents}`.

    `after` is the newest version that the caller has seen, or 0. It keeps a later one from being replaced.
    """
    require_name(name, field="campaign")
    added = set(McpServer.objects.values_list("name", flat=True))
    for server in mcp_servers:
        if server["name"] not in added:
            raise Refusal(f"mcp_servers: no MCP server {server['name']}: add it in Settings first")
    campaign, _ = Campaign.objects.select_for_update(no_key=True).get_or_create(name=name)
    newest = campaign.newest_version()
    if newest and after not in (None, newest.version):
        raise Conflict(f"version {newest.version} was saved meanwhile: save again to replace it")
    campaign.mode = mode
    campaign.save(update_fields=["mode"])
    saved = campaign.versions.create(
        version=newest.version + 1 if newest else 1,
        mode=mode,
        goal=goal,
        mcp_servers=list(mcp_servers),
        saved_by=actor,
    )
    audit.record(actor=actor, action="campaign_saved", campaign=name, version=saved.version)
    return saved


@transaction.atomic
def add_campaign(*, name: str, **version: Any) -> CampaignVersion:
    """As `save_campaign`, for a name that no campaign has."""
    if not Campaign.objects.get_or_create(name=require_name(name, field="name"))[1]:
        raise Conflict(f"name: there is a campaign named {name} already: choose another name")
    return save_campaign(name=name, **version)


def unarchive_for_new_run(*, campaign: str, actor: str) -> None:
    """Lists and the Overview would otherwise hide the run from whoever has just added it."""
    if Campaign.objects.filter(name=campaign, archived_at__isnull=False).update(archived_at=None):
        audit.record(actor=actor, action="campaign_unarchived", campaign=campaign, why="it has a new run")
