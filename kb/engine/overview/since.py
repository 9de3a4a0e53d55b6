"""Which tries are news."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from kb.protocol.errors import Refusal
from kb.protocol.times import parse_time, stamp
from kb.protocol.tries import Try

SINCE_RULE = "a span such as 90m, 12h, 7d or 2w, or a time such as 2026-10-20T08:00Z"
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_SPAN = re.compile(
    r"(?P<size>\d+(\.\d+)?) ?(?P<unit>[smhdw]|(sec|second|min|minute|hr|hour|day|week)s?)",
    re.IGNORECASE | re.ASCII,
)


class Since(NamedTuple):
    """The default is all time."""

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

    def among(self, tries: Iterable[Try]) -> list[Try]:
        at, seq, only_corrected = self
        return [
            one for one in tries if one.seq > seq and one.updated_at >= at and one.id not in only_corrected
        ]
