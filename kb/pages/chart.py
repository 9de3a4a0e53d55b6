"""A run's measurements, laid out for an SVG. Places are percentages, so text keeps its size at any width."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kb.engine.tried import RunTries
from kb.engine.tried.noise import Noise
from kb.protocol.best import Point, Scale

MAX_CHARTS = 12
MAX_DOTS = 600  # besides those that were kept
_SMALLEST_RANGE = 1e-300  # any less, and the ticks' arithmetic underflows


class Dot(NamedTuple):
    x: float
    y: float
    off_scale: bool
    measured: Point

    @property
    def kind(self) -> str:
        """What its colour shows: its outcome, unless it tried no idea or is suspect."""
        one = self.measured.of
        return one.role if one.role != "try" else "suspect" if one.suspect else one.outcome or "open"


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
    best: Point | None
    dots: list[Dot]
    best_line: str  # an SVG path
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    peak: Point | None  # an earlier kept one that measured better than `best`
    noise: Noise | None
    band: str  # an SVG path around the best so far, within which a difference may be luck

    @property
    def off_scale(self) -> int:
        return sum(dot.off_scale for dot in self.dots)

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys(dot.kind for dot in self.dots))


def charts_of(run: RunTries | None) -> list[Chart]:
    """A chart for each scale: that of the run's best, then the newest first."""
    if run is None:
        return []
    measured = defaultdict(list)
    for point in run.course.points:
        measured[point.scale].append(point)
    first = run.course.best and run.course.best.scale
    scales = sorted(measured, key=lambda scale: (scale != first, -measured[scale][-1].of.number))
    return [_chart(scale, measured[scale], run.noises.get(scale.name)) for scale in scales[:MAX_CHARTS]]


def band_around(steps: Sequence[tuple[float, float]], *, end: float, noise: Noise | None, down: Axis) -> str:
    """A closed SVG path around a line of steps, where their noise is known. A step is a place and a value."""
    ends = [x for x, _ in steps[1:]] + [end]
    return "".join(
        f"M{start},{down.at(value + near.margin())}H{stop}V{down.at(value - near.margin())}H{start}Z"
        for (start, value), stop in zip(steps, ends, strict=False)
        if noise and (near := noise.at(value)) and near.sd
    )


def _chart(scale: Scale, points: list[Point], noise: Noise | None) -> Chart:
    kept = [point for point in points if point.kept]
    best = kept[-1] if kept else None
    # The later of two equal ones, so that the best is its own peak when nothing measured better.
    peak = max(reversed(kept), key=lambda point: scale.sign * point.value, default=None)
    across = Axis(points[0].of.number - 0.5, points[-1].of.number + 0.5)
    down = _range([point.value for point in points], [point.value for point in kept]).flipped()
    x, y = across.at, down.at
    drawn = {*points[:: math.ceil(len(points) / MAX_DOTS)], *kept[-MAX_DOTS:]}
    steps = list(dict.fromkeys((x(point.of.number), point.value) for point in kept))
    line = "".join(dict.fromkeys(f"H{at}V{y(value)}" for at, value in steps[1:]))
    # Wins come last, so that nothing is drawn over them.
    order = sorted(drawn, key=lambda point: (point.of.outcome == "won", point.of.number))
    return Chart(
        scale=scale,
        measured=len(points),
        best=best,
        peak=None if peak == best else peak,
        dots=[Dot(x(point.of.number), y(point.value), not down.holds(point.value), point) for point in order],
        best_line=f"M{steps[0][0]},{y(steps[0][1])}{line}H100" if steps else "",
        noise=noise.at(best.value) if noise and best else noise,
        band=band_around(steps[-MAX_DOTS:], end=100, noise=noise, down=down),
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
