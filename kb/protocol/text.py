"""Text that every store can hold, within its limits."""

import re
from collections.abc import Callable
from typing import Any

REDACTED = "[redacted]"
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_STEERING = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def cut(text: str, limit: int) -> str:
    """`text`, ending in an ellipsis and within `limit` when it is longer."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str) -> str:
    """Also without the characters that steer a terminal or turn the direction of writing."""
    line = " ".join(text.split())
    return line if line.isprintable() else _STEERING.sub("\ufffd", line)


def shortened(text: str, limit: int) -> str:
    """On one line. A longer text ends at a clause or a word, so that no name or number is cut in half."""
    if len(line := one_line(text)) <= limit:
        return line
    start = line[:limit]
    ends = (max(map(start.rfind, marks)) for marks in ((". ", "; ", ", ", " (", " - ", " — ", ": "), (" ",)))
    return line[: next((end for end in ends if end > limit * 0.6), limit - 1)] + "…"


def storable(value: Any) -> Any:
    """A JSON value with U+FFFD for each NUL and lone surrogate, which Postgres refuses."""
    if isinstance(value, str):
        return value if value.isascii() and "\x00" not in value else _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {storable(key): storable(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [storable(inner) for inner in value]
    return value


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with each of its texts changed. Its keys stay."""
    if isinstance(value, dict):
        return {key: with_texts(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_texts(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value


def counted(count: int, one: str, several: str = "") -> str:
    """Such as `1 row` or `2,500 rows`."""
    return f"{count:,} {one if count == 1 else several or f'{one}s'}"
