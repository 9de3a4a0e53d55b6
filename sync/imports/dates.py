"""Times as people and spreadsheets write them: `2026-03-01`, `01.03.2026`, `3/1/26 9:05 PM`, `1 Mar 2026`."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from kb.protocol.times import parse_time

# How each month's name starts in English, German, French, Spanish, Portuguese and Russian.
_MONTHS = """
jan|jän|ene|янв feb|fév|fev|фев mar|mär|mrz|мар apr|avr|abr|апр may|mai|ма[йя] jun|juin|июн jul|juil|июл
aug|aoû|ago|авг sep|set|сен oct|okt|out|окт nov|ноя dec|dez|déc|dic|дек
""".split()  # noqa: SIM905
_MONTH = rf"(?P<name>(?:{'|'.join(_MONTHS)})[^\W\d]{{0,6}})\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|er)?"
_YEAR = r"(?P<year>\d{4}|\d\d)(?![\d:])"
_DATES = [
    re.compile(rf"(?<![\w./-]){pattern}", re.I)
    for pattern in (
        r"(?P<year>\d{4})(?:[-/.年] ?)(?P<month>\d{1,2})(?:[-/.月] ?)(?P<day>\d{1,2})(?!\d)日?",
        rf"(?P<first>\d{{1,2}})(?P<mark>[-/.]) ?(?P<second>\d{{1,2}})(?P=mark) ?{_YEAR}",
        rf"{_DAY}\.?[-/ ]?(?:of |de )?{_MONTH},?[-/ ]?(?:de )?{_YEAR}",
        rf"{_MONTH}(?P<mark>[- ]){_DAY}(?:, ?|(?P=mark))(?:[\d:]{{8}} (?:[A-Z]{{3,4}} )?)?{_YEAR}",
        rf"(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
        # Only with its time, as in `20260301T120000Z`: eight digits alone may be a seed.
        r"(?P<iso>20\d\d(?:0\d|1[0-2])[0-3]\d[T_-][0-2]\d(?:[0-5]\d){1,2}Z?)\b",
    )
]
_CLOCK = re.compile(
    r"(?<![\d:+-])(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s?(?:([ap])\.?m\b\.?)?"
    r"\s?(?:UTC|GMT)?(?:([+-]\d\d):?(\d\d)?)?",
    re.I,
)
_EPOCH = re.compile(r"(\d{10})(?:\.?(\d{3})\d*|\.\d+)?")
_SERIAL = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?")  # a spreadsheet's count of days, for 1982 to 2091
_SERIAL_ZERO = datetime(1899, 12, 30, tzinfo=UTC)


class Moments(NamedTuple):
    values: list[datetime | None]
    guessed: int | None  # the index of a date such as 01/02/2026, when nothing tells its day from its month


def date_in(text: str) -> re.Match[str] | None:
    """The first date with a year that a text holds."""
    return next((match for pattern in _DATES if (match := pattern.search(text, 0, 300))), None)


def is_date(cell: str) -> bool:
    found = date_in(cell) if len(cell) <= 45 else None
    return found is not None and len(_CLOCK.sub("", cell.replace(found[0], "")).strip()) <= 12


def read_dates(cells: Sequence[str]) -> Moments:
    """Each cell's time in UTC. Day and month are in one order throughout a column."""
    by_day = [_moment(cell, day_first=True) for cell in cells]
    numbered = [n for n, cell in enumerate(cells) if re.search(r"(?<![\d./-])\d\d?[-/.] ?\d\d?[-/.]", cell)]
    if not numbered:
        return Moments(by_day, None)
    by_month = [_moment(cell, day_first=False) for cell in cells]
    if by_day.count(None) != by_month.count(None):
        return Moments(min(by_day, by_month, key=lambda values: values.count(None)), None)
    guessed = next((n for n in numbered if by_day[n] != by_month[n]), None)
    usual = [by_month, by_day] if "/" in cells[numbered[0]] else [by_day, by_month]
    return Moments(min(usual, key=_strangeness), guessed)


def _strangeness(moments: list[datetime | None]) -> tuple[bool, timedelta]:
    """Experiments lie in the past and close together, which a day read as a month undoes."""
    dated = [moment for moment in moments if moment]
    ahead = any(moment > datetime.now(UTC) + timedelta(days=1) for moment in dated)
    return ahead, sum((abs(later - earlier) for earlier, later in pairwise(dated)), timedelta())


def _moment(cell: str, *, day_first: bool) -> datetime | None:
    try:
        moment = _plain(cell) or _spelled(cell, day_first=day_first)
    except (ValueError, OverflowError):
        return None
    return moment if moment and 1970 <= moment.year < 2200 else None


def _plain(cell: str) -> datetime | None:
    if epoch := _EPOCH.fullmatch(cell):
        return datetime.fromtimestamp(float(f"{epoch[1]}.{epoch[2] or 0}"), UTC)
    if _SERIAL.fullmatch(cell):
        return _SERIAL_ZERO + timedelta(seconds=round(float(cell.replace(",", ".")) * 86_400))
    try:
        return parse_time(cell)
    except ValueError:
        return None


def _spelled(cell: str, *, day_first: bool) -> datetime | None:
    found = date_in(cell)
    if found is None:
        return None
    parts = found.groupdict()
    if "iso" in parts:
        return parse_time(found["iso"].upper())
    if "first" in parts:
        day, month = (int(found[name]) for name in ("first", "second")[:: 1 if day_first else -1])
    elif "name" in parts:
        day = int(found["day"])
        month = next(n for n, start in enumerate(_MONTHS, 1) if re.match(start, found["name"], re.I))
    else:
        day, month = int(found["day"]), int(found["month"])
    year = int(found["year"])
    moment = datetime(year if year > 99 else 2000 + year, month, day, tzinfo=UTC)
    if clock := _CLOCK.search(cell, 0, 300):
        hour, minute, second, half, zone_hours, zone_minutes = clock.groups("0")
        hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half in "pP")
        zone = timedelta(hours=abs(int(zone_hours)), minutes=int(zone_minutes))
        moment += timedelta(hours=hours, minutes=int(minute), seconds=int(second))
        moment += zone if zone_hours.startswith("-") else -zone
    return moment
