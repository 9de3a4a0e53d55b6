"""A run's measurements, laid out for an SVG. Places are percentages, so text keeps its size at any width."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from kb.models import Run

MAX_ATTEMPTS = 20_000
MAX_CHARTS = 12
MAX_DOTS = 600  # besides those that set a new best
_LARGEST = 1e300  # so that no difference of two values overflows

_LOWER = ("low", "min", "less", "small", "down", "dec")
_HIGHER = ("high", "max", "more", "larg", "great", "up", "inc")


class Scale(NamedTuple):
    """Only measurements on one scale can be compared."""

    name: str
    unit: str
    better: str | None  # lower or higher, when the verdict says
    segment: int | None


class Measurement(NamedTuple):
    number: int  # its attempt's place in the run
    ref: str
    title: str
    outcome: str | None
    value: float


class Dot(NamedTuple):
    x: float
    y: float
    off_scale: bool
    measured: Measurement


class Tick(NamedTuple):
    at: float
    label: str


@dataclass(frozen=True)
class Chart:
    scale: Scale
    measured: int
    best: Measurement | None
    last_kept: Measurement | None  # a loop may keep a change that measured worse, for being simpler
    dots: list[Dot]
    best_line: str  # an SVG path
    x_ticks: list[Tick]
    y_ticks: list[Tick]

    @property
    def off_scale(self) -> int:
        return sum(dot.off_scale for dot in self.dots)

    @property
    def outcomes(self) -> list[str | None]:
        return list(dict.fromkeys(dot.measured.outcome for dot in self.dots))


def charts_of(run: Run) -> list[Chart]:
    newest = run.items.filter(kind="attempt").order_by("-pk")[:MAX_ATTEMPTS]
    rows = newest.values_list("events", "ref", "title", "outcome", "facts__verdict")
    return charts(row[1:] for row in sorted(rows, key=lambda row: row[0][0]))


def charts(attempts: Iterable[tuple[str, str, str | None, dict[str, Any] | None]]) -> list[Chart]:
    """A chart for each scale, the newest first. Where nothing was measured, the changes are drawn."""
    measured, changed = defaultdict(list), defaultdict(list)
    for number, (ref, title, outcome, verdict) in enumerate(attempts, 1):
        verdict = verdict or {}
        if metric := verdict.get("metric"):
            better = _better(metric.get("direction") or "")
            scale = Scale(metric["name"], metric.get("unit") or "", better, verdict.get("segment"))
            measured[scale].append(Measurement(number, ref, title, outcome, _bounded(metric["value"])))
        elif "delta" in verdict:
            scale = Scale("Change", "%", "higher", verdict.get("segment"))
            changed[scale].append(Measurement(number, ref, title, outcome, _bounded(verdict["delta"] * 100)))
    series = sorted((measured or changed).items(), key=lambda pair: -pair[1][-1].number)
    return [_chart(scale, points) for scale, points in series[:MAX_CHARTS]]


def _better(direction: str) -> str | None:
    word = direction.lower()
    return "lower" if word.startswith(_LOWER) else "higher" if word.startswith(_HIGHER) else None


def _bounded(value: float) -> float:
    return max(-_LARGEST, min(value, _LARGEST))


def _records(points: Sequence[Measurement], better: str | None) -> list[Measurement]:
    """Each that was the best so far. One that was not kept sets no record, whatever it measured."""
    contenders = [point for point in points if point.outcome in ("won", None)]
    if better is None:
        return contenders
    if not any(point.outcome in ("won", "regress", "neutral") for point in points):
        contenders = [point for point in points if point.outcome != "broken"]  # nobody judged these
    sign = -1 if better == "lower" else 1
    records: list[Measurement] = []
    for point in contenders:
        if not records or sign * point.value >= sign * records[-1].value:
            records.append(point)
    return records


def _chart(scale: Scale, points: list[Measurement]) -> Chart:
    records = _records(points, scale.better)
    low, high = _range([point.value for point in points], [record.value for record in records])
    first, last = points[0].number - 0.5, points[-1].number + 0.5

    def x(number: float) -> float:
        return round(100 * (number - first) / (last - first), 2)

    def y(value: float) -> float:
        return round(100 * (high - max(low, min(value, high))) / (high - low), 2)

    drawn = {*points[:: math.ceil(len(points) / MAX_DOTS)], *records[-MAX_DOTS:]}
    steps = (f"H{x(record.number)}V{y(record.value)}" for record in records[1:])
    start = f"M{x(records[0].number)},{y(records[0].value)}" if records else ""
    # Wins come last, so that nothing is drawn over them.
    order = sorted(drawn, key=lambda point: (point.outcome == "won", point.number))
    return Chart(
        scale=scale,
        measured=len(points),
        best=records[-1] if records else None,
        last_kept=next((point for point in reversed(points) if point.outcome == "won"), None),
        dots=[Dot(x(point.number), y(point.value), not low <= point.value <= high, point) for point in order],
        best_line=start and "".join([start, *dict.fromkeys(steps), "H100"]),
        x_ticks=[Tick(x(tick), f"{tick:,.0f}") for tick in _ticks(first, last) if float(tick).is_integer()],
        y_ticks=[Tick(y(tick), f"{tick:,.7g}") for tick in _ticks(low, high)],
    )


def _range(values: list[float], records: list[float]) -> tuple[float, float]:
    """The values to show. One that diverged is left off the scale, where it would flatten all the others."""
    shown = values
    if len(values) >= 8:
        lower, _, upper = statistics.quantiles(values, n=4)
        reach = 4 * (upper - lower) or math.inf
        shown = [value for value in values if lower - reach <= value <= upper + reach] + records
    low, high = min(shown), max(shown)
    size = max(abs(low), abs(high))
    margin = (high - low) * 0.06 if high - low > max(size * 1e-9, 1 / _LARGEST) else max(size * 0.05, 1e-9)
    return low - margin, high + margin


def _ticks(low: float, high: float) -> list[float]:
    """Up to six round numbers."""
    least = (high - low) / 6
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * times for times in (1, 2, 5, 10, 20) if unit * times >= least)
    return [round(n * step / unit) * unit for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
