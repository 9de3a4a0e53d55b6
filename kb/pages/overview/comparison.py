"""One chart for a campaign's runs: the best so far of each, try by try."""

import heapq
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from kb.engine.tried import RunTries
from kb.pages.chart import Axis, Tick, band_around
from kb.protocol.best import GAIN, Scale

MOST_LINES = 8  # as many as there are colours that can be told apart
MOST_STEPS = 200  # of one line


class RunLine(NamedTuple):
    run: str
    path: str  # of an SVG
    x: float  # of its best
    y: float
    best: str
    band: str  # around its path, within which a difference may be luck


@dataclass(frozen=True)
class Comparison:
    campaign: str
    scale: Scale
    lines: list[RunLine]
    left_out: int
    x_ticks: list[Tick]
    y_ticks: list[Tick]

    @property
    def has_bands(self) -> bool:
        return any(line.band for line in self.lines)


def comparison_of(runs: Iterable[RunTries]) -> Comparison | None:
    """Of the last runs to be active. Runs that measure different things are compared by their gain."""
    measured = [run for run in runs if run.kept_course.kept]
    newest = heapq.nlargest(MOST_LINES, measured, key=lambda run: run.tries[-1].order)
    scales = {run.kept_course.kept[0].scale._replace(segment=None) for run in newest}
    scale = scales.pop() if len(scales) == 1 else GAIN
    # In the order in which they began, so that a run keeps its colour while others report.
    newest.sort(key=lambda run: run.tries[0].order)
    series = [(run, steps) for run in newest if (steps := _steps(run, as_gain=scale == GAIN))]
    if not series:
        return None
    x = Axis(0.5, max(run.last.number for run, _ in series) + 0.5)
    y = Axis.around([value for _, steps in series for _, value in steps]).flipped()
    lines = []
    for run, steps in series:
        (first, start), (last, best) = steps[0], steps[-1]
        moves = "".join(f"H{x.at(number)}V{y.at(value)}" for number, value in steps[1:])
        path = f"M{x.at(first)},{y.at(start)}{moves}H{x.at(run.last.number)}"
        places = [(x.at(number), value) for number, value in steps]
        noise = None if scale == GAIN else run.noises.get(scale.name)
        band = band_around(places, end=x.at(run.last.number), noise=noise, down=y)
        lines.append(
            RunLine(run.tries[0].run, path, x.at(last), y.at(best), run.kept_course.kept[-1].words, band)
        )
    return Comparison(
        newest[0].campaign, scale, lines, len(measured) - len(lines), x.whole_ticks(), y.ticks()
    )


def _steps(run: RunTries, *, as_gain: bool) -> list[tuple[int, float]]:
    """A gain is known only since the run's last baseline. Measurements are drawn from its first."""
    if as_gain:
        steps = [
            (point.of.number, 100 * gain)
            for point in run.kept_course.kept
            if (gain := run.kept_course.gain_at(point)) is not None
        ]
    else:
        metric = run.kept_course.kept[0].scale.name
        steps = [
            (one.of.number, one.value)
            for one in run.kept_course.points
            if one.kept and one.scale.name == metric
        ]
    return steps and [*steps[: -1 : math.ceil(len(steps) / MOST_STEPS)], steps[-1]]
