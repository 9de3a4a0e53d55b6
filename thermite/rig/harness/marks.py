"""Which items the owner has retracted or doubted: a run's own, and those that it was handed at its start.

The tags of a run's own tries come the same way.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from kb.protocol.answers import Correction, Marks
from kb.protocol.tags import Tag
from thermite.rig.harness.ledger import Json, Ledger

# The refs of a run's retracted items of one kind, as a subquery.
RETRACTED = "(SELECT ref FROM marks WHERE run = ? AND origin = '' AND kind = ? AND retracted)"
_OWN = ""


class Origin(NamedTuple):
    run: str
    kind: str
    ref: str


def note(ledger: Ledger, correction: Correction, *, own: bool) -> None:
    marks = Marks(correction["retracted"], correction["doubted"])
    places = [(run, correction["run"]) for run in correction["briefed"]]
    for run, origin in [*places, (correction["run"], _OWN)] if own else places:
        key = (run, origin, correction["kind"], correction["ref"])
        if any(marks):
            row = (*key, bool(marks.retracted), json.dumps(marks))
            ledger.sql("INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?, ?, ?)", *row)
        else:
            ledger.sql("DELETE FROM marks WHERE (run, origin, kind, ref) = (?, ?, ?, ?)", *key)
    if own and (item := correction["item"]):
        tagged = (correction["run"], correction["kind"], correction["ref"], json.dumps(item.get("tag")))
        ledger.sql("INSERT OR REPLACE INTO tags VALUES (?, ?, ?, ?)", *tagged)


def tag_of_own(ledger: Ledger, run: str, kind: str, ref: str) -> Tag | None:
    data = ledger.value("SELECT data FROM tags WHERE (run, kind, ref) = (?, ?, ?)", run, kind, ref)
    return json.loads(data or "null")


def of_own(ledger: Ledger, run: str, kind: str, ref: str) -> dict[str, Any]:
    """The item's `retracted` and `doubted`, where they are set."""
    query = "SELECT data FROM marks WHERE (run, origin, kind, ref) = (?, ?, ?, ?)"
    data = ledger.value(query, run, _OWN, kind, ref)
    return {name: mark for name, mark in Marks(*json.loads(data or "[]"))._asdict().items() if mark}


def retracted_refs(ledger: Ledger, run: str, kind: str) -> list[str]:
    return [ref for [ref] in ledger.sql(f"SELECT ref FROM {RETRACTED}", run, kind)]


def of_handed(ledger: Ledger, run: str) -> dict[Origin, Marks]:
    rows = ledger.sql("SELECT origin, kind, ref, data FROM marks WHERE run = ? AND origin > ?", run, _OWN)
    return {Origin(*origin): Marks(*json.loads(data)) for *origin, data in rows}


def handed_in(assignment: Json) -> Iterator[tuple[Origin, Json]]:
    """Each entry of an assignment's briefing and queue that was copied from an item."""
    for entry in assignment.get("briefing") or ():
        yield Origin(*(entry["from"][field] for field in Origin._fields)), entry
    for entry in assignment.get("queue") or ():
        if source := entry.get("from"):
            yield Origin(source["run"], "experiment", source["id"]), entry
