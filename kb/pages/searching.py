"""Search as the pages do it: the form, the fall-back to ranked results, and the filters with their counts."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from django import forms
from django.http import QueryDict

from kb.access import Access
from kb.engine.search import MAX_QUERY
from kb.engine.search.rule import matches, query_words
from kb.engine.tried import OUTCOME_WORDS
from kb.models import Item
from kb.pages.access import OWNER
from kb.pages.forms import Form, NameField, folder_choices
from kb.search import Hit, Query, Results, search
from kb.search.searching import MAX_OFFSET

MAX_RESULTS = 100
MAX_OPTIONS = 12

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
class Found:
    results: Results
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

    @cached_property
    def rows(self) -> list[Hit]:
        """The hits, with one for each try: an attempt gives way to its experiment when that matches too."""
        hits = self.results.hits
        attempts = [hit.item for hit in hits if hit.item.kind == "attempt"]
        if self.query.kinds or not attempts:
            return hits
        experiments = Item.objects.filter(
            kind="experiment",
            link__in={one.ref for one in attempts},
            run__in={one.run_id for one in attempts},
        )
        of_attempt = {(one.run_id, one.link): one for one in experiments}

        def gives_way(item: Item) -> bool:
            experiment = of_attempt.get((item.run_id, item.ref)) if item.kind == "attempt" else None
            if experiment is None or experiment.pk in self.results.scores:
                return experiment is not None
            # The experiment is not on this page, so it has to be on another.
            if self.ranked:
                return experiment.title == item.title and (self.results.more or self.query.offset > 0)
            return matches(self.query.q, title=experiment.title, body=experiment.body)

        return [hit for hit in hits if not gives_way(hit.item)]

    @property
    def previous_offset(self) -> int:
        return max(self.query.offset - self.query.limit, 0)

    @property
    def next_offset(self) -> int:
        return self.query.offset + self.query.limit


def find(query: Query, *, facets: bool = False, unfiltered: Query | None = None) -> Found:
    """The query's results, or the ranked ones when no item holds every word.

    `unfiltered` is the query without the filters that its asker could take off.
    """
    results = search(query, facets=facets)
    if not query.q or query.mode == "ranked" or results.hits or results.total:
        return Found(results, ranked=bool(query.q) and query.mode == "ranked", query=query)
    if unfiltered and (elsewhere := search(unfiltered, facets=True).total):
        return Found(results, ranked=False, filtered_out=elsewhere, query=query)
    closest = search(query.model_copy(update={"mode": "ranked"}), facets=facets)
    return Found(closest, ranked=True, fell_back=bool(closest.hits), query=query)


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

    def find(self) -> Found:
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

    def filters(self, results: Results) -> dict[str, list[Option]]:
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
