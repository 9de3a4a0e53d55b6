"""Imports one log into a campaign."""

from contextlib import suppress
from typing import Any

from grants import audit
from kb.protocol.errors import Refusal
from kb.protocol.names import require_name
from kb.protocol.text import cut, storable
from sync import catchup
from sync.imports import directions, rereading, runs
from sync.imports.contents import Results
from sync.imports.history import History, digest
from sync.imports.log import Choices, Warnings
from sync.imports.placing import Placement, place
from sync.imports.previews import preview, shown
from sync.imports.request import ImportResult, Request
from sync.imports.tails import Stale, Tail, resume_after
from sync.imports.writing import OvertakenError, Writer, Written

# Rows written in one transaction, so that a long log never keeps a rig's report waiting.
BATCH = 500


def import_log(
    *,
    name: str,
    content: bytes,
    campaign: str,
    run: str | None = None,
    metric: str | None = None,
    direction: str | None = None,
    description: str | None = None,
    status: str | None = None,
    time: str | None = None,
    group: str | None = None,
    actor: str,
    token: int | None = None,
    origin: str | None = None,
    limit: int | None = None,
    dry_run: bool = False,
    replace: bool = False,
    follow: bool = False,
    resume: str | None = None,
    machine: dict[str, str] | None = None,
    diffs: dict[str, str] | None = None,
    running: list[dict[str, Any]] | None = None,
) -> ImportResult:
    """Add the rows of a log that its run lacks, at most `limit` of them.

    `origin` is any text that names where the file lies. It tells apart logs of the same `name`.
    `token` is the id of the caller's token if it is a loop's, which writes only its own runs.
    With `resume`, from an earlier answer, `content` is only what the file has gained since.
    """
    require_name(campaign, field="campaign")
    if run:
        require_name(run, field="run")
    better = directions.spelled(direction) if direction else None
    if direction and not better:
        raise Refusal("direction: must be lower or higher")
    request = Request(
        name=cut(storable(name), 255),
        content=content,
        campaign=campaign,
        run=run or None,
        choices=Choices(
            metric or None, better, description or None, status or None, time or None, group or None
        ),
        actor=actor,
        token=token,
        origin=digest(origin) if origin else None,
        replace=replace,
        follow=follow,
        machine=machine or {},
        diffs=diffs or {},
        running=running,
    )
    if resume:
        if dry_run or replace:
            raise Refusal("resume: a dry run or a replacement needs the whole file")
        return _import_tail(request, Tail(request, resume))
    written = Written()
    while True:
        catchup.catch_up()
        placement = place(request)
        with suppress(OvertakenError):  # then the log is placed again, and what is still lacking is added
            return _import(request, placement, written, limit=limit, dry_run=dry_run)


def _import(
    request: Request, placement: Placement, written: Written, *, limit: int | None, dry_run: bool
) -> ImportResult:
    log, warnings, history = placement.reading.log, placement.reading.warnings, placement.history
    entries = log.unrecorded(history, replacing=request.replace, updating=request.follow)
    entries = [entry for entry in entries if entry[0] not in placement.shared and not placement.is_copy]
    numbers = log.number(history, replacing=request.replace)
    dropped = sorted({*history.rows, *history.ideas} - set(numbers)) if request.replace else []
    rereading.remark(request, placement, entries)
    if dry_run or placement.is_copy:
        again = sum(number in history.rows or number in history.ideas for _, number in entries)
        counts = {"added": len(entries), "updated": again, "retracted": len(dropped)}
        return _answer(
            history, log.summary(), warnings, **counts, **(preview(log, numbers, warnings) if dry_run else {})
        )

    due = entries[: limit and max(limit - written.added, 0)]
    remaining = len(entries) - len(due)
    writer = Writer(request, log, history, written)
    out_of_order = numbers != list(range(1, len(numbers) + 1))
    about_run = {
        "origin": request.origin,
        "token": request.token,
        "choices": None if placement.reading.as_before else placement.reading.choices.made(),
        "renumbered": out_of_order or (history.renumbered and not request.replace),
    }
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


def _import_tail(request: Request, tail: Tail) -> ImportResult:
    if not runs.is_as_it_was(tail.history):
        raise Stale
    writer = Writer(request, tail.log, tail.history, Written())
    new = {number for _, number in tail.entries}
    writer.diffs = {number: diff for number, diff in writer.diffs.items() if number in new}
    try:
        writer.add(tail.entries, batch=BATCH)
        writer.finish(dropped=[])
    except OvertakenError:
        raise Stale from None
    catchup.catch_up()
    resume = resume_after(request, tail.log, tail.history, tail.summary(), tail)
    return _conclude(writer, tail.summary(), tail.warnings, resume=resume)


def _conclude(writer: Writer, summary: dict[str, Any], warnings: Warnings, **more: Any) -> ImportResult:
    request, history, written = writer.request, writer.history, writer.written
    if written.added or more.get("retracted"):
        details = {"campaign": history.folder, "run": history.run, "file": shown(request.name)}
        replaced = {"replaced": written.updated} if request.replace else {}
        audit.record(actor=request.actor, action="kb_import", **details, added=written.added, **replaced)
    if written.secrets:
        warnings.add(f"secrets were replaced before they were stored: {', '.join(sorted(written.secrets))}")
    if request.diffs:
        more["diffs_taken"] = writer.diffs_taken()
    if request.running is not None:
        more["running"] = [entry["commit"] for entry in writer.running if entry.get("commit")]
    counts = {"added": written.added, "updated": written.updated, "diffs": written.diffs}
    return _answer(history, summary, warnings, **counts, **more)


def _answer(history: History, summary: dict[str, Any], warnings: Warnings, **more: Any) -> ImportResult:
    resume = more.pop("resume", None)
    said = shown({**summary, **more, "warnings": warnings.as_list()})
    return ImportResult(campaign=history.folder, run=history.run, resume=resume, **said)
