"""Other knowledge bases: MCP servers that the owner adds and campaigns name for their agents."""

import re
from collections import defaultdict
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from briefings.campaigns import save_campaign
from briefings.keys import sealer
from briefings.models import McpServer
from grants import audit
from kb.models import Campaign, Rig, Run
from kb.protocol.errors import Conflict, NotFound, Refusal
from kb.protocol.names import AGENT_KINDS, is_name, require_name

MAX_SECRET = 4000

_HEADER_NAME = re.compile(r"[A-Za-z0-9_-]{1,100}")


@transaction.atomic
def add_server(*, name: str, url: str, actor: str, header: str = "", secret: str = "") -> McpServer:
    require_name(name, field="name")
    if name == "thermite":
        raise Conflict("name: thermite is the name of the harness's own server")
    _check_address(url)
    if header and not secret:
        raise Refusal("secret: give the header's value, or leave the header out")
    header = header or ("Authorization" if secret else "")
    if secret and not _HEADER_NAME.fullmatch(header):
        raise Refusal("header: must be a header's name, such as Authorization")
    if not (secret.isascii() and secret.isprintable() and len(secret) <= MAX_SECRET):
        raise Refusal(f"secret: must be one line of at most {MAX_SECRET:,} ASCII characters")
    sealed = sealer().encrypt(secret.encode()).decode() if secret else ""
    fields = {"url": url, "header": header, "sealed_secret": sealed}
    server, added = McpServer.objects.get_or_create(name=name, defaults=fields)
    if not added:
        raise Conflict(f"name: there is an MCP server named {name} already")
    # An earlier release left a removed server's name in campaigns, which must not now get this one.
    _take_out_of_campaigns(name, actor=actor)
    audit.record(actor=actor, action="mcp_server_added", name=name)
    return server


@transaction.atomic
def remove_server(*, name: str, actor: str) -> None:
    if not (is_name(name) and McpServer.objects.filter(name=name).delete()[0]):
        raise NotFound(f"no MCP server {name}")
    _take_out_of_campaigns(name, actor=actor)
    audit.record(actor=actor, action="mcp_server_removed", name=name)


def still_added(uses: list[Any]) -> list[Any]:
    """A campaign's `mcp_servers`, without any that has been removed."""
    added = list(McpServer.objects.values_list("name", flat=True))
    return [use for use in uses if use["name"] in added]


def _take_out_of_campaigns(name: str, *, actor: str) -> None:
    """Each campaign that names the server gets a next version without it."""
    for campaign in Campaign.objects.filter(versions__mcp_servers__0__isnull=False).distinct():
        saved = campaign.versions.latest("version")
        if any(use["name"] == name for use in saved.mcp_servers):
            kept = [use for use in still_added(saved.mcp_servers) if use["name"] != name]
            save_campaign(name=campaign.name, mode=saved.mode, goal=saved.goal, mcp_servers=kept, actor=actor)


def servers_for(rig: Rig) -> list[dict[str, Any]]:
    """The servers, with their secrets, that the campaigns of this rig's assigned and unclosed runs name."""
    named: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
    for campaign in _campaigns_at_work(rig):
        saved = campaign.newest_version()
        for use in saved.mcp_servers if saved else []:
            named[use["name"]][campaign.name] = use["agents"]
    return [
        {
            "name": server.name,
            "url": server.url,
            "headers": {server.header: sealer().decrypt(server.sealed_secret).decode()}
            if server.header
            else {},
            "agents": [
                kind for kind in AGENT_KINDS if any(kind in kinds for kinds in named[server.name].values())
            ],
            "campaigns": named[server.name],
        }
        for server in McpServer.objects.filter(name__in=list(named))
    ]


def _campaigns_at_work(rig: Rig) -> list[Campaign]:
    runs = Run.objects.filter(ledger__rig=rig, ledger__closed_at=None)
    at_work = Q(uid__in=runs.exclude(status="closed").values("assignment"))
    starting = Q(expires_at__gt=timezone.now()) & ~Q(run__in=runs.values("name"))
    assignments = rig.commands.assignments().filter(at_work | starting)
    return list(Campaign.objects.filter(pk__in=assignments.values("campaign")))


def _check_address(url: str) -> None:
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname or " " in url or not url.isprintable():
        raise Refusal("url: must be an http or https address")
    if parts.username or parts.password:
        raise Refusal("url: put the password in the secret header, where it is kept encrypted")
