"""Searches and items as REST, MCP and the command line answer them."""

from typing import Any

from kb.models import Item
from kb.protocol.names import DATA_NOTE
from kb.search import Query, search

TRY_RANKED = "No item holds every word. Try mode=ranked, where any word may match."


def search_answer(query: Query) -> dict[str, Any]:
    ranked = query.mode == "ranked"
    results = search(query, facets=ranked)
    answer: dict[str, Any] = {"note": DATA_NOTE, "items": results.as_json(), "more": results.more}
    if ranked:
        answer["facets"] = results.facets
    elif query.q.strip() and not results.scores and not query.offset:
        answer["hint"] = TRY_RANKED
    if results.notice:
        answer["notice"] = results.notice
    return answer


def item_answer(pk: int) -> dict[str, Any]:
    item = Item.objects.require(pk)
    return {"note": DATA_NOTE, **item.as_json(), "history": item.history()}
