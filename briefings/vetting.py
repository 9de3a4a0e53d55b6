"""An assignment sent over MCP may point at past research, but the words are control's own."""

from typing import Any

from briefings.entries import briefing_entry, origin_sentence, queue_entry
from grants.reading import readable_folders
from kb.models import Item
from kb.protocol.commands import AssignCampaign, checked_payload
from kb.protocol.text import storable
from kb.tried import past


def in_own_words(payload: dict[str, Any]) -> dict[str, Any]:
    """An assign_campaign payload with its briefing and queue taken from the folders its campaign may read.

    An entry that names no item, more than one, a retracted one or one of another folder is left out.
    """
    sent = checked_payload("assign_campaign", storable(_with_placeholders(payload)))
    assert isinstance(sent, AssignCampaign)
    folders = readable_folders(sent.contract.campaign)

    briefing = []
    tries = past(folders)
    for entry in sent.briefing:
        named = entry.origin
        if item := _sole_item(
            folders, run=named.run, kind=named.kind, ref=named.ref, campaign=named.campaign
        ):
            briefing.append(briefing_entry(item, tries))
    queue = []
    for queued in sent.queue:
        origin = queued.origin
        if origin and (item := _sole_item(folders, run=origin.run, kind="experiment", ref=origin.id)):
            queue.append(
                queue_entry(item, ending=origin_sentence(item) if item.result else "", state=queued.state)
            )

    vetted = {**payload, "briefing": briefing, "queue": queue}
    return {name: value for name, value in vetted.items() if value or name not in ("briefing", "queue")}


def _with_placeholders(payload: dict[str, Any]) -> dict[str, Any]:
    """A sender need not write the words that control replaces."""
    filled = dict(payload)
    for part, field in (("briefing", "text"), ("queue", "title")):
        if isinstance(entries := payload.get(part), list):
            filled[part] = [{field: "-", **entry} if isinstance(entry, dict) else entry for entry in entries]
    return filled


def _sole_item(
    folders: list[str], *, run: str, kind: str, ref: str, campaign: str | None = None
) -> Item | None:
    searched = [name for name in folders if campaign in (None, name)]
    found = (
        Item.objects.in_use()
        .with_origin()
        .filter(run__campaign__name__in=searched, run__name=run, kind=kind, ref=ref)
    )
    items = list(found[:2])
    return items[0] if len(items) == 1 else None
