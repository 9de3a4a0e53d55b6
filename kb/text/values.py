"""Numbers as people write them in logs: `0.04`, `4e-2`, `4%`, `262K`, `16,384`, `2**14`, `1/8`, `64 KiB`."""

import math
import re
from typing import NamedTuple

from kb.text.units import BYTES, MULTIPLES, SECONDS

_SCALES = {"%": 0.01, **MULTIPLES, **BYTES, **SECONDS}

_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,15}(?:\.\d{1,15})?|\.\d{1,15})"
_NUMBER = rf"-?{_DIGITS}(?:e[-+]?\d{{1,2}}(?!\d)|(?:\*\*|\^)-?\d{{1,2}}(?!\d)|/[1-9]\d{{0,8}})?"
# A number that is not the end of a name, such as `beta2`, with any short unit on it or a known one after it.
VALUE = (
    rf"(?<![a-z\d_.^])(?<!\w\[){_NUMBER}"
    rf"(?: ?%|(?: ?(?:{'|'.join(_SCALES)})s?(?!=)|[a-z]{{0,3}})(?![a-z\d_]))"
)

_WHOLE = re.compile(VALUE, re.IGNORECASE)
_PARTS = re.compile(r"(?P<base>-?[\d.]+(?:e[-+]?\d+)?)(?:(?P<sign>\*\*|\^|/)(?P<other>-?\d+))? ?(?P<unit>.*)")


class Amounts(NamedTuple):
    before: float
    after: float
    certain: bool  # false across units, and for what may be a flag such as `-9`


def number(written: str) -> float:
    """The value of a text that `VALUE` matched."""
    size, unit = _read(written)
    return size * _SCALES.get(unit, 1)


def change(before: str, after: str) -> Amounts:
    """Two values, read together: "10 to 5 ms" has one unit, and the `m` of "5m to 1h" is minutes."""
    (old, old_unit), (new, new_unit) = _read(before), _read(after)
    units = [old_unit, new_unit]
    if not SECONDS.keys().isdisjoint(units):
        units = ["min" if unit == "m" else unit for unit in units]
    if not all(units) and MULTIPLES.keys().isdisjoint(units):
        units = [old_unit or new_unit] * 2
    certain = old_unit == new_unit and min(old, new) >= 0
    return Amounts(old * _SCALES.get(units[0], 1), new * _SCALES.get(units[1], 1), certain)


def same(one: float | None, other: float | None) -> bool:
    return one is not None and other is not None and math.isclose(one, other)


def way(before: float, after: float) -> int:
    return 0 if same(before, after) else 1 if after > before else -1


def _read(written: str) -> tuple[float, str]:
    parts = _PARTS.fullmatch(written.lower().replace(",", ""))
    assert parts is not None
    size, unit = float(parts["base"]), parts["unit"]
    if parts["sign"] == "/":
        size /= int(parts["other"])
    elif parts["sign"] and 0.01 <= size <= 100:  # any other could overflow
        size **= int(parts["other"])
    return size, unit if unit in _SCALES else unit.removesuffix("s")


def amount(written: str | None) -> float | None:
    """The number that a whole value such as `2**14` or `"0.5"` stands for, if it is one."""
    bare = _bare(written or "")
    return number(bare) if _WHOLE.fullmatch(bare) else None


def values_in(text: str) -> set[str]:
    """The `value_key` of each number in it."""
    return set(map(value_key, _WHOLE.findall(text)))


def value_key(written: str) -> str:
    """The same for every spelling of one value."""
    value = amount(written)
    return "".join(_bare(written).casefold().split()) if value is None else f"{value + 0.0:.9g}"


def _bare(written: str) -> str:
    return re.sub(r"(?<=\d)_(?=\d)|(?<=[\d*]) (?=\*\*|\d)|(?<=\d)\.$", "", written.strip().strip("'\""))
