"""Applies the owner's revokes and corrections to every run, whatever its status. Twice does no harm."""

from collections.abc import Sequence

from kb.protocol.answers import Correction
from kb.protocol.erasing import particular
from thermite.rig.feed import Corrections, ErasureReport
from thermite.rig.harness import marks, redacting
from thermite.rig.harness.harness import Harness
from thermite.rig.harness.runs import all_runs


def apply_corrections(harness: Harness, part: Corrections) -> None:
    with harness.upkeep:
        changed = _correct_the_ledger(harness, part.corrections)
        for run in [run.name for run in all_runs(harness.ledger)]:
            folder = harness.folder(run)
            if run in part.folders:
                folder.knowledge.keep_only(part.folders[run])
            folder.knowledge.correct(part.corrections)
            if run in changed:
                folder.knowledge.forget_own()
            folder.refresh(anew=run in changed)
        # A redaction also changes the items that quoted its text, and those come with no fingerprints.
        if any(one["erased"] or not one["retracted"] for one in part.corrections):
            harness.copy.scrub_later()
        harness.copy.scrub()


def _correct_the_ledger(harness: Harness, corrections: Sequence[Correction]) -> set[str]:
    """Returns the runs whose own items changed."""
    ledger, settings, changed = harness.ledger, harness.settings, set()
    here = (harness.rig, ledger.id)
    with ledger.transaction():
        for correction in corrections:
            own = (correction["rig"], correction["ledger"]) == here
            marks.note(ledger, correction, own=own)
            if own:
                changed.add(correction["run"])
            if correction["erased"]:
                changed |= redacting.erase(
                    ledger, correction, own=own, research=settings.scratch / "research"
                )
    if redacted := [correction for correction in corrections if correction["erased"]]:
        ledger.compact()
        harness.copy.erase_from_guides([each for one in redacted for each in particular(one["erased"])])
        exported = [each for one in redacted for each in redacting.in_exports(ledger, one)]
        redacting.erase_from_waiting_exports(settings, exported)
        redacting.erase_from_retired(settings, redacted, rig=harness.rig)
    return changed


def record_erasure(harness: Harness, erasure: ErasureReport) -> None:
    """Tell control that a redacted text is gone, and which commits of the exports still hold it."""
    harness.ledger.append(
        "redaction_applied", erasure.model_dump(), run="", subject=harness.rig, actor="harness"
    )
