"""The one search that pages, REST, MCP and the command line all call."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, cast

from prometheus_client import Histogram
from pydantic import BaseModel, ConfigDict, Field

from kb.engine.search import MAX_QUERY, Excerpt, Marker, Scope
from kb.models import Item, Run
from kb.models.items import items_as_json
from kb.protocol.answers import FoundItem
from kb.protocol.caching import cached_property
from kb.protocol.names import KINDS, Kind, Outcome
from kb.search import meaning
from kb.search.indexing import RETRACTED, index

MAX_LIMIT = 100
MAX_OFFSET = 1_000_000

SEARCH_SECONDS = Histogram(
    "thermite_search_seconds",
    "Time to find a search's matches.",
    ["mode"],
    buckets=(0.001, 0.0025, *Histogram.DEFAULT_BUCKETS),
)


class Query(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    q: str = Field(default="", max_length=MAX_QUERY)
    mode: Literal["words", "ranked"] = "words"
    # None is every folder and an empty list is none, so that a missing grant can never mean "all".
    campaigns: list[str] | None = None
    # These narrow the search only when they name something.
    kinds: list[Kind] | None = None
    outcomes: list[Outcome] | None = None
    run: str | None = None
    retracted: bool = Field(default=False, description="Find retracted items too.")
    limit: int = Field(default=20, ge=1, le=MAX_LIMIT)
    offset: int = Field(default=0, ge=0, le=MAX_OFFSET)

    @property
    def scope(self) -> Scope:
        kinds: list[str] = list(self.kinds or KINDS)
        return Scope(
            folders=None if self.campaigns is None else set(self.campaigns),
            runs=[self.run] if self.run else None,
            kinds={*kinds, *(RETRACTED + kind for kind in kinds if self.retracted)},
            outcomes=self.outcomes or None,
        )


@dataclass(frozen=True)
class Hit:
    item: Item
    score: float | None  # None in an every-word search
    marker: Marker = field(repr=False)

    @cached_property
    def title(self) -> Excerpt:
        return self.marker.mark(self.item.title)

    @cached_property
    def excerpt(self) -> Excerpt:
        return self.marker.excerpt(self.item.body or self.item.title)


@dataclass(frozen=True)
class SearchResults:
    """One page of matches. Their items are loaded when asked for, as `hits` or `as_json()`."""

    scores: dict[int, float | None]  # by item id, in order
    marker: Marker = field(repr=False)
    more: bool
    # With `facets=True`: every match, and the matches by folder, run, kind and outcome, commonest first.
    total: int | None
    facets: dict[str, dict[str, int]]
    notice: str | None  # why a ranked search went by words alone, the first time that one does

    @cached_property
    def hits(self) -> list[Hit]:
        return [Hit(item, self.scores[item.pk], self.marker) for item in load_items(list(self.scores))]

    def as_json(self) -> list[FoundItem]:
        """The items as on the wire, each ranked one with its score and its marked excerpt."""
        items = {item["id"]: cast(FoundItem, item) for item in items_as_json(self.scores)}
        if self.marker.ranked:
            for pk, item in items.items():
                excerpt = self.marker.excerpt(item["body"] or item["title"])
                item.update({"score": self.scores[pk], "excerpt": excerpt.text, "marks": excerpt.marks})
        return [items[pk] for pk in self.scores if pk in items]


def search(query: Query, *, facets: bool = False) -> SearchResults:
    """Items with every word, newest change first, or in mode `ranked` the most relevant first."""
    ranked = query.mode == "ranked"
    find = partial(index.ranked, closeness=meaning.closeness(query.q)) if ranked else index.every_word
    with SEARCH_SECONDS.labels(query.mode).time():
        found = find(query.q, query.scope, limit=query.limit, offset=query.offset, count=facets)
    if kinds := found.facets.get("kind"):
        counted = Counter[str]()
        for kind, count in kinds.items():
            if query.retracted or not kind.startswith(RETRACTED):
                counted[kind.removeprefix(RETRACTED)] += count
        found.facets["kind"] = dict(counted.most_common())
    return SearchResults(
        scores=dict(found.matches),
        marker=Marker(query.q, ranked=ranked),
        more=found.more,
        total=found.total,
        facets=found.facets,
        notice=meaning.notice() if ranked else None,
    )


def load_items(ids: Sequence[int]) -> list[Item]:
    """The items in the order of `ids`, with their campaign, run, ledger and rig."""
    items = Item.objects.in_bulk(ids)
    # Hits tend to share runs. A join would build four more instances for every one of them.
    runs = Run.objects.with_origin().in_bulk({item.run_id for item in items.values()})
    for item in items.values():
        item.run = runs[item.run_id]
        item.campaign = item.run.campaign  # type: ignore[assignment]  # a run with items has a folder
    return [items[pk] for pk in ids if pk in items]
