"""A JSON array of experiments, alone or as a field of one object."""

import json
import re
from typing import Any

from kb.protocol.errors import Refusal
from kb.protocol.wire import check_depth
from sync.imports.formats.json_lines import sheet_of
from sync.imports.log import Sheet, Undecided, Warnings


def claims(name: str, lines: list[str]) -> bool:
    """An object that spans lines, or is a .json file's only line and holds the array, is no JSON lines."""
    first, *others = [line for line in _bare(lines[:200]) if line.strip()] or [""]
    if re.match(r"\s*\[\s*[{\]]", first + "".join(others[:1])) or first.strip() == "{":
        return True
    return name.endswith(".json") and not others and re.match(r"\s*\{.*?:\s*\[\s*\{", first) is not None


def read(name: str, lines: list[str], warnings: Warnings) -> Sheet:
    try:
        document = json.loads("\n".join(_bare(lines)), strict=False)
        check_depth(document)
    except json.JSONDecodeError as error:
        raise Undecided(f"file: line {error.lineno} is not valid JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise Refusal("file: this JSON is nested too deeply, or holds too long a number") from None
    arrays = filter(_holds_objects, document.values() if isinstance(document, dict) else [document])
    entries: list[Any] = max(arrays, key=len, default=[])
    objects = [(number, entry) for number, entry in enumerate(entries, 1) if isinstance(entry, dict)]
    if len(objects) < len(entries):
        warnings.add(f"skipped: {len(entries) - len(objects):,} of the array's entries are not objects")
    warnings.unit = "element"
    return sheet_of(objects, warnings)


def _bare(lines: list[str]) -> list[str]:
    """With comments, and the fence that comes along from a chat, left blank."""
    return ["" if line.startswith(("```", "//", "#")) else line for line in lines]


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(entry, dict) for entry in value)
