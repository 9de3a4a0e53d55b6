"""The one rule for a run's best: the last try that it kept, of those that have a measurement.

That is the code that the run stands on. A try that was not kept is never the best, whatever it measured.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

KEPT = ("won", None)  # a baseline has no outcome

LARGEST = 1e300  # so that no difference of two values overflows
_LOWER = ("low", "min", "less", "small", "down", "dec")
_HIGHER = ("high", "max", "more", "larg", "great", "up", "inc")

Attempt = tuple[str | None, Mapping[str, Any] | None]  # its outcome, and the body of its verdict


class Scale(NamedTuple):
    """Only measurements on one scale can be compared."""

    name: str
    unit: str
    better: str | None  # lower or higher, when a verdict says
    segment: int | None

    @property
    def sign(self) -> int:
        return {"lower": -1, "higher": 1, None: 0}[self.better]


class Point(NamedTuple):
    number: int  # its attempt's place in the run, from 1
    scale: Scale
    value: float
    kept: bool  # so it was the best from then on
    estimated: bool  # worked out from its change, because its verdict has no measurement
    record: bool  # kept, and better than all that were kept before it on its scale


# Where a run has only changes, they are compounded from its start.
GAIN = Scale("Gain", "%", "higher", None)


class Progress:
    """A run's attempts as points, in the order in which they ran."""

    def __init__(self, attempts: Iterable[Attempt] = ()) -> None:
        self.count = 0
        self.points: list[Point] = []
        self.best: Point | None = None
        self._records: dict[Scale, Point] = {}
        self._signs: dict[str, int] = {}  # of the metrics whose verdicts name no direction
        for outcome, verdict in attempts:
            self.add(outcome, verdict)

    @property
    def peak(self) -> Point | None:
        """An earlier kept try that measured better. A loop may keep a small loss for being simpler."""
        record = self.best and self._records[self.best.scale]
        return record if record and self.best and record.value != self.best.value else None

    def add(self, outcome: str | None, verdict: Mapping[str, Any] | None) -> Point | None:
        self.count += 1
        verdict = verdict or {}
        placed = self._measured(verdict) if verdict.get("metric") else self._estimated(verdict)
        if placed is None:
            return None
        scale, value = placed[0], max(-LARGEST, min(placed[1], LARGEST))
        kept, earlier = outcome in KEPT, self._records.get(scale)
        record = kept and (earlier is None or not scale.sign or scale.sign * (value - earlier.value) > 0)
        point = Point(self.count, scale, value, kept, not verdict.get("metric"), record)
        self.points.append(point)
        if kept:
            self.best = point
        if record:
            self._records[scale] = point
        return point

    def _measured(self, verdict: Mapping[str, Any]) -> tuple[Scale, float]:
        metric, best = verdict["metric"], self.best
        word = (metric.get("direction") or "").lower()
        better = "lower" if word.startswith(_LOWER) else "higher" if word.startswith(_HIGHER) else None
        scale = Scale(metric["name"], metric.get("unit") or "", better, verdict.get("segment"))
        if best and best.scale == scale and verdict.get("delta") and metric["value"] != best.value:
            self._signs[scale.name] = 1 if (metric["value"] > best.value) == (verdict["delta"] > 0) else -1
        return scale, metric["value"]

    def _estimated(self, verdict: Mapping[str, Any]) -> tuple[Scale, float] | None:
        delta, best = verdict.get("delta"), self.best
        if delta is None:
            return None
        if best and best.scale != GAIN and (sign := best.scale.sign or self._signs.get(best.scale.name)):
            base = best.value if verdict.get("base") is None else verdict["base"]
            return best.scale, base + sign * delta * abs(base)
        gained = self._records[GAIN].value if GAIN in self._records else 0
        return GAIN, gained + delta * (100 + gained)


def best_of(attempts: Iterable[Attempt]) -> Point | None:
    return Progress(attempts).best


def value_words(point: Point) -> str:
    """Such as `val_bpb 0.969686`, `time about 41.2 ms` or `+12.50% since its start`."""
    if point.scale == GAIN:
        return f"{point.value:+.2f}% since its start"
    value = f"about {point.value:,.6g}" if point.estimated else f"{point.value:,.10g}"
    return f"{point.scale.name} {value} {point.scale.unit}".strip()
