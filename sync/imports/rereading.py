"""What follows when a log reads otherwise than its run holds it."""

from datetime import timedelta
from typing import Any

from kb.protocol.batches import batched
from kb.protocol.outcomes import outcome_of
from kb.protocol.times import parse_time
from kb.text.verdicts import PENDING
from sync import corrections
from sync.imports import runs
from sync.imports.contents import Entries, Results
from sync.imports.events import verdict_of
from sync.imports.history import History
from sync.imports.log import Row
from sync.imports.placing import Placement
from sync.imports.request import ImportRequest
from sync.tagging.tags import forget_tags

GONE = "the log no longer has this row"
_BATCH = 2000


def remark(request: ImportRequest, placement: Placement, entries: Entries) -> None:
    """Warns of what the run holds otherwise than the file has it now."""
    log, warnings, history = placement.reading.log, placement.reading.warnings, placement.history
    if not history.is_empty and runs.is_retracted(history):
        warnings.add(
            f"run {history.run} is retracted, so its rows do not count: "
            "reinstate it, or use --run for a new run"
        )
    if placement.is_copy:
        return
    if request.replace:
        if isinstance(log, Results) and (taken := _retracted_others(log, history, entries)):
            warnings.add(
                f"{', '.join(taken[:20])}: retracted before, and now another row: reinstate if need be"
            )
        return
    if isinstance(log, Results) and log.rows and _reads_otherwise(log, placement, entries):
        warnings.add(
            f"run {history.run} holds rows that are read otherwise today. They stay as they are: "
            "use --replace to read them again"
        )
    elif absent := log.absent(history):
        warnings.add(
            f"run {history.run} holds {absent} more than this file has now: "
            "they stay as they are, unless you use --replace"
        )


def untag_other_rows(log: Results, history: History, entries: Entries) -> None:
    """A tag is about a row's words, so it goes when another row takes that row's place."""
    pairs = ((n, history.rows[n], log.marks[index]) for index, n in entries if n in history.rows)
    others = [
        n for n, was, now in pairs if was.words != now.words and (not was.commit or was.commit != now.commit)
    ]
    for some in batched(others, _BATCH):
        forget_tags(runs.items_of(history, some, "experiment"))


def correct(request: ImportRequest, history: History, *, revived: list[int]) -> int:
    """Retracts the rows that a replacement lacks, and returns how many. Reinstates those that are back."""
    back = runs.items_of(history, revived, "experiment").filter(retracted__why=GONE)
    if revived and (ids := list(back.values_list("pk", flat=True))):
        corrections.reinstate(ids=ids, why="the log has this row again", actor=request.actor)
    dropped, count = sorted(history.dropped) if request.replace else [], 0
    for some in batched(dropped, _BATCH):
        gone = runs.items_of(history, some, "experiment").in_use()
        if ids := list(gone.values_list("pk", flat=True)):
            corrections.retract(ids=ids, why=GONE, actor=request.actor)
            count += len(ids)
    return count


def _reads_otherwise(log: Results, placement: Placement, entries: Entries) -> bool:
    history, due = placement.history, {index for index, _ in entries}
    pairing = log.pairing(history)
    notes_counted = history.is_outdated and any(note.place in history.rows for note in log.notes.values())
    if history.ideas or pairing.reread or placement.reading.as_before or notes_counted:
        return True
    verdicts = runs.verdicts_in(history) if history.is_outdated else {}
    for index, number in pairing.numbers.items():
        held = history.rows[number]
        if index in due or number in history.shared:
            continue
        if held.reading:
            if held.reading != log.marks[index].reading:
                return True
        elif log.rows[index].status != PENDING and _differs(log.rows[index], verdicts.get(f"a-{number}")):
            return True
    return history.is_outdated and bool(log.sheet.roles)


def _differs(row: Row, event: dict[str, Any] | None) -> bool:
    if event is None or row.changes:
        return True
    then, now = event["body"], verdict_of(row)
    redated = row.at and abs(row.at - parse_time(event["at"])) > timedelta(days=1)
    return bool(redated) or (outcome_of(then), then.get("delta")) != (outcome_of(now), now.get("delta"))


def _retracted_others(log: Results, history: History, entries: Entries) -> list[str]:
    """The owner's retraction stays on a ref, also when another row moves into its place."""
    moved = [
        n for index, n in entries if n in history.rows and history.rows[n].words != log.marks[index].words
    ]
    retracted = runs.items_of(history, moved[:2000], "experiment").filter(retracted__isnull=False)
    return list(retracted.values_list("ref", flat=True))
