"""How one run stands: its tries, its best and its largest wins."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from kb.engine.overview.best import GAIN, Point, Progress
from kb.engine.tried import Catalog, Entry, Past
from kb.engine.tried.catalog import Origin
from kb.protocol.errors import Refusal
from kb.protocol.times import parse_time, stamp

SINCE_RULE = "a span such as 90m, 12h, 7d or 2w, or a time such as 2026-10-20T08:00Z"
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_SPAN = re.compile(
    r"(?P<size>\d+(\.\d+)?) ?(?P<unit>[smhdw]|(sec|second|min|minute|hr|hour|day|week)s?)",
    re.IGNORECASE | re.ASCII,
)


class Since(NamedTuple):
    """Which tries are news. The default is all of them."""

    at: str = ""  # those that ended at this stamp or later
    seq: int = 0  # those that arrived after this `seq`, however long ago they ended
    only_corrected: frozenset[int] = frozenset()  # old tries that a correction gave a later `seq`

    @classmethod
    def of(cls, text: str | None) -> "Since":
        """From a time, or a span that ends now. No text, and `all`, are all time."""
        text = (text or "").strip()
        if text.lower() in ("", "all"):
            return cls()
        try:
            if span := _SPAN.fullmatch(text):
                unit = _UNITS[span["unit"][0].lower()]
                return cls(stamp(datetime.now(UTC) - timedelta(**{unit: float(span["size"])})))
            # In an address, the + of a time's zone arrives as a space.
            return cls(stamp(parse_time(re.sub(r"(?<=\d:\d\d) (?=\d\d(:?\d\d)?$)", "+", text))))
        except (ValueError, OverflowError):
            raise Refusal(f"since: must be {SINCE_RULE}") from None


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
    def outcomes(self) -> Counter[str]:
        return outcomes_of(self.tries)

    @cached_property
    def wins(self) -> list[Entry]:
        return sorted((one for one in self.tries if one.outcome == "won"), key=size_of_win, reverse=True)

    @cached_property
    def _bounds(self) -> tuple[Since, Since]:
        stamps, seqs = [one.updated_at for one in self.tries] or [""], [one.seq for one in self.tries] or [0]
        return Since(min(stamps), min(seqs)), Since(max(stamps), max(seqs))

    def since(self, since: Since) -> list[Entry]:
        first, last = self._bounds
        if first.at >= since.at and first.seq > since.seq and not since.only_corrected:
            return self.tries
        if last.at < since.at or last.seq <= since.seq:
            return []
        return among(self.tries, since)


def outcomes_of(tries: list[Entry]) -> Counter[str]:
    """A baseline has no outcome, and is no try."""
    return Counter(one.outcome for one in tries if one.outcome)


def among(tries: list[Entry], since: Since) -> list[Entry]:
    if since == Since():
        return tries
    at, seq, only_corrected = since
    return [one for one in tries if one.seq > seq and one.updated_at >= at and one.id not in only_corrected]


def size_of_win(win: Entry) -> tuple[float, tuple[str, int]]:
    return win.delta or 0, win.order


_standings: WeakKeyDictionary[Catalog, dict[Origin, Standing]] = WeakKeyDictionary()


def standings(past: Past) -> dict[Origin, Standing]:
    """Of each run that has tries or queued ideas. Only a run that has changed is worked out again."""
    found = {}
    with past.held.lock:
        kept = _standings.setdefault(past.held, {})
        for origin, run in past.runs().items():
            known = kept.get(origin)
            if known is None or known.version != run.version:
                queued = [one for one in run.by_row.values() if one.queued]
                known = kept[origin] = Standing(run.version, run.campaign, run.entries, queued)
            found[origin] = known
    return found
