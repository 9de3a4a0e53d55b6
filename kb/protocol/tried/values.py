"""Numbers as people write them in logs: `0.04`, `4e-2`, `4%`, `262K`, `16,384`, `2**14`, `1/8`."""

import math
import re

_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,15}(?:\.\d{1,15})?|\.\d{1,15})"
_NUMBER = rf"-?{_DIGITS}(?:e[-+]?\d{{1,2}}(?!\d)|(?:\*\*|\^)-?\d{{1,2}}(?!\d)|/[1-9]\d{{0,8}})?"
# A number that is not the end of a name, such as `beta2`, with its unit, such as `4x` or `30ms`.
VALUE = rf"(?<![a-z\d_.^]){_NUMBER}(?:%|[a-zµμ]{{1,3}}(?![a-z\d_])|(?![a-z\d_]))"

_PARTS = re.compile(r"(?P<base>-?[\d.]+(?:e[-+]?\d+)?)(?:(?P<sign>\*\*|\^|/)(?P<other>-?\d+))?(?P<unit>.*)")
_SCALES = {"%": 0.01, "k": 1e3, "m": 1e6, "kb": 1e3, "mb": 1e6, "gb": 1e9, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


def number(written: str) -> float:
    """The value of a text that `VALUE` matched."""
    parts = _PARTS.fullmatch(written.lower().replace(",", ""))
    assert parts is not None
    value = float(parts["base"])
    if parts["sign"] == "/":
        value /= int(parts["other"])
    elif parts["sign"] and 0 < value <= 100:
        value **= int(parts["other"])
    return value * _SCALES.get(parts["unit"], 1)


def same(one: float | None, other: float | None) -> bool:
    return one is not None and other is not None and math.isclose(one, other, rel_tol=1e-9)


def way(before: float, after: float) -> int:
    return 0 if same(before, after) else 1 if after > before else -1
