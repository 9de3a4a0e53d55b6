"""Taking times, and printing each figure beside its baseline."""

import math
import os
import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

Name = TypeVar("Name")

HEADING = (
    f"{'':<27}{'database':<9}{'items':>10}{'product':>13}{'baseline':>13}{'ratio':>8}{'reach':>7}{'load':>12}"
)


class Wrong(Exception):
    """The product did not do the work that was timed."""


@dataclass(frozen=True)
class Figure:
    work: str
    database: str
    items: int
    unit: str
    product: float
    baseline: float | None = None
    reach: float | None = None  # the most that product / baseline should be
    note: str = ""

    def line(self) -> str:
        baseline = ratio = verdict = ""
        if self.baseline:
            baseline, ratio = f"{self.baseline:,.1f} {self.unit}", f"{self.product / self.baseline:.3f}"
            if self.reach:
                verdict = "holds" if self.product <= self.reach * self.baseline else "MISS"
        product = f"{self.product:,.1f} {self.unit}"
        return (
            f"{self.work:<27}{self.database:<9}{self.items:>10,}{product:>13}{baseline:>13}{ratio:>8}"
            f"{self.reach or '':>7} {verdict:<6}{os.getloadavg()[0]:>5.1f}  {self.note}"
        ).rstrip()


def timed(work: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def in_turns(timings: Mapping[Name, Callable[[], float]], *, rounds: int) -> dict[Name, float]:
    """The median of each timing, in milliseconds. They take turns, so that a busy machine slows all alike."""
    taken = [[timing() for timing in timings.values()] for _ in range(rounds)]
    medians = (1000 * statistics.median(seconds) for seconds in zip(*taken, strict=True))
    return dict(zip(timings, medians, strict=True))


def p95(values: Iterable[float]) -> float:
    ordered = sorted(values)
    return ordered[math.ceil(0.95 * len(ordered)) - 1]
