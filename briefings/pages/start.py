"""The Start a run panel. The server keeps no state for it: every request carries the whole form."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django import forms
from django.core import signing

from briefings.campaigns import MAX_GOAL
from briefings.start import STARTING_KINDS, Picks, Started, queue_and_briefing, start_run, worth_trying
from briefings.suggestions import DEFAULT_BUDGET, suggest
from grants.reading import readable_folders
from kb.models import Campaign, Item, Rig, Run
from kb.pages.access import OWNER, runs_for
from kb.pages.forms import Form, NameField, ParagraphField, in_plain_words
from kb.pages.searching import find, mode_field, words_field
from kb.protocol.briefing import background_section
from kb.protocol.canonical import sha256
from kb.protocol.commands import MAX_BRIEFING_ITEMS, MAX_BRIEFING_TEXT
from kb.protocol.errors import Refusal
from kb.search import Hit, Query, load_items

MAX_RESULTS = 40
MAX_RUNS_TO_COPY = 200
TOP_SUGGESTIONS = 5

_SALT = "suggested briefing"


@dataclass(frozen=True)
class Choice:
    """An item with its checkbox."""

    item: Item
    ticked: bool
    hit: Hit | None = None
    why: str = ""

    @property
    def label(self) -> str:
        kind, sub = self.item.kind, self.item.sub
        if kind == "experiment":
            return "Past experiment"
        return (sub if kind == "note" and sub else kind).capitalize()


class IdsField(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[int]:
        one = forms.IntegerField(min_value=1, max_value=2**63 - 1)
        return list(dict.fromkeys(one.clean(given) for given in value or []))


class ReasonsField(forms.CharField):
    """Why each item was suggested, carried along so that a search need not work the suggestions out again."""

    def clean(self, value: Any) -> dict[int, str]:
        try:
            return dict(signing.loads(value, salt=_SALT)) if value else {}
        except signing.BadSignature:
            return {}


class StartForm(Form):
    rig = forms.ChoiceField()
    run = NameField(
        label="Run name", required=False, help_text="Left empty, the campaign’s name and a number."
    )
    direction = ParagraphField(
        max_length=MAX_GOAL,
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="What this run should work towards. Left empty, the campaign’s goal.",
    )
    agents = forms.BooleanField(initial=True, required=False, widget=forms.CheckboxInput({"role": "switch"}))
    queue_from = forms.ModelChoiceField(
        Run.objects.with_origin(), label="Copy a run’s untried experiments", required=False
    )
    q = words_field(label="Search past research", placeholder="Search past experiments, findings and notes")
    mode = mode_field()
    past = IdsField(required=False)
    next = IdsField(required=False)
    budget = forms.IntegerField(
        label="Budget, in characters",
        min_value=1,
        max_value=MAX_BRIEFING_ITEMS * MAX_BRIEFING_TEXT,
        initial=DEFAULT_BUDGET,
        required=False,
    )
    background = IdsField(required=False)
    suggested = ReasonsField(required=False)
    shown = forms.CharField(required=False)  # from the page's script: the digest of the preview on the screen

    def __init__(self, data: Any, *, campaign: Campaign) -> None:
        super().__init__(data)
        self.campaign = campaign.name
        self.folders = readable_folders(campaign.name)
        rigs = sorted(Rig.objects.enrolled(), key=lambda rig: rig.is_away)
        self.rigs = [(rig.name, f"{rig} (away)" if rig.is_away else rig.name) for rig in rigs]
        self.fields["rig"].choices = self.rigs  # type: ignore[attr-defined]
        # Only readable runs are offered. The field accepts any, so that a refusal can say why.
        offered = (
            runs_for(OWNER)
            .filter(campaign__name__in=self.folders, retracted__isnull=True)
            .order_by("-pk")[:MAX_RUNS_TO_COPY]
        )
        self.fields["queue_from"].widget.choices = [
            ("", "none"),
            *(
                (pk, f"{run} ({folder})")
                for pk, run, folder in offered.values_list("pk", "name", "campaign__name")
            ),
        ]

    def clean_past(self) -> list[int]:
        # Sorted, because a search reorders the checkboxes and the briefing must keep the preview's order.
        return sorted(self.cleaned_data["past"])

    def start(self, *, actor: str) -> Started:
        given = self.require()
        picks = Picks(given["queue_from"], given["past"], given["background"], given["next"])
        if given["agents"] and given["shown"] not in ("", sha256(self._handed(picks))):
            raise Refusal("What the run would start with has changed. Check the preview, then start it.")
        return start_run(
            campaign=self.campaign,
            rig=given["rig"],
            run=given["run"],
            direction=given["direction"],
            agents=given["agents"],
            picks=picks,
            actor=actor,
        )

    def panel(self, *, pressed: str | None) -> dict[str, Any]:
        """What the panel shows after a button, from whichever of its fields are valid."""
        suggest_anew = pressed == "suggest"
        self.is_valid()
        given = getattr(self, "cleaned_data", {})
        past = self._readable(given.get("past", []))
        kinds: Any = list(STARTING_KINDS)
        mode = given.get("mode") or "words"
        found = find(
            Query(q=given.get("q", ""), mode=mode, campaigns=self.folders, kinds=kinds, limit=MAX_RESULTS)
        )
        results = [Choice(hit.item, hit.item in past, hit) for hit in found.results.hits]
        listed = {choice.item for choice in results}

        reasons, kept = given.get("suggested", {}), given.get("background", [])
        if suggest_anew and "budget" in given:
            goal, budget = given.get("direction", ""), given["budget"] or DEFAULT_BUDGET
            kept = reasons = {
                one.item.pk: one.why for one in suggest(campaign=self.campaign, goal=goal, budget=budget)
            }
        suggestions = [
            Choice(item, item.pk in kept, why=reasons[item.pk]) for item in self._readable(reasons)
        ]

        background = [choice.item.pk for choice in suggestions if choice.ticked]
        offered = worth_trying(self.campaign)
        top = list(offered)[:TOP_SUGGESTIONS] if pressed == "top" else []
        queued = [pk for pk in offered if pk in (*given.get("next", []), *top)]
        preview = self._preview(
            Picks(given.get("queue_from"), [item.pk for item in past], background, queued)
        )
        return {
            "next": [(pk, one, pk in queued) for pk, one in offered.items()],
            "found": found,
            "results": results,
            "ticked_earlier": [Choice(item, True) for item in past if item not in listed],
            "suggested_anew": suggest_anew,
            "suggestions": suggestions,
            "reasons": signing.dumps(list(reasons.items()), salt=_SALT, compress=True) if reasons else "",
            "preview": preview,
            "shown": sha256(preview),
        }

    def _readable(self, ids: Collection[int]) -> list[Item]:
        """A ticked item is dropped once it is retracted, or its folder's grant is removed."""
        return [
            item
            for item in load_items(list(ids))
            if item.campaign.name in self.folders and not item.retracted
        ]

    def _preview(self, picks: Picks) -> dict[str, Any]:
        try:
            return self._handed(picks)
        except Refusal as refusal:
            return {"problem": in_plain_words(refusal)}

    def _handed(self, picks: Picks) -> dict[str, Any]:
        return as_shown(queue_and_briefing(campaign=self.campaign, picks=picks) if picks else {})


def as_shown(payload: dict[str, Any]) -> dict[str, Any]:
    """An assignment's queue, and its briefing in the very words of a worker's brief."""
    return {"queue": payload.get("queue", []), "brief": background_section(payload.get("briefing", []))}
