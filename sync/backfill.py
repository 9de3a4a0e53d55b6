"""Upgrades ledgers that were read before some kinds of item existed.

A ledger remembers the kinds it was read for, and catch-up keeps to those. The backfill reads the same events
for the other kinds only, so the items that exist keep their text and `seq`. When it has drawn level with
catch-up, the ledger has every kind. Each batch commits with its place, so a kill costs one batch at most.
"""

from grants import audit
from kb.journal import well_formed
from kb.models import Ledger, SeqCounter
from kb.protocol.names import KINDS
from sync.deriving import derive_items, stored_batch


def backfill() -> None:
    for pk, kinds in Ledger.objects.filter(closed_at=None).values_list("pk", "kinds"):
        if set(KINDS) - set(kinds):
            while backfill_batch(pk):
                pass


def backfill_batch(ledger_pk: int) -> bool:
    """Returns whether there is more to read."""
    with SeqCounter.locked() as counter:
        ledger = Ledger.objects.get(pk=ledger_pk)
        missing = [kind for kind in KINDS if kind not in ledger.kinds]
        if not missing:
            return False
        if batch := stored_batch(ledger, after=ledger.backfilled_through, through=ledger.read_through):
            derive_items(counter=counter, ledger=ledger, events=list(well_formed(batch)), kinds=missing)
            ledger.backfilled_through = batch[-1]["id"]
        else:
            ledger.kinds, ledger.backfilled_through = list(KINDS), 0
            audit.record(actor=audit.CONTROL, action="kb_backfilled", rig=ledger.rig.name, kinds=missing)
        ledger.save(update_fields=["kinds", "backfilled_through"])
        return bool(batch)
