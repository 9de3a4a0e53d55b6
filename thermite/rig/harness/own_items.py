"""A run's own tries in the shape of the feed's items, so that Tried reads them with the past ones."""

from typing import cast

from kb.protocol.items import Item
from kb.protocol.items.wire import WireItem, from_facts
from thermite.rig.harness import marks
from thermite.rig.harness.ledger import Json, Ledger


def own_items(ledger: Ledger, *, rig: str, run: str, after: int) -> list[WireItem]:
    """The run's item, its tries and the notes about them, where an event after `after` changed them."""
    changed, ledger_id = ledger.changed_items(run, after=after), ledger.id
    wanted = (item for item in changed if item.link or item.kind in ("run", "experiment", "attempt"))
    return [_on_the_wire(item, rig=rig, ledger=ledger_id, marks=_marks_of(ledger, item)) for item in wanted]


def _marks_of(ledger: Ledger, item: Item) -> Json:
    return marks.of_own(ledger, *item.key) | {"tag": marks.tag_of_own(ledger, *item.key)}


def _on_the_wire(item: Item, *, rig: str, ledger: str, marks: Json) -> WireItem:
    more = {"outcome": item.outcome, "result": item.result, "link": item.link, "ledger": ledger}
    numbers = {"id": item.events[0], "seq": item.events[-1]}  # control's own are not known here
    return cast(WireItem, {**item.as_record(rig), **more, **numbers, **from_facts(item.facts), **marks})
