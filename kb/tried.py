"""Whether an idea was tried in any run that control has filed."""

from collections.abc import Collection, Sequence
from typing import Any

from kb import search
from kb.models import Item, Run
from kb.protocol.tried import Link, Past, Wire, ask


def tried(*, q: str, campaigns: list[str] | None, limit: int = 10) -> dict[str, Any]:
    """`{note, tally, items, related}` from the folders in `campaigns`, or from every folder for None."""
    return ask(Past(search.index, _load, _linked, folders=campaigns), q=q, limit=limit)


def _load(ids: Sequence[int]) -> list[Wire]:
    return list(Item.objects.filter(pk__in=ids).as_json())


def _linked(links: Collection[Link]) -> list[Wire]:
    runs = Run.objects.filter(name__in={link.run for link in links})
    runs = runs.filter(ledger__name__in={link.ledger for link in links})
    return list(Item.objects.filter(run__in=runs, link__in={link.link for link in links}).as_json())
