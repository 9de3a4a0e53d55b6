"""How much a measurement varies when nothing has changed, estimated from what the logs already hold."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

OWNER = "the owner’s figure"
RERUNS = "reruns"
SAMPLES = "the log’s samples"
SAME_CHANGE = "the same change on the same base"
BASELINES = "baselines of runs that start alike"

_ROUGH, _WELL_KNOWN = 5, 30  # degrees of freedom
# Levels of a metric are quarters of a doubling. A noise holds this many levels from where it was measured.
_REACH = 3
# A value within this many deviations of zero has no size to speak of, so all of those are one level.
_NEAR_ZERO = 20


class Repeated(NamedTuple):
    """Measurements of one version of the code."""

    source: str
    values: list[float]


class Noise(NamedTuple):
    sd: float  # in the metric's unit. 0 for a deterministic metric
    measurements: int
    source: str
    freedom: int = _WELL_KNOWN
    floor: float = 0  # stands in for an `sd` that may be too small. 0 when it is not needed
    by_level: Mapping[int, "Noise"] | None = None  # None if it holds everywhere

    def at(self, value: float) -> "Noise | None":
        """From measurements within about a factor of two: a loss of 4.5 wavers more than one of 1.5."""
        return self if self.by_level is None else self.by_level.get(_level(value, self.sd))

    def margin(self, measured: int = 1, base_measured: int = 1) -> float:
        """A larger difference of two means is clear: about twice its own noise, more if `sd` is rough."""
        sd = self.floor or self.sd
        return (2.4 if self.freedom < _ROUGH else 2) * sd * math.sqrt(1 / measured + 1 / base_measured)

    @property
    def words(self) -> str:
        if not self.sd:
            return f"none, since the same code measures the same ({self.source})"
        count = f"{self.measurements:,} measurements, " if self.measurements else ""
        return f"about {self.sd:.2g} ({count}{self.source})"


def pooled(groups: Iterable[Repeated], *, small_step: float) -> Noise | None:
    repeated = [group for group in groups if len(group.values) > 1]
    if not repeated or not math.isfinite((whole := _pooled(repeated, small_step)).sd):
        return None
    if not whole.sd:
        return whole
    near: defaultdict[int, list[Repeated]] = defaultdict(list)
    for group in repeated:
        level = _level(group.values[0], whole.sd)
        for reached in range(level - _REACH, level + _REACH + 1):
            near[reached].append(group)
    by_level = {
        level: whole if len(some) == len(repeated) else _pooled(some, small_step)
        for level, some in near.items()
    }
    return whole._replace(by_level=by_level)


def _pooled(repeated: Sequence[Repeated], small_step: float) -> Noise:
    measurements = sum(len(group.values) for group in repeated)
    freedom = measurements - len(repeated)
    # `hypot` does not overflow where a sum of squares would.
    spread = math.hypot(*(off for group in repeated for off in _offsets(group.values)))
    sources = ", ".join(dict.fromkeys(group.source for group in repeated))
    # A few measurements may agree by chance, so the runs' small steps set a floor that soon falls away.
    sd, floor = spread / math.sqrt(freedom), 0.8 * small_step / freedom**1.5
    floor = min(floor, sd * (1 + 20 / freedom**2))  # chance seldom makes them agree more closely than this
    return Noise(sd, measurements, sources, freedom, floor if 0 < sd < floor else 0)


def _level(value: float, sd: float) -> int:
    return round(4 * math.log2(min(max(abs(value), _NEAR_ZERO * sd), sys.float_info.max)))


def mean(values: Sequence[float]) -> float:
    """Exact for equal values, so that a deterministic metric has no noise at all."""
    return values[0] + fmean(value - values[0] for value in values)


def _offsets(values: Sequence[float]) -> list[float]:
    middle = mean(values)
    return [value - middle for value in values]
