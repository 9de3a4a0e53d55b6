"""Start a run: from a campaign and what the owner picked to a signed assignment."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Q

from briefings.commands import issue_command
from briefings.entries import briefing_entry, origin_sentence, queue_entry
from briefings.mcp_servers import still_added
from briefings.models import Command, Status
from grants import audit
from grants.reading import readable_folders
from kb.engine.overview.answers import Suggestion
from kb.engine.overview.suggesting import Advisor
from kb.engine.tried import Asker
from kb.models import Campaign, Item, Rig, Run
from kb.protocol.commands import MAX_BRIEFING_ITEMS, MAX_QUEUE
from kb.protocol.errors import Conflict, Refusal
from kb.protocol.names import KINDS, TRY_KINDS, require_name
from kb.tried import past

STARTING_KINDS = ("experiment", "finding", "claim", "note", "report")
SUGGESTED = 10

NOT_READABLE = "An item from past research is not one this campaign may read and start from: search again."
LEFT_OUT = "A try (agents off) takes no experiments and no background: what you ticked was left out."
_TOO_MANY = f"past: a run starts from at most {MAX_QUEUE} experiments and {MAX_BRIEFING_ITEMS} other items"


@dataclass(frozen=True)
class Picks:
    """What a new run takes from past research."""

    queue_from: Run | None = None  # its untried experiments are copied
    past: Sequence[int] = ()  # ticked items: experiments join the queue, the rest the briefing
    background: Sequence[int] = ()  # items of any kind for the briefing only, such as dead ends
    next: Sequence[int] = ()  # suggestions of what to try next, each by the id of its first try

    def __bool__(self) -> bool:
        return bool(self.queue_from or self.past or self.background or self.next)


@dataclass(frozen=True)
class Started:
    command: Command
    notice: str | None


def worth_trying(campaign: str) -> dict[int, Suggestion]:
    """What `next` suggests to a run that starts from the baseline, by the id of each one's first try."""
    advisor = Advisor(Asker(past(readable_folders(campaign)), campaign))
    return {one["tries"][0]: one for one in advisor.suggestions(SUGGESTED)}


def queue_and_briefing(*, campaign: str, picks: Picks) -> dict[str, list[dict[str, Any]]]:
    """The `queue` and `briefing` that these picks give, each only when it holds something."""
    folders = readable_folders(campaign)
    offered = worth_trying(campaign) if picks.next else {}
    if not set(picks.next) <= set(offered):
        raise Refusal("next: a ticked suggestion is no longer made: look at the list again")
    suggested = _looked_up([pk for pk in offered if pk in picks.next], folders, TRY_KINDS)
    copied = _untried(picks.queue_from, folders) if picks.queue_from else []
    ticked = _looked_up(picks.past, folders, STARTING_KINDS)
    background = _looked_up(picks.background, folders, KINDS)
    queue: dict[Item, dict[str, Any]] = {}  # each once, in the place that it got first
    for item in suggested:
        queue[item] = queue_entry(item, ending="Suggested: {title}. {why}".format(**offered[item.pk]))
    for item in copied:
        queue.setdefault(item, queue_entry(item, state=item.facts.get("state", "queued")))
    for item in (item for item in ticked if item.kind == "experiment"):
        queue.setdefault(item, queue_entry(item, ending=origin_sentence(item)))
    briefed = dict.fromkeys([*(item for item in ticked if item.kind != "experiment"), *background])
    if len(queue) > MAX_QUEUE or len(briefed) > MAX_BRIEFING_ITEMS:
        raise Refusal(_TOO_MANY)
    tries = past(folders)
    parts = {"queue": list(queue.values()), "briefing": [briefing_entry(item, tries) for item in briefed]}
    return {name: entries for name, entries in parts.items() if entries}


def start_run(
    *,
    campaign: str,
    rig: str,
    actor: str,
    agents: bool = True,
    picks: Picks = Picks(),
    run: str = "",
    direction: str = "",
) -> Started:
    Campaign.objects.require(campaign)
    # Before the transaction: a briefing weighs each try, and rigs must not wait to write meanwhile.
    handed = queue_and_briefing(campaign=campaign, picks=picks) if agents and picks else {}
    with transaction.atomic():
        # The lock keeps two starts at once from taking the same name.
        known = Campaign.objects.select_for_update(no_key=True).require(campaign)
        payload = {**_template(known), "run": _free_name(known, Rig.objects.enrolled().require(rig), run)}
        if direction:
            payload["direction"] = direction
        payload |= {"agents": agents, **handed}
        command = issue_command(rig=rig, kind="assign_campaign", payload=payload, actor=actor)
    notices = [f"{campaign} was archived, and is listed again."] if known.archived_at else []
    notices += [LEFT_OUT] if picks and not agents else []
    return Started(command, " ".join(notices) or None)


def can_start(campaign: Campaign) -> bool:
    return campaign.mode is not None or campaign.assignments.exists()


def _template(campaign: Campaign) -> dict[str, Any]:
    if saved := campaign.newest_version():
        saved.mcp_servers = still_added(saved.mcp_servers)
        return {"contract": saved.contract(), **({"direction": saved.goal} if saved.goal else {})}
    # What an agent merely asked for must not shape the owner's next run.
    only_asked = Q(issued_by=audit.AGENT_MCP) & ~Q(status=Status.DELIVERED)
    if assigned := campaign.assignments.exclude(only_asked).order_by("issued_at", "pk").last():
        return {
            name: assigned.payload[name]
            for name in ("contract", "seed", "direction")
            if name in assigned.payload
        }
    if campaign.mode:  # known only from its runs, as an imported log's campaign is
        return {"contract": {"campaign": campaign.name, "version": 1, "mode": campaign.mode}}
    raise Conflict(f"campaign {campaign} has no saved version to start from: save it first")


def _free_name(campaign: Campaign, rig: Rig, wanted: str) -> str:
    if wanted:
        require_name(wanted, field="run")
        taken = Run.objects.filter(ledger__rig=rig, ledger__closed_at=None, name=wanted)
        if taken.exists() or rig.commands.pending().filter(kind="assign_campaign", run=wanted).exists():
            raise Conflict(f"run: rig {rig} has a run named {wanted} already")
        return wanted
    stem = f"{campaign.name[:56]}-"
    used = {
        *Run.objects.filter(name__startswith=stem).values_list("name", flat=True),
        *Command.objects.filter(run__startswith=stem).values_list("run", flat=True),
    }
    return next(name for number in itertools.count(1) if (name := f"{stem}{number}") not in used)


def _untried(run: Run, folders: list[str]) -> list[Item]:
    if run.campaign is None or run.campaign.name not in folders:
        raise Refusal(f"queue_from: run {run} is not in a folder that this campaign may read")
    # One more than fits, so that too many are refused and not silently cut.
    untried = run.items.in_use().with_origin().filter(kind="experiment", result=None).order_by("at", "pk")
    return list(untried[: MAX_QUEUE + 1])


def _looked_up(ids: Sequence[int], folders: list[str], kinds: Collection[str]) -> list[Item]:
    wanted = list(dict.fromkeys(ids))
    if len(wanted) > MAX_QUEUE + MAX_BRIEFING_ITEMS:
        raise Refusal(_TOO_MANY)
    readable = Item.objects.in_use().with_origin().filter(campaign__name__in=folders, kind__in=kinds)
    found = readable.in_bulk([pk for pk in wanted if 0 < pk < 2**63])
    if len(found) < len(wanted):
        raise Refusal(NOT_READABLE)
    return [found[pk] for pk in wanted]
