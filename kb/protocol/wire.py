"""Reads JSON from outside, within limits, and checks it against a model."""

import json
import math
import re
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from kb.protocol.errors import Refusal, TooLarge, first_problem

MAX_BODY_BYTES = 32 * 2**20
MAX_DEPTH = 64
# Commas and opening brackets outside strings. A value of three bytes takes a hundred in memory.
MAX_MARKS = 3_000_000

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)

Model = TypeVar("Model", bound=BaseModel)


def load_json(raw: bytes | str) -> Any:
    """Any JSON value that JavaScript could have written, at most `MAX_DEPTH` deep."""
    try:
        text = raw if isinstance(raw, str) else raw.decode(json.detect_encoding(raw), "surrogatepass")
        check_count(text)
        value = json.loads(text, parse_float=_finite, parse_constant=_finite, parse_int=_whole)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise Refusal(f"not valid JSON: {error}") from None
    check_depth(value)
    return value


def load_object(raw: bytes | str) -> dict[str, Any]:
    value = load_json(raw)
    if not isinstance(value, dict):
        raise Refusal("the body must be a JSON object")
    return value


def check_count(text: str) -> None:
    """Refuse JSON of too many values before it is parsed."""

    def marks(start: int, end: int) -> int:
        return text.count(",", start, end) + text.count("[", start, end) + text.count("{", start, end)

    if len(text) <= MAX_MARKS or (left := marks(0, len(text))) <= MAX_MARKS:
        return
    in_strings = 0
    for number, string in enumerate(_STRING.finditer(text)):
        in_strings += marks(*string.span())
        if number > MAX_MARKS // 4:  # the rest is taken as values: reading on would take seconds
            break
    if left - in_strings > MAX_MARKS:
        raise TooLarge(f"the JSON holds more than {MAX_MARKS:,} values: send less at a time")


def check_depth(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, (dict, list))
        ]
        if not level:
            return
    raise _too_deep()


def checked(model: type[Model], data: object, *, prefix: str = "") -> Model:
    """`data` as a `model`, or a refusal that names the first bad field."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise Refusal(prefix + first_problem(error)) from None


def _too_deep() -> Refusal:
    return Refusal(f"JSON is nested more than {MAX_DEPTH} levels deep")


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


def _whole(text: str) -> int:
    _finite(text)
    return int(text)
