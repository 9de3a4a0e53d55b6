"""The map of a campaign's ideas, and one idea's page."""

from django import forms
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from kb.engine.tried import Asker, ask
from kb.engine.tried.results import sole_idea
from kb.models import Item
from kb.pages.access import access_of, campaign_or_404, open_to_colleagues
from kb.pages.forms import Form, choices, page_of
from kb.pages.overview.idea_map import FILTERS, ORDERS, STATES, IdeaRow, columns_of
from kb.pages.views import diff_lines
from kb.tried import past

ROWS_ON_A_PAGE = 100
MOST_NOTES = 50


class MapForm(Form):
    q = forms.CharField(label="Name", max_length=200, required=False, widget=forms.SearchInput)
    show = forms.ChoiceField(choices=choices(FILTERS), required=False)
    lacks = forms.ChoiceField(label="Wins lacking in", required=False)
    sort = forms.ChoiceField(label="Sort by", choices=choices(ORDERS), required=False)

    def rows_among(self, rows: list[IdeaRow]) -> list[IdeaRow]:
        asked = self.cleaned_data
        words, is_shown = asked["q"].casefold().split(), FILTERS[asked["show"] or "every idea"]
        found = (
            row
            for row in rows
            if all(word in " ".join([row.idea.name, *row.idea.also]).casefold() for word in words)
            if is_shown(row)
            and (not asked["lacks"] or any(run.name == asked["lacks"] for run in row.lacking))
        )
        return sorted(found, key=ORDERS[asked["sort"] or "largest win"])


@open_to_colleagues
@require_safe
def map_page(request: HttpRequest, name: str) -> HttpResponse:
    campaign = campaign_or_404(name, access_of(request))
    folder = past([campaign.name]).folder(campaign.name)
    columns, form = columns_of(folder), MapForm(request.GET)
    form.fields["lacks"].choices = choices({run.name: None for run in columns}, blank="(no filter)")  # type: ignore[attr-defined]
    rows = [IdeaRow(idea, columns) for idea in folder.ideas.values()]
    context = {
        "campaign": campaign,
        "form": form,
        "states": STATES,
        "runs": [(run, folder.short_name(run.origin)) for run in columns],
        "run_count": sum(bool(run.tries) for run in folder.runs.values()),
        "idea_count": len(rows),
        "without_idea": folder.without_idea,
        "page": page_of(request, form.rows_among(rows) if form.is_valid() else [], ROWS_ON_A_PAGE),
    }
    return render(request, "kb/overview/map.html", context)


@open_to_colleagues
@require_safe
def idea_page(request: HttpRequest, name: str, key: str) -> HttpResponse:
    campaign = campaign_or_404(name, access_of(request))
    known = past([campaign.name])
    folder = known.folder(campaign.name)
    if not (idea := folder.ideas.get(key)):
        if (merged_into := folder.glossary.known_key(key)) in folder.ideas:
            return redirect("idea", campaign.name, merged_into)
        raise Http404("No such idea.")
    answer = ask(Asker(known, campaign.name), idea=key)
    page = page_of(request, [one for tries in idea.by_run.values() for one in tries])
    halves = Item.objects.defer("body").in_bulk([pk for one in page for pk in (one.id, one.attempt_id) if pk])
    diffs = {pk: item.facts.get("diff") or "" for pk, item in halves.items()}
    about = Q(pk__in=[note["id"] for note in answer["notes"]]) | Q(link__in=[f"#{pk}" for pk in halves])
    for item in halves.values():
        about |= Q(run=item.run_id, link=item.ref)
    notes = Item.objects.in_use().in_folders(access_of(request).folders).filter(about, kind="note")
    context = {
        "campaign": campaign,
        "folder": campaign.name,
        "idea": idea,
        "row": IdeaRow(idea, columns_of(folder)),
        "opposite": folder.ideas.get(idea.opposite or ""),
        "page": page,
        "tries": [
            (one, sole_idea(one) == key, diff_lines(diffs.get(one.attempt_id or one.id, ""))) for one in page
        ],
        "notes": notes.with_origin().order_by("-pk")[:MOST_NOTES],
        "maybe": [one for one in (*answer["items"], *answer["maybe"]) if not one["ideas"]],
    }
    return render(request, "kb/overview/idea.html", context)
