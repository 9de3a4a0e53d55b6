"""How rigs hear of corrections."""

from functools import cache

from briefings.models import Command
from grants.reading import readable_folders
from kb.models import Item, Rig, Run
from kb.protocol.answers import Correction, CorrectionsPage
from kb.protocol.items.wire import as_told
from sync.catchup import catch_up
from sync.corrections.handed import entries_of, folders_of

PAGE = 500


def corrections_page(*, rig: Rig, after: int) -> CorrectionsPage:
    """The corrected items that a rig wrote, may hold a copy of, or was handed, whatever its runs' status."""
    catch_up()
    folders = _folders_by_run(rig)
    readable = {folder for names in folders.values() for folder in names}
    rows = list(Item.objects.with_origin().filter(corrected__gt=after).order_by("corrected")[: PAGE + 1])
    page = rows[:PAGE]

    @cache
    def handed() -> set[tuple[str, str, str]]:
        payloads = rig.commands.filter(kind="assign_campaign").values_list(
            "signed__envelope__payload", flat=True
        )
        return {(run, *name) for payload in payloads.iterator(20) for _, _, run, name in entries_of(payload)}

    @cache
    def reads(run: Run) -> bool:
        return not readable.isdisjoint(folders_of(run))

    corrections = [
        _correction(row, shown=row.run.ledger.rig == rig or row.campaign.name in readable)
        for row in page
        if row.run.ledger.rig == rig or reads(row.run) or (row.run.name, row.kind, row.ref) in handed()
    ]
    last = page[-1].corrected if page else None
    return {"folders": folders, "corrections": corrections, "next": last or after, "more": len(rows) > PAGE}


def _folders_by_run(rig: Rig) -> dict[str, list[str]]:
    runs = dict(Run.objects.filter(ledger__rig=rig, ledger__closed_at=None).values_list("name", "status"))
    standing = Command.objects.assignments().filter(rig=rig, run__in=list(runs)).reverse()
    campaigns = dict(standing.values_list("run", "campaign__name"))  # of each run's newest assignment
    reads = cache(readable_folders)
    return {run: [] if runs[run] == "closed" else reads(campaign) for run, campaign in campaigns.items()}


def _correction(row: Item, *, shown: bool) -> Correction:
    assert row.corrected is not None
    return {
        "seq": row.corrected,
        # A rig is not told where a run was moved to, unless it may read that folder.
        "campaign": row.run.named_campaign if row.run.ledger.own and not shown else row.campaign.name,
        "rig": row.run.ledger.rig.name,
        "ledger": row.run.ledger.name,
        "run": row.run.name,
        "kind": row.kind,
        "ref": row.ref,
        "retracted": row.retracted,
        "doubted": row.doubted or [],
        "erased": row.erased or [],
        "item": as_told(row.as_json()) if shown else None,
    }
