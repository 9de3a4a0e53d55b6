"""One chart for a campaign's runs: the best so far of each, try by try."""

import heapq
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from kb.engine.overview.best import GAIN, Scale, value_words
from kb.engine.overview.runs import Standing
from kb.pages.chart import Axis, Tick

MOST_LINES = 8  # as many as there are colours that can be told apart
MOST_STEPS = 200  # of one line


class Line(NamedTuple):
    run: str
    path: str  # of an SVG
    x: float  # of its best
    y: float
    best: str


@dataclass(frozen=True)
class Comparison:
    campaign: str
    scale: Scale
    lines: list[Line]
    left_out: int
    x_ticks: list[Tick]
    y_ticks: list[Tick]


def comparison_of(runs: Iterable[Standing]) -> Comparison | None:
    """Of the last runs to be active. Runs that measure different things are compared by their gain."""
    measured = [run for run in runs if run.kept]
    newest = heapq.nlargest(MOST_LINES, measured, key=lambda run: run.tries[-1].order)
    scales = {run.kept[0].scale._replace(segment=None) for run in newest}
    scale = scales.pop() if len(scales) == 1 else GAIN
    # In the order in which they began, so that a run keeps its colour while others report.
    newest.sort(key=lambda run: run.tries[0].order)
    series = [(run, steps) for run in newest if (steps := _steps(run, as_gain=scale == GAIN))]
    if not series:
        return None
    x = Axis(0.5, max(len(run.tries) for run, _ in series) + 0.5)
    y = Axis.around([value for _, steps in series for _, value in steps]).flipped()
    lines = []
    for run, steps in series:
        (first, start), (last, best) = steps[0], steps[-1]
        moves = "".join(f"H{x.at(number)}V{y.at(value)}" for number, value in steps[1:])
        path = f"M{x.at(first)},{y.at(start)}{moves}H{x.at(len(run.tries))}"
        lines.append(Line(run.tries[0].run, path, x.at(last), y.at(best), value_words(run.kept[-1])))
    return Comparison(
        newest[0].campaign, scale, lines, len(measured) - len(lines), x.whole_ticks(), y.ticks()
    )


def _steps(run: Standing, *, as_gain: bool) -> list[tuple[int, float]]:
    """A gain is known only since the run's last baseline. Measurements are drawn from its first."""
    if as_gain:
        steps = [(point.number, 100 * gain) for point in run.kept if (gain := run.gain_at(point)) is not None]
    else:
        metric = run.kept[0].scale.name
        steps = [
            (one.number, one.value) for one in run.progress.points if one.kept and one.scale.name == metric
        ]
    return steps and [*steps[: -1 : math.ceil(len(steps) / MOST_STEPS)], steps[-1]]
