"""Canonical JSON (RFC 8785). The libraries for it refuse lone surrogates, which signed reports carry."""

import hashlib
import math
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any

_EXACT_IN_A_DOUBLE = 2**53


def canonical(value: Any) -> bytes:
    # backslashreplace writes a lone surrogate as JavaScript does: a lowercase \udXXX.
    return _text(value).encode("utf-8", "backslashreplace")


def sha256(value: Any) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()


def _text(value: Any) -> str:
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, dict):
        keys = sorted(value) if "".join(value).isascii() else sorted(value, key=_code_units)
        return "{" + ",".join([f"{encode_basestring(key)}:{_text(value[key])}" for key in keys]) + "}"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, (int, float)):
        return _number(value)
    if isinstance(value, (list, tuple)):
        return "[" + ",".join([_text(inner) for inner in value]) + "]"
    if value is None:
        return "null"
    raise TypeError(f"{type(value).__name__} is not JSON")


def _code_units(key: str) -> bytes:
    return key.encode("utf-16-be", "surrogatepass")


def _number(number: float) -> str:
    """ECMAScript's Number::toString. Python picks the same digits but other places for the exponent."""
    if isinstance(number, int) and abs(number) <= _EXACT_IN_A_DOUBLE:
        return str(number)
    number = float(number)
    if not math.isfinite(number):
        raise ValueError(f"{number} is not JSON")
    if number == 0:
        return "0"
    digits = Decimal(repr(number)).normalize()
    return format(digits, "f" if -7 < digits.adjusted() < 21 else "e")
