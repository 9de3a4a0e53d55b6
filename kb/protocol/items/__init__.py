"""The one reading of events into items, which control's catch-up and a rig's export both call."""

from kb.protocol.items.item import MAX_BODY, MAX_TITLE, Facts, Item, Key
from kb.protocol.items.reading import Filing, Wanted, read, read_all, wanted_by

__all__ = [
    "MAX_BODY",
    "MAX_TITLE",
    "Facts",
    "Filing",
    "Item",
    "Key",
    "Wanted",
    "read",
    "read_all",
    "wanted_by",
]
