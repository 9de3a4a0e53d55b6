"""Search as the pages do it: the form, the fall-back to ranked results, and the filters with their counts."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from django import forms
from django.http import QueryDict

from kb.access import Access
from kb.engine.search import MAX_QUERY
from kb.engine.search.rule import query_words
from kb.engine.tried import OUTCOME_WORDS
from kb.models import Item
from kb.pages.access import OWNER
from kb.pages.forms import Form, NameField, folder_choices
from kb.search import Query, SearchResults, search
from kb.search.searching import MAX_OFFSET

MAX_RESULTS = 100
MAX_OPTIONS = 12
# Joining the halves of tries reads every match. Past so many, both halves are listed and counted.
MAX_JOINED = 10_000

KIND_WORDS = {
    "run": "runs",
    "trial": "trials",
    "experiment": "experiments",
    "attempt": "attempts",
    "note": "notes",
    "doc": "documents",
    "source": "sources",
    "claim": "claims",
    "hypothesis": "hypotheses",
    "finding": "findings",
    "report": "reports",
}
_FILTERS: dict[str, dict[str, str]] = {"outcome": OUTCOME_WORDS, "kind": KIND_WORDS, "folder": {}, "run": {}}


def words_field(*, label: str, placeholder: str) -> forms.CharField:
    widget = forms.SearchInput({"placeholder": placeholder, "autocomplete": "off"})
    return forms.CharField(label=label, max_length=MAX_QUERY, required=False, widget=widget)


def mode_field() -> forms.ChoiceField:
    modes = [("words", "every word"), ("ranked", "ranked: any word")]
    return forms.ChoiceField(label="Match", choices=modes, required=False)


@dataclass(frozen=True)
class Searched:
    results: SearchResults
    ranked: bool
    fell_back: bool = False
    filtered_out: int = 0  # items that hold every word, when the filters leave none of them
    query: Query = field(default_factory=Query)

    @property
    def ignored_words(self) -> list[str]:
        """Those that the every-word rule passes over: too short, or too many."""
        used = query_words(self.query.q)
        words = dict.fromkeys(self.query.q.split()) if self.query.mode == "words" else ()
        return [word for word in words if word.casefold() not in used]

    @property
    def previous_offset(self) -> int:
        return max(self.query.offset - self.query.limit, 0)

    @property
    def next_offset(self) -> int:
        return self.query.offset + self.query.limit


def _search(query: Query, *, facets: bool) -> SearchResults:
    """As `search`, but a try whose experiment and attempt both match is listed and counted once."""
    results = search(query, facets=facets)
    if query.kinds or not results.scores:
        return results
    # The newest items come with no counts, so two items for each row of one page are enough.
    widened = {"outcomes": None, "run": None, "offset": 0, "limit": MAX_JOINED if facets else 2 * query.limit}
    every = search(query.model_copy(update=widened))
    if facets and every.more:
        return results
    fields = ("pk", "kind", "link", "run_id", "run__name", "campaign__name", "outcome")
    items = {one.pk: one for one in Item.objects.filter(pk__in=every.scores).values_list(*fields, named=True)}
    experiments = {(one.run_id, one.link): one for one in items.values() if one.kind == "experiment"}
    rows: dict[Any, float | None] = {}  # each in the place of its better half, with that one's score
    for pk, score in every.scores.items():
        one = items[pk]
        rows.setdefault(experiments.get((one.run_id, one.link), one) if one.kind == "attempt" else one, score)

    # Each of these filters is counted with itself lifted, to show what choosing another value gives.
    of_the_run = [one for one in rows if query.run in (None, "", one.run__name)]
    of_the_outcome = [one for one in rows if not query.outcomes or one.outcome in query.outcomes]
    listed = [one for one in of_the_outcome if query.run in (None, "", one.run__name)]
    counted = {
        "outcome": Counter(one.outcome for one in of_the_run if one.outcome),
        "run": Counter(one.run__name for one in of_the_outcome),
        "folder": Counter(one.campaign__name for one in listed),
    }
    end = query.offset + query.limit
    return replace(
        results,
        scores={one.pk: rows[one] for one in listed[query.offset : end]},
        more=every.more or len(listed) > end,
        total=len(listed) if facets else None,
        facets=results.facets
        | {name: dict(counts.most_common()) for name, counts in counted.items() if facets},
    )


def find(query: Query, *, facets: bool = False, unfiltered: Query | None = None) -> Searched:
    """The query's results, or the ranked ones when no item holds every word.

    `unfiltered` is the query without the filters that its asker could take off.
    """
    results = _search(query, facets=facets)
    if not query.q or query.mode == "ranked" or results.hits or results.total:
        return Searched(results, ranked=bool(query.q) and query.mode == "ranked", query=query)
    if unfiltered and (elsewhere := _search(unfiltered, facets=True).total):
        return Searched(results, ranked=False, filtered_out=elsewhere, query=query)
    closest = _search(query.model_copy(update={"mode": "ranked"}), facets=facets)
    return Searched(closest, ranked=True, fell_back=bool(closest.hits), query=query)


class Option(NamedTuple):
    label: str
    matches: int
    chosen: bool
    url: str  # chooses it, or takes the choice back


class SearchForm(Form):
    q = words_field(label="Words", placeholder="for example: vector loads")
    kind = forms.ChoiceField(choices=[("", "every kind"), *KIND_WORDS.items()], required=False)
    folder = forms.ChoiceField(required=False)
    mode = mode_field()
    outcome = forms.ChoiceField(choices=[("", "every outcome"), *OUTCOME_WORDS.items()], required=False)
    run = NameField(required=False)
    retracted = forms.BooleanField(label="Include retracted items", required=False)
    offset = forms.IntegerField(min_value=0, max_value=MAX_OFFSET, required=False)

    def __init__(self, data: QueryDict, access: Access = OWNER) -> None:
        super().__init__(data)
        self.access = access
        self.fields["folder"].choices = folder_choices(access, chosen=data.get("folder"))  # type: ignore[attr-defined]

    @property
    def narrows(self) -> bool:
        return any(self.data.get(name, "").strip() for name in ("q", "retracted", "offset", *_FILTERS))

    def find(self) -> Searched:
        asked = self.cleaned_data
        unfiltered = Query(
            q=asked["q"],
            mode=asked["mode"] or "words",
            campaigns=self.access.folders,
            retracted=asked["retracted"],
            limit=MAX_RESULTS,
        )
        filters = {
            "campaigns": self.access.within(_alone(asked["folder"])),
            "kinds": _alone(asked["kind"]),
            "outcomes": _alone(asked["outcome"]),
            "run": asked["run"],
            "offset": asked["offset"] or 0,
        }
        # Counting reads the whole index, which the plain list of the newest items does not need.
        return find(unfiltered.model_copy(update=filters), facets=self.narrows, unfiltered=unfiltered)

    def filters(self, results: SearchResults) -> dict[str, list[Option]]:
        options = {name: self._options(name, results.facets.get(name, {})) for name in _FILTERS}
        return {name: listed for name, listed in options.items() if listed}

    def _options(self, name: str, counts: dict[str, int]) -> list[Option]:
        asked, chosen = self.cleaned_data, self.cleaned_data[name]
        values = dict.fromkeys([*list(counts)[:MAX_OPTIONS], chosen])
        options = []
        for value in filter(None, values):
            parameters = QueryDict(mutable=True)
            wanted = asked | {name: "" if value == chosen else value, "offset": None}
            parameters.update({key: given for key, given in wanted.items() if given})
            label = _FILTERS[name].get(value, value)
            options.append(Option(label, counts.get(value, 0), value == chosen, f"?{parameters.urlencode()}"))
        return options


def _alone(value: str) -> list[Any] | None:
    return [value] if value else None
