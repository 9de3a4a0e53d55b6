"""How rigs hear of corrections."""

from collections import defaultdict
from functools import cache

from briefings.entries import entries_of
from briefings.models import Command
from grants.reading import readable_folders
from kb.models import Item, Rig, Run
from kb.protocol.answers import Correction, CorrectionsPage
from kb.protocol.items.wire import as_told
from kb.standing import TAG_KINDS, corrections_of, names_of
from sync.catchup import catch_up
from sync.corrections.handed import folders_of

PAGE = 500


def corrections_page(*, rig: Rig, after: int) -> CorrectionsPage:
    """The corrected items that a rig wrote, may hold a copy of, or was handed, whatever its runs' status."""
    catch_up()
    if not rig.fetches_corrections:
        Rig.objects.filter(pk=rig.pk).update(fetches_corrections=True)
    folders = _folders_by_run(rig)
    readable = {folder for names in folders.values() for folder in names}
    rows = list(Item.objects.with_origin().filter(corrected__gt=after).order_by("corrected")[: PAGE + 1])
    page = rows[:PAGE]

    handed = _handed(rig) if page else {}
    folders_in, run_names = cache(folders_of), cache(names_of)
    has_only_tags = cache(lambda run: not corrections_of(run).exclude(kind__in=TAG_KINDS).exists())
    corrections = []
    for row in page:
        if row.run.ledger.rig != rig and has_only_tags(row.run):
            continue  # the feed brings those, at far less cost to the rig
        own, held = row.run.ledger.rig == rig, folders_in(row.run)
        # Under a former name an item is not shown, which makes a rig drop the copy of that name.
        for name in run_names(row.run):
            ref = name if row.kind == "run" else row.ref
            origins = handed.get((name, row.kind, ref), [])
            briefed = sorted({run for run, folder in origins if folder is None or folder in held})
            if own or briefed or not readable.isdisjoint(held):
                shown = name == row.run.name and (own or row.campaign.name in readable)
                corrections.append(_correction(row, briefed, run=name, ref=ref, shown=shown))
    last = page[-1].corrected if page else None
    return {"folders": folders, "corrections": corrections, "next": last or after, "more": len(rows) > PAGE}


def _handed(rig: Rig) -> dict[tuple[str, str, str], list[tuple[str, str | None]]]:
    """For each item's run, kind and ref: the runs that were handed it, and the folder each named."""
    handed = defaultdict(list)
    for command in rig.commands.filter(kind="assign_campaign").iterator(20):
        for _, folder, run, (kind, ref) in entries_of(command.payload):
            handed[run, kind, ref].append((command.run, folder))
    return handed


def _folders_by_run(rig: Rig) -> dict[str, list[str]]:
    runs = dict(Run.objects.filter(ledger__rig=rig, ledger__closed_at=None).values_list("name", "status"))
    standing = Command.objects.assignments().filter(rig=rig, run__in=list(runs)).reverse()
    campaigns = dict(standing.values_list("run", "campaign__name"))  # of each run's newest assignment
    reads = cache(readable_folders)
    return {run: [] if runs[run] == "closed" else reads(campaign) for run, campaign in campaigns.items()}


def _correction(row: Item, briefed: list[str], *, run: str, ref: str, shown: bool) -> Correction:
    assert row.corrected is not None
    return {
        "seq": row.corrected,
        # A rig is not told where a run was moved to, unless it may read that folder.
        "campaign": row.run.named_campaign if row.run.ledger.own and not shown else row.campaign.name,
        "rig": row.run.ledger.rig.name,
        "ledger": row.run.ledger.name,
        "run": run,
        "kind": row.kind,
        "ref": ref,
        "retracted": row.retracted,
        "doubted": row.doubted or [],
        "erased": row.erased or [],
        "briefed": briefed,
        "item": as_told(row.as_json()) if shown else None,
    }
