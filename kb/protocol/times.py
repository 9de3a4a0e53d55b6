"""Times on the wire: UTC, to the millisecond, as 2026-10-20T08:14:05.000Z."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import BeforeValidator


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now_stamp() -> str:
    return stamp(datetime.now(UTC))


def parse_time(text: object) -> datetime:
    """An ISO 8601 time, in UTC and cut to the millisecond. One with no zone is UTC."""
    try:
        moment = text if isinstance(text, datetime) else datetime.fromisoformat(text)  # type: ignore[arg-type]
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("must be a time such as 2026-10-20T08:14:05.000Z") from None
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)


Time = Annotated[datetime, BeforeValidator(parse_time)]
