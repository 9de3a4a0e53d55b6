"""Measurements as people write them: `0,97`, `1,234.5`, `92%`, `12 ms`, `$1.2k`, `0.97 ± 0.01`, `38/50`."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kb.text import units

_MISSING = frozenset(["", "-", "--", "---", "–", "—", "?", "null", "none", "nil", "na", "n/a", "#n/a", "tbd"])
_NOT_FINITE = frozenset(["nan", "inf", "-inf", "+inf", "infinity", "-infinity"])
_NUMBER = re.compile(
    r"(?:[~≈']|about |approx\.? )?(?P<sign>[-+−]?)[$€£]?\s?(?P<inner_sign>-?)"
    r"(?P<digits>(?:\d+(?:[\s'’_]\d{3})*(?:[.,]\d+)*\.?|[.,]\d+))(?P<exponent>[eE][-+]?\d+)?"
    r"\s?(?P<unit>[%×€$£]|(?:[^\W\d_]{1,10}|(?<= )[a-z]+_[a-z_]+)(?:/[^\W\d_]{1,10})?)?"
    r"(?:(?<=[a-z]) ?@ ?\w+)?"  # how it was measured, as in 120 tps@batch8
    r"\s*(?:(?:±|\+/?-).*|\(.*\)|[↑↓*✅])?"
)
_FRACTION = re.compile(r"[*`]*(\d{1,9}(?:\.\d{1,9})?) ?/ ?([1-9]\d{0,8})[*`]*(?: ?\(.{0,30}\))?")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_MULTIPLES = {letter: units.MULTIPLES[letter.lower()] for letter in "kKM"}  # m may be minutes or metres


class Measurements(NamedTuple):
    values: list[float | None]
    unit: str | None
    guessed: int | None  # the index of a value such as 1,234, when nothing in the column tells how to read it


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING or cell.lower() in _NOT_FINITE


def is_number(cell: str) -> bool:
    return _match(cell) is not None


def out_of(cell: str) -> float | None:
    """The 50 of a score such as `38/50`."""
    score = _FRACTION.fullmatch(cell)
    return float(score[2]) if score else None


def is_zero(cell: str) -> bool:
    return not cell.strip("0.,")


def has_decimal_commas(cells: Sequence[str], *, by_default: bool) -> bool:
    marks = Counter(_decimal_mark(match["digits"]) for match in map(_match, cells) if match)
    return by_default if marks[","] == marks["."] else marks[","] > marks["."]


def with_decimal_point(cell: str) -> str:
    return cell.replace(",", ".") if re.fullmatch(r"-?\d+,\d+(?:[eE][-+]?\d+)?", cell) else cell


def read_column(cells: Sequence[str], *, decimal_comma: bool) -> Measurements:
    """Each cell's value in the column's first unit; None where it has none that can be compared."""
    matches = [_match(cell) for cell in cells]
    marks = Counter(_decimal_mark(match["digits"]) for match in matches if match)
    told = marks[","] != marks["."]
    usual = "," if marks[","] > marks["."] else "."
    guessed = None
    if not told:
        # Where commas are decimal marks, 1.200 is in doubt too. It is still read with a decimal point.
        doubtful = {n: m["digits"] for n, m in enumerate(matches) if m and _EITHER_WAY.fullmatch(m["digits"])}
        commas = [n for n, digits in doubtful.items() if "," in digits]
        guessed = next(iter(commas or (doubtful if decimal_comma else ())), None)
        usual = "," if decimal_comma and commas else "."
    written = (match["unit"] for match in matches if match)
    unit = next((unit for unit in written if unit and unit not in _MULTIPLES), None)
    return Measurements([match and _value(match, usual, unit) for match in matches], unit, guessed)


def _match(cell: str) -> re.Match[str] | None:
    if "/" in cell and (score := _FRACTION.fullmatch(cell)) and float(score[1]) <= int(score[2]):
        cell = f"{float(score[1]) / int(score[2]):.12f}"
    return _NUMBER.fullmatch(cell.strip("*`").translate(_FULL_WIDTH)) if len(cell) <= 60 else None


def _decimal_mark(digits: str) -> str | None:
    """The decimal mark that these digits prove, if they prove one."""
    marks = [character for character in digits if character in ".,"]
    if not marks or _EITHER_WAY.fullmatch(digits):
        return None
    if marks.count(marks[-1]) > 1:
        return "." if marks[-1] == "," else ","
    return marks[-1]


def _value(match: re.Match[str], usual_mark: str, unit: str | None) -> float | None:
    mark = _decimal_mark(match["digits"]) or usual_mark
    whole, _, fraction = match["digits"].partition(mark)
    _, *groups = re.split(r"\D", whole)
    if groups and len(groups[-1]) != 3:  # a version or a date, such as 1.2.3
        return None
    try:
        value = float(re.sub(r"\D", "", whole) + f".{fraction}{match['exponent'] or ''}")
    except ValueError:
        return None
    scale = _scale(match["unit"], unit)
    if scale is None or not math.isfinite(value * scale):
        return None
    return value * scale * (-1 if match["sign"] in ("-", "−") or match["inner_sign"] else 1)


def _scale(written: str | None, wanted: str | None) -> float | None:
    if written in _MULTIPLES:
        return _MULTIPLES[written]
    return units.ratio(written, wanted) if written and wanted else 1
