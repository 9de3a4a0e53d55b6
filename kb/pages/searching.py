"""Search as the pages do it: the form, the fall-back to ranked results, and the filters with their counts."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from django import forms
from django.http import QueryDict

from kb.engine.search import MAX_QUERY
from kb.engine.tried import OUTCOME_WORDS
from kb.pages.forms import Form, NameField, folder_choices
from kb.search import Query, Results, search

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


def find(query: Query, *, facets: bool = False) -> Found:
    """The query's results, or the ranked ones when no item holds every word."""
    results = search(query, facets=facets)
    if query.q and query.mode == "words" and not results.hits:
        closest = search(query.model_copy(update={"mode": "ranked"}), facets=facets)
        return Found(closest, ranked=True, fell_back=bool(closest.hits))
    return Found(results, ranked=bool(query.q) and query.mode == "ranked")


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

    def __init__(self, data: QueryDict) -> None:
        super().__init__(data)
        self.fields["folder"].choices = folder_choices()  # type: ignore[attr-defined]

    @property
    def narrows(self) -> bool:
        return any(self.data.get(name, "").strip() for name in ("q", *_FILTERS))

    def find(self) -> Found:
        asked = self.cleaned_data
        query = Query(
            q=asked["q"],
            mode=asked["mode"] or "words",
            campaigns=_alone(asked["folder"]),
            kinds=_alone(asked["kind"]),
            outcomes=_alone(asked["outcome"]),
            run=asked["run"],
            limit=MAX_RESULTS,
        )
        # Counting reads the whole index, which the plain list of the newest items has no need of.
        return find(query, facets=self.narrows)

    def filters(self, results: Results) -> dict[str, list[Option]]:
        options = {name: self._options(name, results.facets.get(name, {})) for name in _FILTERS}
        return {name: listed for name, listed in options.items() if listed}

    def _options(self, name: str, counts: dict[str, int]) -> list[Option]:
        asked, chosen = self.cleaned_data, self.cleaned_data[name]
        values = dict.fromkeys([*list(counts)[:MAX_OPTIONS], chosen])
        options = []
        for value in filter(None, values):
            parameters = QueryDict(mutable=True)
            wanted = asked | {name: "" if value == chosen else value}
            parameters.update({field: given for field, given in wanted.items() if given})
            label = _FILTERS[name].get(value, value)
            options.append(Option(label, counts.get(value, 0), value == chosen, f"?{parameters.urlencode()}"))
        return options


def _alone(value: str) -> list[Any] | None:
    return [value] if value else None
