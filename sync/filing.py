"""Which folder a run goes in."""

from django.db.models import F

from briefings.commands import close_if_cancelled
from briefings.models import Command
from kb.models import Campaign, Ledger, Run
from kb.protocol.events import Event
from kb.protocol.names import MODES


def assignment_of(*, rig_id: int, run: str) -> Command | None:
    """Control's newest standing assignment of that run to that rig."""
    standing = Command.objects.assignments().without_payloads().select_related("campaign")
    return standing.filter(rig=rig_id, run=run).first()


def file_run(*, ledger: Ledger, created: Event) -> Run:
    """File the run that `created` starts. What a rig says counts only for a campaign never assigned."""
    assert created.run is not None
    named, _ = Campaign.objects.get_or_create(name=created.body.campaign)
    assignment = None if ledger.own else assignment_of(rig_id=ledger.rig_id, run=created.run)
    if assignment:
        folder = assignment.campaign
    else:
        folder = named if ledger.own or not named.assignments.exists() else None
    if folder:
        _count_run(
            folder,
            mode=assignment.payload["contract"]["mode"] if assignment else created.body.mode,
            assigned=bool(assignment),
        )
    if not (assignment or ledger.own):
        close_if_cancelled(rig=ledger.rig, run=created.run)
    return ledger.runs.create(
        name=created.run,
        campaign=folder,
        named_campaign=named.name,
        assignment=assignment.uid if assignment else "",
        mode=created.body.mode,
        since=created.id,
        started_at=created.at,
    )


def _count_run(folder: Campaign, *, mode: str, assigned: bool) -> None:
    """Until the owner saves a version, a folder has the mode of its first run or its newest assigned one."""
    row = Campaign.objects.filter(pk=folder.pk)
    if mode in MODES and (assigned or not folder.run_count or folder.mode is None):
        row.filter(versions=None).update(mode=mode)
    row.update(run_count=F("run_count") + 1)
