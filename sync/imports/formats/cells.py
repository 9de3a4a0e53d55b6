"""Splits a table's lines into cells."""

import csv
import re

from sync.imports.numbers import is_number

SPACES = "  "  # columns lined up with two or more spaces
SEPARATORS = ("\t", "|", ";", ",", SPACES)

_MOST_LINES_IN_A_CELL = 40
_MOST_CELLS = 10_000  # the rest of such a line stays in one piece


def split(line: str, separator: str) -> list[str]:
    """The cells of one line, with the spaces around them. A quote that is never closed is a character."""
    if separator == SPACES:
        return re.split(r"\s{2,}", line.strip())
    if separator == " ":
        return line.split(maxsplit=_MOST_CELLS)
    if separator == "\t" and separator not in line and line.count("\\t") > 1:
        line = line.replace("\\t", separator)  # echoed by a shell that left each \t as it was
    if separator == "|":
        inner = line.strip().removeprefix("|").removesuffix("|")
        return [_unmarked(cell.replace("\\|", "|")) for cell in re.split(r"(?<!\\)\|", inner)]
    return ('"' in line and _quoted(line, separator)) or line.split(separator, _MOST_CELLS)


def split_at(lines: list[str], start: int, separator: str, width: int) -> tuple[list[str], int]:
    """The cells of the row that starts at `lines[start]`, and the index of the line after it."""
    line = lines[start]
    if line.count('"') % 2 and separator in ("\t", ";", ",") and _quoted(line, separator) is None:
        for end in range(start + 1, min(start + _MOST_LINES_IN_A_CELL, len(lines))):
            # A stray quote must not swallow the rows up to the next one.
            if _is_whole_row(line, separator, width) and _is_whole_row(lines[end], separator, width):
                break
            if lines[end].count('"') % 2:
                if cells := _quoted("\n".join(lines[start : end + 1]), separator):
                    return cells, end + 1
                if _quoted("\n".join(lines[start : end + 1]) + '"', separator) is None:
                    break
    return split(line, separator), start + 1


def _quoted(text: str, separator: str) -> list[str] | None:
    try:
        return next(
            csv.reader([text], delimiter=separator, strict=True, skipinitialspace=f'{separator} "' in text)
        )
    except csv.Error:
        return None


def _is_whole_row(line: str, separator: str, width: int) -> bool:
    cells = line.split(separator)
    return len(cells) >= width and any(is_number(cell.strip()) for cell in cells)


def _unmarked(cell: str) -> str:
    """A Markdown cell without the bold or code marks around the whole of it."""
    text = cell.strip()
    for mark in ("**", "`"):
        if text.startswith(mark) and text.endswith(mark) and text.count(mark) == 2:
            return text[len(mark) : -len(mark)]
    return cell
