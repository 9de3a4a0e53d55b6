"""Imports one log into a campaign."""

from dataclasses import asdict, dataclass, field
from typing import Any

from grants import audit
from kb.models import Ledger
from kb.protocol.errors import Conflict, Refusal
from kb.protocol.names import require_name
from kb.protocol.text import cut, storable
from sync import catchup, ledgers
from sync.imports import directions
from sync.imports.contents import read_contents
from sync.imports.events import Recorder
from sync.imports.history import RECEIPT, RECEIPT_VERSION, History, default_run, digest, find_run
from sync.imports.log import Warnings

# Rows written in one transaction, so that a long log never keeps a rig's report waiting.
BATCH = 500


@dataclass(frozen=True, kw_only=True)
class ImportResult:
    campaign: str
    run: str
    rows: int
    added: int
    statuses: dict[str, int]
    metric: str | None = None
    direction: str | None = None
    best: dict[str, Any] | None = None
    warnings: list[str] = field(default_factory=list)
    remaining: int = 0

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def import_log(
    *,
    name: str,
    content: bytes,
    campaign: str,
    run: str | None = None,
    metric: str | None = None,
    direction: str | None = None,
    actor: str,
    origin: str | None = None,
    limit: int | None = None,
) -> ImportResult:
    """Add the rows of a log that its run lacks, at most `limit` of them.

    `origin` is any text that names where the file lies. It tells apart logs of the same `name`.
    """
    require_name(campaign, field="campaign")
    if run:
        require_name(run, field="run")
    better = directions.spelled(direction) if direction else None
    if direction and not better:
        raise Refusal("direction: must be lower or higher")
    name, origin, warnings = cut(storable(name), 255), digest(origin) if origin else None, Warnings()
    log = read_contents(name, content, metric=metric or None, direction=better, warnings=warnings)

    added, remaining, history = 0, 0, None
    while history is None or (remaining and added != limit):
        with ledgers.own_ledger(campaign) as ledger:
            if history is not None:
                _update(ledger, history)  # another import of this log may have run between two batches
            elif run:
                history = _update(ledger, History(run))
            else:
                history = find_run(
                    default_run(name),
                    origin=origin,
                    history_of=lambda run: _update(ledger, History(run)),
                    continues=log.continues,
                    resembles=log.resembles,
                )
                if history.is_empty and history.run != default_run(name):
                    warnings.add(
                        f"run {default_run(name)} holds another log, so this one is run {history.run}"
                    )
            if objection := log.objection(history):
                raise Conflict(objection)
            entries = log.unrecorded(history)
            batch = entries[: min(BATCH, limit - added) if limit else BATCH]
            if batch:
                recorder = Recorder(run=history.run, actor=actor)
                if history.is_empty:
                    recorder.start(campaign=campaign, about=log.about, at=log.started)
                receipt = log.record(batch, history, recorder)
                recorder.add(RECEIPT, {"version": RECEIPT_VERSION, "origin": origin, **receipt})
                ledgers.append(ledger, recorder.events)
        added, remaining = added + len(batch), len(entries) - len(batch)

    if absent := log.absent(history):
        warnings.add(f"run {history.run} holds {absent} more than this file has now: they stay as they are")
    if added:
        audit.record(
            actor=actor, action="kb_import", campaign=campaign, run=history.run, file=name, added=added
        )
    catchup.catch_up()
    said = storable({**log.summary(), "warnings": warnings.as_list()})
    return ImportResult(campaign=campaign, run=history.run, added=added, remaining=remaining, **said)


def _update(ledger: Ledger, history: History) -> History:
    """`history`, with the receipts that it has not seen yet."""
    receipts = ledger.events.filter(run=history.run, kind=RECEIPT, number__gt=history.through)
    for event in receipts.order_by("number"):
        history.take(event.data["body"])
        history.through = event.number
    return history
