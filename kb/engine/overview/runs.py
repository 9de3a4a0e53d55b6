"""How one run stands: its tries, its best and its largest wins."""

import statistics
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import pairwise, takewhile
from typing import NamedTuple

from kb.engine.overview.best import GAIN, Point, Progress
from kb.engine.tried import Entry, Past
from kb.engine.tried.catalog import Origin
from kb.protocol.times import parse_time

# A run's pace is that of this many of its last tries.
PACE_OF = 20
# Tries that were all recorded within this time came in one import, and were not seen to happen.
AT_ONCE = timedelta(seconds=10)


class Since(NamedTuple):
    """Which tries are news. The default is all of them."""

    at: str = ""  # those that ended at this stamp or later
    seq: int = 0  # those that arrived after this `seq`, however long ago they ended


@dataclass(frozen=True, eq=False)
class Standing:
    version: int
    campaign: str
    tries: list[Entry]  # oldest first, with its baselines
    queued: list[Entry]

    @cached_property
    def progress(self) -> Progress:
        return Progress(
            (
                one.outcome,
                {"metric": one.metric, "delta": one.delta, "base": one.base, "segment": one.segment},
            )
            for one in self.tries
        )

    @cached_property
    def kept(self) -> list[Point]:
        """Each that was the best so far, of those that can be compared with the best."""
        best = self.progress.best
        return [point for point in self.progress.points if best and point.kept and point.scale == best.scale]

    def gain_at(self, point: Point) -> float | None:
        """How much better one of `kept` is than the first, as a fraction."""
        if point.scale == GAIN:
            return point.value / 100
        start = self.kept[0].value
        if not (start and point.scale.sign):
            return None
        gain = point.scale.sign * (point.value - start) / abs(start)
        return gain if abs(gain) < 1e12 else None

    def try_at(self, point: Point) -> Entry:
        return self.tries[point.number - 1]

    @cached_property
    def wins(self) -> list[Entry]:
        return sorted((one for one in self.tries if one.outcome == "won"), key=size_of_win, reverse=True)

    @cached_property
    def crashes(self) -> list[Entry]:
        """The unbroken streak of crashes that its results end with, newest first."""
        ended = (one for one in reversed(self.tries) if one.outcome not in ("open", "dropped"))
        return list(takewhile(lambda one: one.outcome == "broken", ended))

    @cached_property
    def pace(self) -> timedelta | None:
        """The usual time between its tries. None when its last ones came all at once."""
        times = sorted(parse_time(one.updated_at) for one in self.tries[-PACE_OF:])
        if not times or times[-1] - times[0] < AT_ONCE:
            return None
        return statistics.median_low(later - earlier for earlier, later in pairwise(times))  # type: ignore[type-var]

    @cached_property
    def _bounds(self) -> tuple[Since, Since]:
        stamps, seqs = [one.updated_at for one in self.tries] or [""], [one.seq for one in self.tries] or [0]
        return Since(min(stamps), min(seqs)), Since(max(stamps), max(seqs))

    def since(self, since: Since) -> list[Entry]:
        first, last = self._bounds
        if first.at >= since.at and first.seq > since.seq:
            return self.tries
        if last.at < since.at or last.seq <= since.seq:
            return []
        return among(self.tries, since)


def among(tries: list[Entry], since: Since) -> list[Entry]:
    at, seq = since
    return tries if since == Since() else [one for one in tries if one.seq > seq and one.updated_at >= at]


def size_of_win(win: Entry) -> tuple[float, tuple[str, int]]:
    return win.delta or 0, win.order


_standings: dict[Origin, Standing] = {}


def standings(past: Past) -> dict[Origin, Standing]:
    """Of each run that has tries or queued ideas. Only a run that has changed is worked out again."""
    found = {}
    with past.held.lock:
        for origin, run in past.runs().items():
            known = _standings.get(origin)
            if known is None or known.version != run.version:
                queued = [one for one in run.by_row.values() if one.queued]
                known = _standings[origin] = Standing(run.version, run.campaign, run.entries, queued)
            found[origin] = known
    return found
