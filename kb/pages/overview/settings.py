"""The settings that tries changed, and one setting's values as a plot and a table."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from kb.engine.overview.settings import RunValues, Value, names_akin, names_like, setting_of
from kb.engine.tried import Past
from kb.overview.settings import MAX_NAME
from kb.pages.access import access_of, open_to_colleagues
from kb.pages.chart import Axis, Tick
from kb.pages.forms import Form, folder_choices, page_of
from kb.pages.overview.summary import chosen_folders
from kb.protocol.best import LARGEST
from kb.tried import past

MOST_AKIN = 8
MOST_DOTS = 100  # of one run, besides its wins
LOGARITHMIC_FROM = 20  # the highest value over the lowest
TICK_ROOM = 14  # per cent of the width


class SettingsForm(Form):
    q = forms.CharField(label="Name", max_length=MAX_NAME, required=False, widget=forms.SearchInput)
    folder = forms.ChoiceField(required=False)


class Lane(NamedTuple):
    run: RunValues
    dots: list[tuple[float, Value]]  # from the left


@dataclass(frozen=True)
class Plot:
    lanes: list[Lane]
    ticks: list[Tick]
    logarithmic: bool

    @property
    def outcomes(self) -> list[str | None]:
        shown = (value.shown for lane in self.lanes for _, value in lane.dots)
        return list(dict.fromkeys(entry.outcome if entry else None for entry in shown))


@open_to_colleagues
@require_safe
def settings_page(request: HttpRequest) -> HttpResponse:
    tries, form, folder = _past(request), SettingsForm(request.GET), request.GET.get("folder")
    form.fields["folder"].choices = folder_choices(access_of(request), chosen=folder)  # type: ignore[attr-defined]
    names = names_like(tries, form.cleaned_data["q"]) if form.is_valid() else []
    context = {"form": form, "folder": folder, "page": page_of(request, names)}
    return render(request, "kb/overview/settings.html", context)


@open_to_colleagues
@require_safe
def setting_page(request: HttpRequest) -> HttpResponse:
    name = request.GET.get("name", "")[:MAX_NAME]
    tries = _past(request)
    setting = setting_of(tries, name)
    context: dict[str, Any] = {"name": name, "setting": setting, "folder": request.GET.get("folder")}
    if setting:
        page = page_of(request, [value for run in setting.runs for value in run.values])
        ends = setting.range
        plot = ends and plot_of(dict.fromkeys(value.run for value in page), *ends)
        context |= {"page": page, "ends": ends, "plot": plot, "akin": names_akin(tries, name)[:MOST_AKIN]}
    return render(request, "kb/overview/setting.html", context)


def _past(request: HttpRequest) -> Past:
    return past(access_of(request).within(chosen_folders(request)))


def plot_of(runs: Iterable[RunValues], lowest: Value, highest: Value) -> Plot:
    """A lane for each run. The axis is marked with values as they were written."""
    low, high = lowest.number or 0, highest.number or 0
    logarithmic = low > 0 and high >= LOGARITHMIC_FROM * low

    def placed(value: Value) -> float:
        number = max(-LARGEST, min(value.number or 0, LARGEST))
        return math.log(number) if logarithmic else number

    axis = Axis.around([placed(lowest), placed(highest)])
    lanes = [
        Lane(run, [(axis.at(placed(one)), one) for one in _some(run.numbers)]) for run in runs if run.numbers
    ]
    dots = [dot for lane in lanes for dot in lane.dots]
    ends = [(axis.at(placed(end)), end) for end in (lowest, highest)]
    ticks: list[Tick] = []
    for at, value in [*ends, *sorted(dots, key=lambda dot: not dot[1].kept)]:
        if all(abs(at - tick.at) >= TICK_ROOM for tick in ticks):
            ticks.append(Tick(at, value.written or ""))
    return Plot(lanes, ticks, logarithmic)


def _some(values: list[Value]) -> list[Value]:
    every = math.ceil(len(values) / MOST_DOTS)
    return [
        value
        for place, value in enumerate(values)
        if place % every == 0
        or value.kept
        or value is values[-1]
        or (value.shown and value.shown.outcome == "won")
    ]
