"""Moving an imported run to another folder, and archiving a campaign."""

from django.db import transaction
from django.db.models import F, Max
from django.utils import timezone

from briefings.campaigns import unarchive_for_new_run
from grants import audit
from kb import item_store
from kb.models import Campaign, Run
from kb.protocol.errors import Conflict
from kb.protocol.names import require_name
from sync.corrections.guides import bring_ideas
from sync.corrections.recording import correcting, read_again, reason, record
from sync.imports.runs import copy_in


def move_run(run: Run, *, to: str, actor: str, why: str = "") -> str:
    """A name that control does not know makes a new campaign, as an import does."""
    require_name(to, field="to")
    why = reason(why) if why.strip() else ""
    if not run.ledger.own:
        raise Conflict(f"run {run} is filed by its assignment: only an imported run can be moved")
    said = f"Run {run} is now in {to}’s folder. Whoever may not read that folder loses it."
    with correcting() as counter:
        run.refresh_from_db()
        old, (new, _) = run.campaign, Campaign.objects.get_or_create(name=to)
        assert old is not None
        if new == old:
            return said
        if new.runs.filter(ledger__own=True, name=run.name).exists():
            raise Conflict(f"to: campaign {to} has an imported run {run} already: rename one of them first")
        if copy := copy_in(to, run):
            raise Conflict(
                f"to: run {copy} of campaign {to} has the same rows, so they would double: retract it first"
            )
        record("run_moved", run, why=why, actor=actor, campaign=to)
        bring_ideas(run, old=old, new=new)
        unarchive_for_new_run(campaign=to, actor=actor)
        run.campaign = new
        run.save(update_fields=["campaign"])
        item_store.mark_corrected(read_again(counter, run, every_item=True))
        Campaign.objects.filter(pk=new.pk).update(run_count=F("run_count") + 1, mode=new.mode or run.mode)
        left = old.items.aggregate(seq=Max("seq", default=0), updated_at=Max("updated_at"))
        Campaign.objects.filter(pk=old.pk).update(
            run_count=F("run_count") - 1, departures=F("departures") + 1, **left
        )
    return said


@transaction.atomic
def archive(*, campaign: str, archived: bool = True, actor: str, why: str = "") -> str:
    """Hide a campaign from lists and pickers, or show it again. Its folder stays readable."""
    known = Campaign.objects.filter(pk=Campaign.objects.require(campaign).pk, archived_at__isnull=archived)
    why = reason(why) if why.strip() else ""
    if known.update(archived_at=timezone.now() if archived else None):
        action = "campaign_archived" if archived else "campaign_unarchived"
        audit.record(actor=actor, action=action, campaign=campaign, why=why)
    if archived:
        return f"{campaign} is archived: it is hidden from lists, and its folder stays readable."
    return f"{campaign} is listed again."
