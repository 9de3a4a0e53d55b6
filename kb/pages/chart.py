"""A run's measurements, laid out for an SVG. Places are percentages, so text keeps its size at any width."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from kb.engine.overview.best import KEPT, Progress, Scale
from kb.models import Run

MAX_ATTEMPTS = 20_000
MAX_CHARTS = 12
MAX_DOTS = 600  # besides those that were kept
_SMALLEST_RANGE = 1e-300  # any less, and the ticks' arithmetic underflows


class Measurement(NamedTuple):
    number: int  # its attempt's place in the run
    ref: str
    title: str
    outcome: str | None
    value: float
    estimated: bool = False  # from its change


class Dot(NamedTuple):
    x: float
    y: float
    off_scale: bool
    measured: Measurement


class Tick(NamedTuple):
    at: float
    label: str


class Axis(NamedTuple):
    start: float  # the value at its left, or at its top
    end: float

    @classmethod
    def around(cls, values: list[float]) -> "Axis":
        low, high = min(values), max(values)
        size = max(abs(low), abs(high))
        is_wide = high - low > max(size * 1e-9, _SMALLEST_RANGE)
        margin = (high - low) * 0.06 if is_wide else max(size * 0.05, 1e-9)
        return cls(low - margin, high + margin)

    def flipped(self) -> "Axis":
        return Axis(self.end, self.start)

    def holds(self, value: float) -> bool:
        return min(self) <= value <= max(self)

    def at(self, value: float) -> float:
        """A value that is off the scale is put at its edge."""
        return abs(
            round(100 * (max(min(self), min(value, max(self))) - self.start) / (self.end - self.start), 2)
        )

    def ticks(self) -> list[Tick]:
        return [Tick(self.at(tick), f"{tick:,.7g}") for tick in _ticks(*sorted(self))]

    def whole_ticks(self) -> list[Tick]:
        return [Tick(self.at(tick), f"{tick:,.0f}") for tick in _ticks(*self) if float(tick).is_integer()]


@dataclass(frozen=True)
class Chart:
    scale: Scale
    measured: int
    best: Measurement | None
    dots: list[Dot]
    best_line: str  # an SVG path
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    peak: Measurement | None = None  # an earlier kept one that measured better than `best`

    @property
    def off_scale(self) -> int:
        return sum(dot.off_scale for dot in self.dots)

    @property
    def outcomes(self) -> list[str | None]:
        return list(dict.fromkeys(dot.measured.outcome for dot in self.dots))


def charts_of(run: Run) -> list[Chart]:
    newest = run.items.in_use().filter(kind="attempt").order_by("-pk")[:MAX_ATTEMPTS]
    rows = newest.values_list("events", "ref", "title", "outcome", "facts__verdict")
    return charts(row[1:] for row in sorted(rows, key=lambda row: row[0][0]))


def charts(attempts: Iterable[tuple[str, str, str | None, dict[str, Any] | None]]) -> list[Chart]:
    """A chart for each scale: that of the run's best, then the newest first."""
    progress, measured = Progress(), defaultdict(list)
    for ref, title, outcome, verdict in attempts:
        if point := progress.add(outcome, verdict):
            measured[point.scale].append(
                Measurement(point.number, ref, title, outcome, point.value, point.estimated)
            )
    first = progress.best and progress.best.scale
    scales = sorted(measured, key=lambda scale: (scale != first, -measured[scale][-1].number))
    return [_chart(scale, measured[scale]) for scale in scales[:MAX_CHARTS]]


def _chart(scale: Scale, points: list[Measurement]) -> Chart:
    kept = [point for point in points if point.outcome in KEPT]
    best = kept[-1] if kept else None
    # The later of two equal ones, so that the best is its own peak when nothing measured better.
    peak = max(reversed(kept), key=lambda point: scale.sign * point.value, default=None)
    across = Axis(points[0].number - 0.5, points[-1].number + 0.5)
    down = _range([point.value for point in points], [point.value for point in kept]).flipped()
    x, y = across.at, down.at
    drawn = {*points[:: math.ceil(len(points) / MAX_DOTS)], *kept[-MAX_DOTS:]}
    steps = (f"H{x(point.number)}V{y(point.value)}" for point in kept[1:])
    start = f"M{x(kept[0].number)},{y(kept[0].value)}" if kept else ""
    # Wins come last, so that nothing is drawn over them.
    order = sorted(drawn, key=lambda point: (point.outcome == "won", point.number))
    return Chart(
        scale=scale,
        measured=len(points),
        best=best,
        peak=None if peak == best else peak,
        dots=[Dot(x(point.number), y(point.value), not down.holds(point.value), point) for point in order],
        best_line=start and "".join([start, *dict.fromkeys(steps), "H100"]),
        x_ticks=across.whole_ticks(),
        y_ticks=down.ticks(),
    )


def _range(values: list[float], kept: list[float]) -> Axis:
    """The values to show. One that diverged is left off the scale, where it would flatten all the others."""
    shown = values
    if len(values) >= 8:
        lower, _, upper = statistics.quantiles(values, n=4)
        reach = 4 * (upper - lower) or math.inf
        shown = [value for value in values if lower - reach <= value <= upper + reach] + kept
    return Axis.around(shown)


def _ticks(low: float, high: float) -> list[float]:
    """Up to six round numbers."""
    least = (high - low) / 6
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * times for times in (1, 2, 5, 10, 20) if unit * times >= least)
    return [round(n * step / unit) * unit for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
