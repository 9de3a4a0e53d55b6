"""The past research that a run may read, a page at a time."""

import heapq
import time
from collections.abc import Iterator
from itertools import islice

from django.db import transaction

from grants.models import Grant
from kb import try_store
from kb.models import Campaign, Event, Item, Rig, Run
from kb.protocol.answers import FeedPage
from kb.protocol.errors import Conflict, NotFound
from kb.protocol.items.wire import WireItem, as_told
from kb.protocol.names import TRY_KINDS, is_name
from sync.catchup import catch_up
from sync.filing import assignment_of
from sync.models import FeedCursor

PAGE = 500
CURSORS_KEPT = 50  # for each run; a follower needs only its last one
UPGRADE = (
    "this rig has never fetched corrections, so it would show retracted results as true: "
    "upgrade it from release 0.1.0"
)


def feed_page(*, rig: Rig, run: str, after: int, client: str = "") -> FeedPage:
    catch_up()
    reader, campaign = _assigned_run(rig, run)
    if _is_of_the_first_release(rig, client):
        if after:  # a page with no folders makes it drop what it holds, and ask from the start
            return {"campaign": campaign.name, "folders": [], "items": [], "next": 0, "more": False}
        raise Conflict(UPGRADE, code="upgrade")
    if reader.status == "closed":
        return {"campaign": campaign.name, "folders": [], "items": [], "next": after, "more": False}
    folders = _readable(campaign)
    cursor = FeedCursor.objects.filter(run=reader, number=after).first() if after else None
    before: dict[str, int] = cursor.positions if cursor else {}

    # The feed cannot take single items away. A rig drops a folder that is left out, and then reads it anew.
    emptied = {
        right: folders.pop(right)
        for right, folder in list(folders.items())
        if right not in before and _was_sent_before_a_move(folder, reader)
    }
    behind = {
        folder: place for right, folder in folders.items() if folder.seq > (place := before.get(right, 0))
    }
    seqs = _next_in_the_store(behind, reader) or _next_by_folder(behind, reader)
    page, more = seqs[:PAGE], len(seqs) > PAGE
    positions = {
        right: max(before.get(right, 0), min(folder.seq, page[-1]) if more else folder.seq)
        for right, folder in folders.items()
    } | dict.fromkeys(emptied, 0)
    # A cursor also holds the checksum of each guide that was sent.
    guides = {f"(guide) {right}": folder for right, folder in folders.items()}
    positions |= {name: folder.guide_checksum for name, folder in guides.items() if folder.guide_checksum}
    answer: FeedPage = {
        "campaign": campaign.name,
        "folders": [folder.name for folder in folders.values()],
        # An item that changed since the query above has a higher `seq` now, and comes on a later page.
        "items": _for_a_rig(Item.objects.filter(seq__in=page).order_by("seq").as_json()),
        "next": after if positions == before else _cursor_for(reader, positions, follows=after),
        "more": more or bool(emptied),
    }
    if aliases := {folder.name: folder.aliases for folder in folders.values() if folder.aliases}:
        answer["aliases"] = aliases
    if news := [folder for name, folder in guides.items() if folder.guide_checksum != before.get(name, 0)]:
        answer["guides"] = {folder.name: folder.guide for folder in news}
    return answer


def _is_of_the_first_release(rig: Rig, client: str) -> bool:
    """Rigs send no version. Every later release fetches corrections before it reads a feed.

    The HTTP library and the harness's own event tell our rig from one that a user wrote.
    """
    if rig.fetches_corrections or not client.startswith("python-httpx2/"):
        return False
    return Event.objects.filter(ledger__rig=rig, kind="command_applied").exists()


def _for_a_rig(items: list[WireItem]) -> list[WireItem]:
    """A try's wordings go with it, so that the rig need not read its description."""
    ids = [item["id"] for item in items if item["kind"] in TRY_KINDS]
    wordings = try_store.wordings_of(ids) if ids else {}
    return [
        as_told({**item, "wordings": wordings[item["id"]]} if item["id"] in wordings else item)
        for item in items
    ]


