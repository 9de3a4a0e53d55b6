"""Saving a campaign."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from briefings.models import McpServer
from grants import audit
from kb.models import Campaign, CampaignVersion
from kb.protocol.errors import Refusal
from kb.protocol.names import require_name

MAX_GOAL = 4000


@transaction.atomic
def save_campaign(
    *, name: str, mode: str, actor: str, goal: str = "", mcp_servers: Sequence[dict[str, Any]] = ()
) -> CampaignVersion:
    """Save the campaign's next version. Each of `mcp_servers` is `{name, agents}`."""
    require_name(name, field="campaign")
    added = set(McpServer.objects.values_list("name", flat=True))
    for server in mcp_servers:
        if server["name"] not in added:
            raise Refusal(f"mcp_servers: no MCP server {server['name']}: add it in Settings first")
    campaign, _ = Campaign.objects.select_for_update(no_key=True).get_or_create(name=name)
    campaign.mode = mode
    campaign.save(update_fields=["mode"])
    newest = campaign.newest_version()
    saved = campaign.versions.create(
        version=newest.version + 1 if newest else 1,
        mode=mode,
        goal=goal,
        mcp_servers=list(mcp_servers),
        saved_by=actor,
    )
    audit.record(actor=actor, action="campaign_saved", campaign=name, version=saved.version)
    return saved
