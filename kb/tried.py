"""Whether an idea was tried in any run that control has filed."""

from collections.abc import Collection, Sequence
from typing import Any

from kb import search
from kb.engine.search import Scope
from kb.engine.tried import MAX_LIMIT, Link, Past, Wire, ask
from kb.models import Item, Run
from kb.search.meaning import closeness

# The cosine from which a try is worth showing although it shares too few words.
ALIKE = 0.5


def tried(*, q: str, campaigns: list[str] | None, limit: int = 10) -> dict[str, Any]:
    """`{note, tally, items, related}` from the folders in `campaigns`, or from every folder for None."""
    past = Past(search.index, _load, _linked, folders=campaigns, by_meaning=_by_meaning)
    return ask(past, q=q, limit=limit)


def _load(ids: Sequence[int]) -> list[Wire]:
    return list(Item.objects.filter(pk__in=ids).as_json())


def _linked(links: Collection[Link]) -> list[Wire]:
    runs = Run.objects.filter(name__in={link.run for link in links})
    runs = runs.filter(ledger__name__in={link.ledger for link in links})
    return list(Item.objects.filter(run__in=runs, link__in={link.link for link in links}).as_json())


def _by_meaning(text: str, scope: Scope) -> list[Wire]:
    cosines_of = closeness(text)
    if cosines_of is None:
        return []
    matches = search.index.ranked(text, scope, limit=MAX_LIMIT, closeness=cosines_of).matches
    cosines = search.similarity(text, [match.key for match in matches])
    alike = _load([pk for pk, cosine in cosines.items() if cosine >= ALIKE])
    return sorted(alike, key=lambda item: -cosines[item["id"]])