def _next_in_the_store(behind: dict[Campaign, int], reader: Run) -> list[int] | None:
    """More than a page of changes, if the store's next few hold that many. This spares a query a folder."""
    if len(behind) < 2:
        return None
    spans = {folder.pk: range(place + 1, folder.seq + 1) for folder, place in behind.items()}
    changed = Item.objects.filter(seq__gt=min(behind.values())).order_by("seq")
    seqs = [
        seq
        for seq, folder, run in changed.values_list("seq", "campaign", "run")[: 2 * PAGE]
        if seq in spans.get(folder, ()) and run != reader.pk
    ]
    return seqs if len(seqs) > PAGE else None


def _next_by_folder(behind: dict[Campaign, int], reader: Run) -> list[int]:
    """Up to a page of changes and one more, however little of the store these folders are."""
    waiting = [
        _changes(folder, reader, after=place, first=PAGE // len(behind) + 1)
        for folder, place in behind.items()
    ]
    return list(islice(heapq.merge(*waiting), PAGE + 1))


def _changes(folder: Campaign, reader: Run, *, after: int, first: int) -> Iterator[int]:
    """The folder's changes up to the `seq` it had a moment ago: all below that is committed.

    Only `first` are fetched at first, since the other folders may fill the page.
    """
    # No folder has the id 0. Given one id alone, Postgres walks every folder's items in order of `seq`.
    changed = Item.objects.filter(campaign__in=[0, folder.pk], seq__lte=folder.seq).exclude(run=reader)
    seqs = changed.order_by("campaign_id", "seq").values_list("seq", flat=True)
    head = list(seqs.filter(seq__gt=after)[:first])
    yield from head
    if len(head) == first:
        yield from seqs.filter(seq__gt=head[-1])[:PAGE]


def _assigned_run(rig: Rig, name: str) -> tuple[Run, Campaign]:
    assignment = assignment_of(rig_id=rig.pk, run=name) if is_name(name) else None
    if assignment is None or assignment.campaign is None:
        raise NotFound(f"control did not assign run {name} to this rig", code="not_assigned")
    run = Run.objects.filter(ledger__rig=rig, ledger__closed_at=None, name=name).first()
    if run is None:
        raise NotFound(f"this rig has no run {name}")
    if run.named_campaign != assignment.campaign.name:
        raise Conflict(f"run {name} is not of the campaign control assigned")
    return run, assignment.campaign


def _readable(campaign: Campaign) -> dict[str, Campaign]:
    """The folders, own first, each under a name for the right to read it.

    A grant made again is a new right, read from the start: the follower may have dropped the folder.
    So is any right to a folder once a run has been moved out of it.
    """
    grants = Grant.objects.filter(campaign=campaign).select_related("reads")
    granted = {
        f"{grant.reads.name} {grant.granted_at.isoformat()}": grant.reads
        for grant in sorted(grants, key=lambda grant: grant.reads.name)
    }
    return {
        f"{right} #{folder.departures}" if folder.departures else right: folder
        for right, folder in {campaign.name: campaign, **granted}.items()
    }


def _was_sent_before_a_move(folder: Campaign, reader: Run) -> bool:
    """Whether the follower may hold items that have left the folder, even from a page that it forgot."""
    if not folder.departures:
        return False
    return any(
        right.split()[0] == folder.name and not right.endswith(f" #{folder.departures}")
        for positions in FeedCursor.objects.filter(run=reader).values_list("positions", flat=True)
        for right in positions
    )


@transaction.atomic
def _cursor_for(run: Run, positions: dict[str, int], *, follows: int) -> int:
    Run.objects.select_for_update(no_key=True).get(pk=run.pk)
    kept = list(FeedCursor.objects.filter(run=run).order_by("-number"))
    for cursor in kept:
        if (cursor.follows, cursor.positions) == (follows, positions):  # the same page, fetched again
            return cursor.number
    if len(kept) >= CURSORS_KEPT:
        # Never the one just used: a follower whose pages keep getting lost still stands on it.
        stale = [cursor.pk for cursor in kept[CURSORS_KEPT // 2 :] if cursor.number != follows]
        FeedCursor.objects.filter(pk__in=stale).delete()
    # From the clock, so that a store restored from a backup never reuses a number that a rig still holds.
    number = max(time.time_ns() // 1000, kept[0].number + 1 if kept else 0)
    return FeedCursor.objects.create(run=run, number=number, follows=follows, positions=positions).number
