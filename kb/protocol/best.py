"""The one rule for a run's best: the last try that it kept, of those that have a measurement.

That is the code that the run stands on. A try that was not kept is never the best, whatever it measured.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from kb.protocol.tries import Try

LARGEST = 1e300  # so that no difference of two values overflows
_LOWER = ("low", "min", "less", "small", "down", "dec")
_HIGHER = ("high", "max", "more", "larg", "great", "up", "inc")
_NO_COUNT = re.compile(r"loss|bpb|perplexity|time|latency", re.IGNORECASE)


class Scale(NamedTuple):
    """Only measurements on one scale can be compared."""

    name: str
    unit: str
    better: str | None  # lower or higher, when a verdict says
    segment: int | None

    @classmethod
    def of(cls, metric: Mapping[str, Any], segment: int | None) -> "Scale":
        word = (metric.get("direction") or "").lower()
        better = "lower" if word.startswith(_LOWER) else "higher" if word.startswith(_HIGHER) else None
        return cls(metric["name"], metric.get("unit") or "", better, segment)

    @property
    def sign(self) -> int:
        return {"lower": -1, "higher": 1, None: 0}[self.better]


# Where a run has only changes, they are compounded from its start.
GAIN = Scale("Gain", "%", "higher", None)


class Point(NamedTuple):
    of: Try
    scale: Scale
    value: float
    kept: bool  # so it was the best from then on
    estimated: bool  # worked out from its change, because its verdict has no measurement
    record: bool  # kept, and better than all that were kept before it on its scale

    @property
    def words(self) -> str:
        """Such as `val_bpb 0.969686`, `time about 41.2 ms` or `+12.50% since its start`."""
        if self.scale == GAIN:
            return f"{self.value:+.2f}% since its start"
        value = f"about {self.value:,.6g}" if self.estimated else f"{self.value:,.10g}"
        return f"{self.scale.name} {value} {self.scale.unit}".strip()


def is_too_good(value: float, *, base: float | None, lower_is_better: bool, metric: str = "") -> bool:
    """Whether a loss or a time fell to nothing at once. A count may really reach 0."""
    if not (lower_is_better and base and base > 0):
        return False
    may_be_a_count = float(base).is_integer() and not _NO_COUNT.search(metric)
    return 0 <= value <= base / 1000 and not may_be_a_count


def stands(one: Try) -> bool:
    """Whether it can be its run's best. A rerun or a note changes no code, and a suspect win may cheat."""
    is_win = one.role == "try" and one.outcome == "won"
    return one.role == "baseline" or (is_win and not (one.suspect or one.is_outdone))


class Course:
    """A run's tries as points, in the order in which they ran."""

    def __init__(self, tries: Iterable[Try] = ()) -> None:
        self.points: list[Point] = []
        self.best: Point | None = None
        self._records: dict[Scale, Point] = {}
        self._signs: dict[str, int] = {}  # of the metrics whose verdicts name no direction
        for one in tries:
            self._add(one)

    @property
    def kept(self) -> list[Point]:
        """Each that was the best so far, of those that can be compared with the best."""
        return [point for point in self.points if self.best and point.kept and point.scale == self.best.scale]

    def gain_at(self, point: Point) -> float | None:
        """How much better a point is than the first on its scale that was kept, as a fraction."""
        if point.scale == GAIN:
            return point.value / 100
        start = next(one.value for one in self.points if one.kept and one.scale == point.scale)
        if not (start and point.scale.sign):
            return None
        gain = point.scale.sign * (point.value - start) / abs(start)
        return gain if abs(gain) < 1e12 else None

    def _add(self, one: Try) -> None:
        placed = self._measured(one, one.metric) if one.metric else self._estimated(one)
        if placed is None:
            return
        scale, value = placed[0], max(-LARGEST, min(placed[1], LARGEST))
        kept, earlier = stands(one), self._records.get(scale)
        record = kept and (earlier is None or not scale.sign or scale.sign * (value - earlier.value) > 0)
        self.points.append(point := Point(one, scale, value, kept, not one.metric, record))
        if kept:
            self.best = point
        if record:
            self._records[scale] = point

    def _measured(self, one: Try, metric: Mapping[str, Any]) -> tuple[Scale, float]:
        scale, value, best = Scale.of(metric, one.segment), metric["value"], self.best
        if best and best.scale == scale and one.delta and value != best.value:
            self._signs[scale.name] = 1 if (value > best.value) == (one.delta > 0) else -1
        return scale, value

    def _estimated(self, one: Try) -> tuple[Scale, float] | None:
        if one.delta is None:
            return None
        best = self.best
        if best and best.scale != GAIN and (sign := best.scale.sign or self._signs.get(best.scale.name)):
            base = best.value if one.base is None else one.base
            return best.scale, base + sign * one.delta * abs(base)
        gained = self._records[GAIN].value if GAIN in self._records else 0
        return GAIN, gained + one.delta * (100 + gained)
