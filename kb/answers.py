"""Searches and items as REST, MCP and the command line answer them."""

from kb.models import Item
from kb.protocol.answers import ItemAnswer, SearchAnswer
from kb.protocol.names import DATA_NOTE
from kb.search import Query, search
from kb.standing import erasures_of, history_of
from kb.tried import evidence_in

TRY_RANKED = "No item holds every word. Try mode=ranked, where any word may match."


def search_answer(query: Query) -> SearchAnswer:
    ranked = query.mode == "ranked"
    results = search(query, facets=ranked)
    answer: SearchAnswer = {"note": DATA_NOTE, "items": results.as_json(), "more": results.more}
    if ranked:
        answer["facets"] = results.facets
    elif query.q.strip() and not results.scores and not query.offset:
        answer["hint"] = TRY_RANKED
    if results.notice:
        answer["notice"] = results.notice
    return answer


def item_answer(pk: int, *, folders: list[str] | None = None, erasures: bool = False) -> ItemAnswer:
    """`erasures` say where a redacted text can still be read, so they are for the owner alone."""
    item = Item.objects.in_folders(folders).require(pk)
    history = history_of(item)
    answer: ItemAnswer = {"note": DATA_NOTE, **item.as_json(), "diff": item.diff(), "history": history}
    answer.update(evidence_in(item))  # type: ignore[typeddict-item]
    return {**answer, "erasures": erasures_of(item)} if erasures and item.erased else answer
