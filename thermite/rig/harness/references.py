"""Names a run's new records, and finds the ones that others refer to."""

from kb.protocol.errors import Conflict, Refusal
from kb.protocol.items import Item
from thermite.rig.harness.ledger import Ledger

_ID_FORMS = {
    "trial": "t-{:04}",
    "experiment": "x-{:04}",
    "attempt": "a-{:04}",
    "source": "s-{}",
    "claim": "c-{}",
    "hypothesis": "h-{}",
    "finding": "f-{}",
}


def new_id(ledger: Ledger, run: str, kind: str, chosen: str | None = None) -> str:
    if chosen and ledger.item(run, kind, chosen):
        raise Conflict(f"id: run {run} already has {kind} {chosen}")
    while not chosen or ledger.item(run, kind, chosen):
        chosen = _ID_FORMS[kind].format(ledger.next_number(run, kind))
    return chosen


def missing(run: str, kind: str, ref: str, *, field: str) -> Refusal:
    return Refusal(f"{field}: no {kind} {ref} in run {run}")


def existing(ledger: Ledger, run: str, kind: str, ref: str, *, field: str) -> Item:
    if item := ledger.item(run, kind, ref):
        return item
    raise missing(run, kind, ref, field=field)
