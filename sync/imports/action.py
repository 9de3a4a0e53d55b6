"""Imports one log into a campaign."""

from contextlib import suppress
from typing import Any

from briefings.campaigns import unarchive_for_new_run
from grants import audit
from kb.models import Campaign
from sync import catchup
from sync.imports import rereading, runs
from sync.imports.contents import Results
from sync.imports.history import History
from sync.imports.log import Warnings
from sync.imports.placing import Placement, place
from sync.imports.previews import preview, shown
from sync.imports.request import ImportRequest, ImportResult
from sync.imports.tails import Stale, Tail, resume_after
from sync.imports.writing import Appended, OvertakenError, RunWriter

# Rows written in one transaction, so that a long log never keeps a rig's report waiting.
BATCH = 500


def import_log(request: ImportRequest) -> ImportResult:
    """Adds the rows of a log that its run lacks."""
    if request.resume:
        return _import_tail(request, Tail(request, request.resume))
    written = Appended()
    while True:
        catchup.catch_up()
        placement = place(request)
        with suppress(OvertakenError):  # then the log is placed again, and what is still lacking is added
            return _import(request, placement, written)


def _import(request: ImportRequest, placement: Placement, written: Appended) -> ImportResult:
    log, warnings, history = placement.reading.log, placement.reading.warnings, placement.history
    entries = log.unrecorded(
        history, replacing=request.replace, updating=request.follow or placement.is_revised
    )
    entries = [entry for entry in entries if entry[0] not in placement.shared and not placement.is_copy]
    numbers = log.number(history, replacing=request.replace)
    dropped = sorted({*history.rows, *history.ideas} - set(numbers)) if request.replace else []
    rereading.remark(request, placement, entries)
    _mind_the_archive(request, history, warnings)
    if request.dry_run or placement.is_copy:
        again = sum(number in history.rows or number in history.ideas for _, number in entries)
        counts = {"added": len(entries), "updated": again, "retracted": len(dropped)}
        return _answer(
            history,
            log.summary(),
            warnings,
            **counts,
            **(preview(log, numbers, warnings) if request.dry_run else {}),
        )

    due = entries[: request.limit and max(request.limit - written.added, 0)]
    remaining = len(entries) - len(due)
    writer = RunWriter(request, log, history, written, request.content)
    out_of_order = numbers != list(range(1, len(numbers) + 1))
    about_run = {
        "origin": request.origin,
        "token": request.token,
        "choices": None if placement.reading.as_before else placement.reading.choices.made(),
        "renumbered": out_of_order or (history.renumbered and not request.replace),
    }
    if isinstance(log, Results):
        rereading.untag_other_rows(log, history, due)
    writer.begin(about_run, placement.shared)
    writer.add(due, batch=BATCH)
    if not remaining:
        writer.finish(dropped=dropped)
    catchup.catch_up()
    retracted = rereading.correct(request, history, revived=written.revived)
    more: dict[str, Any] = {"remaining": remaining, "retracted": retracted}
    if request.follow and not remaining and isinstance(log, Results):
        more["resume"] = resume_after(request, log, history, log.summary(), None)
    return _conclude(writer, log.summary(), warnings, **more)


def _mind_the_archive(request: ImportRequest, history: History, warnings: Warnings) -> None:
    """The owner's new run brings an archived campaign back. A loop that is still at work there does not."""
    if not Campaign.objects.filter(name=history.folder, archived_at__isnull=False).exists():
        return
    if request.token or not history.is_empty:
        warnings.add(f"campaign {history.folder} is archived, so lists hide this run until it is unarchived")
    elif request.dry_run:
        warnings.add(f"campaign {history.folder} is archived: this import would list it again")
    else:
        unarchive_for_new_run(campaign=history.folder, actor=request.actor)
        warnings.add(f"campaign {history.folder} was archived, and is listed again")


def _import_tail(request: ImportRequest, tail: Tail) -> ImportResult:
    if not runs.is_as_it_was(tail.history):
        raise Stale
    writer = RunWriter(request, tail.log, tail.history, Appended(), tail.content)
    new = {number for _, number in tail.entries}
    writer.facts = {number: facts for number, facts in writer.facts.items() if number in new}
    try:
        writer.add(tail.entries, batch=BATCH)
        writer.finish(dropped=[])
    except OvertakenError:
        raise Stale from None
    catchup.catch_up()
    resume = resume_after(request, tail.log, tail.history, tail.summary(), tail)
    return _conclude(writer, tail.summary(), tail.warnings, resume=resume)


def _conclude(writer: RunWriter, summary: dict[str, Any], warnings: Warnings, **more: Any) -> ImportResult:
    request, history, written = writer.request, writer.history, writer.written
    if written.added or more.get("retracted"):
        details = {"campaign": history.folder, "run": history.run, "file": shown(request.name)}
        replaced = {"replaced": written.updated} if request.replace else {}
        audit.record(actor=request.actor, action="kb_import", **details, added=written.added, **replaced)
    if written.secrets:
        warnings.add(f"secrets were replaced before they were stored: {', '.join(sorted(written.secrets))}")
    if request.facts:
        more["diffs_taken"] = writer.diffs_taken()
    if request.running is not None:
        more["running"] = [entry["commit"] for entry in writer.running if entry.get("commit")]
    counts = {"added": written.added, "updated": written.updated, "diffs": written.diffs}
    return _answer(history, summary, warnings, **counts, **more)


def _answer(history: History, summary: dict[str, Any], warnings: Warnings, **more: Any) -> ImportResult:
    resume = more.pop("resume", None)
    said = shown({**summary, **more, "warnings": warnings.as_list()})
    return ImportResult(campaign=history.folder, run=history.run, resume=resume, **said)
