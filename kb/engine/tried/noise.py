"""How much a measurement varies when nothing has changed, estimated from what the logs already hold."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

OWNER = "the owner’s figure"
RERUNS = "reruns"
SAMPLES = "the log’s samples"
SAME_CHANGE = "the same change on the same base"
BASELINES = "baselines of runs that start alike"

_ROUGH, _WELL_KNOWN = 5, 30  # degrees of freedom


class Repeated(NamedTuple):
    """Measurements of one version of the code."""

    source: str
    values: list[float]


class Noise(NamedTuple):
    sd: float  # in the metric's unit. 0 for a deterministic metric
    measurements: int
    source: str
    freedom: int = _WELL_KNOWN
    small_step: float = 0  # how far its runs' smaller steps move the metric

    def margin(self, measured: int = 1, base_measured: int = 1) -> float:
        """A larger difference of two means is clear: about twice its own noise, more if `sd` is rough."""
        # A few measurements may agree by chance, so the run's small steps set a floor that soon falls away.
        sd = max(self.sd, 0.85 * self.small_step / self.freedom**1.5) if self.sd else 0
        return (2.35 if self.freedom < _ROUGH else 2) * sd * math.sqrt(1 / measured + 1 / base_measured)

    @property
    def words(self) -> str:
        if not self.sd:
            return f"none: the same code measures the same ({self.source})"
        count = f"{self.measurements:,} measurements, " if self.measurements else ""
        return f"about {self.sd:.2g} ({count}{self.source})"


def pooled(groups: Iterable[Repeated]) -> Noise | None:
    repeated = [group for group in groups if len(group.values) > 1]
    if not repeated:
        return None
    measurements = sum(len(group.values) for group in repeated)
    freedom = measurements - len(repeated)
    # `hypot` does not overflow where a sum of squares would.
    spread = math.hypot(*(off for group in repeated for off in _offsets(group.values)))
    sources = ", ".join(dict.fromkeys(group.source for group in repeated))
    sd = spread / math.sqrt(freedom)
    return Noise(sd, measurements, sources, freedom) if math.isfinite(sd) else None


def mean(values: Sequence[float]) -> float:
    """Exact for equal values, so that a deterministic metric has no noise at all."""
    return values[0] + fmean(value - values[0] for value in values)


def _offsets(values: Sequence[float]) -> list[float]:
    middle = mean(values)
    return [value - middle for value in values]
