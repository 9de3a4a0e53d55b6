"""JSON: an array of objects, or one a line as pi-autoresearch writes. A config line opens a segment."""

import json
import re
from collections.abc import Iterable
from typing import Any

from kb.protocol.errors import Refusal
from kb.protocol.events import MAX_DIFF
from kb.protocol.wire import check_depth
from kb.text.verdicts import BASELINE, NOTE, meaning_of
from sync.imports import directions
from sync.imports.columns import NAMES, roles_named
from sync.imports.log import Metric, Record, Sheet, Undecided, Warnings, key_of

_SETTINGS = ("params", "parameters", "hyperparameters", "hyperparams", "hparams", "config")
_EXPERIMENTS = ("run", "result", "experiment", "iteration", "trial", "baseline")


def claims(name: str, lines: list[str]) -> bool:
    written = [line.lstrip() for line in _bare(lines[:200]) if line.strip()]
    is_named = name.endswith((".jsonl", ".ndjson", ".json"))
    return bool(written) and (is_named or re.match(r"\{|\[\s*[{\]]", "".join(written[:2])) is not None)


def read(name: str, lines: list[str], warnings: Warnings) -> Sheet:
    first, *others = (line.strip() for line in _bare(lines[:200]) if line.strip())
    holds_array = name.endswith(".json") and not others and re.match(r"\{.*?:\s*\[\s*\{", first)
    if first == "{" or re.match(r"\[\s*[{\]]", first + "".join(others[:1])) or holds_array:
        return sheet_of(_elements(lines, warnings), warnings)
    entries = ((number, _entry(line, number, warnings)) for number, line in enumerate(_bare(lines), 1))
    sheet = sheet_of(((number, entry) for number, entry in entries if entry is not None), warnings)
    comments = ((n, line.lstrip("#/ ")) for n, line in enumerate(lines, 1) if line.startswith(("#", "//")))
    sheet.notes += [(number, text) for number, text in comments if text]
    sheet.by_line = True
    return sheet


def sheet_of(entries: Iterable[tuple[int, dict[str, Any]]], warnings: Warnings) -> Sheet:
    """The records of JSON objects, each given with its line."""
    sheet = Sheet()
    metric = None
    segment = 0
    written_segment: object = None
    for number, entry in entries:
        kind = _text(entry.pop("type", None)).lower()
        if kind == "config":
            config = {key_of(name): _text(value) for name, value in entry.items()}
            metric = _metric(config, metric)
            segment += 1
            sheet.header_lines.append(number)
            sheet.commits_keeps_only = True
            if config.get("name"):
                sheet.about.append(config["name"])
        elif kind == "hook":
            continue
        elif meaning_of(kind) == NOTE and "status" not in entry:
            texts = (_text(entry.get(name)) for name in ("text", "content", kind, *NAMES["description"]))
            sheet.notes.append((number, next(filter(None, texts), _text(entry))))
        elif (kind in _EXPERIMENTS or "status" in entry or not kind) and roles_named(entry):
            previous, written_segment = written_segment, entry.pop("segment", written_segment)
            segment += written_segment != previous and (previous, written_segment) != (None, 0)
            declared = metric if "metric" in entry else None
            meaning = BASELINE if kind == "baseline" and "status" not in entry else None
            diff = entry.pop("diff") if _text(entry.get("diff")).startswith(("diff --git", "--- ")) else ""
            diff = diff if isinstance(diff, str) and len(diff) <= MAX_DIFF else ""
            sheet.add(Record(number, _cells(entry), segment, declared, meaning=meaning, diff=diff))
        else:
            warnings.add("skipped: not an experiment", number)
    return sheet


def _elements(lines: list[str], warnings: Warnings) -> list[tuple[int, dict[str, Any]]]:
    """The numbered objects of the file's array, or of the longest array in its one object."""
    try:
        check_depth(document := json.loads("\n".join(_bare(lines)), strict=False))
    except json.JSONDecodeError as error:
        raise Undecided(f"file: line {error.lineno} is not valid JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise Refusal("file: this JSON is nested too deeply, or holds too long a number") from None
    parts = document.values() if isinstance(document, dict) else [document]
    arrays = [part for part in parts if isinstance(part, list) and dict in map(type, part)]
    longest: list[Any] = max(arrays, key=len, default=[])
    elements, warnings.unit = list(enumerate(longest, 1)), "element"
    if skipped := [number for number, element in elements if not isinstance(element, dict)]:
        warnings.add("skipped: not an object", *skipped)
    return [(number, element) for number, element in elements if isinstance(element, dict)]


def _bare(lines: list[str]) -> list[str]:
    """With comments, and the fence that comes along from a chat, left blank."""
    return ["" if line.startswith(("```", "//", "#")) else line for line in lines]


def _entry(line: str, number: int, warnings: Warnings) -> dict[str, Any] | None:
    if not line.strip():
        return None
    try:
        entry = json.loads(line.rstrip(", "), strict=False)  # with NaN, as Python writes a diverged loss
        check_depth(entry)
    except (ValueError, RecursionError, Refusal):
        entry = None
    if not isinstance(entry, dict):
        warnings.add("skipped: not one whole JSON object", number)
        return None
    return entry


def _metric(config: dict[str, str], earlier: Metric | None) -> Metric:
    """A config line leaves as it was whatever it does not mention."""
    name = config.get("metric_name") or config.get("metric") or (earlier.name if earlier else "metric")
    same = earlier if earlier and earlier.name == name else Metric(name)
    direction = directions.spelled(config.get("best_direction") or config.get("direction", ""))
    return Metric(name, config.get("metric_unit") or same.unit, direction or same.direction)


def _cells(entry: dict[str, Any]) -> dict[str, str]:
    """The fields, then those of `metrics` under their own names. Notes become one text: their keys vary."""
    cells = {name: _text(value) for name, value in entry.items() if name not in ("metrics", "asi")}
    notes = entry.get("asi")
    if isinstance(notes, dict):
        cells["rollback_reason"] = _text(notes.pop("rollback_reason", "") or entry.get("rollback_reason"))
        cells["asi"] = "\n".join(f"{name}: {_text(note)}" for name, note in notes.items())
    elif notes:
        cells["asi"] = _text(notes)
    if isinstance(entry.get("values"), list) and "params" in entry:  # a study with several objectives
        entry["values"] = dict(enumerate(entry["values"]))
    for name in (*_SETTINGS, "value", "values"):
        if isinstance(entry.get(name), dict):
            del cells[name]
            prefix, text = ("params.", _setting) if name in _SETTINGS else (f"{name}_", _text)
            cells |= {f"{prefix}{inner}": text(value) for inner, value in entry[name].items()}
    flat = [name for name, value in entry.items() if not isinstance(value, dict)]
    if not any(key_of(name) in NAMES["metric"] or directions.named(name) for name in flat):
        for name in [name for name in cells if _holds_results(entry.get(name))]:
            del cells[name]
            cells |= {f"{name}.{inner}": _text(value) for inner, value in entry[name].items()}
    others = entry.get("metrics")
    for name, value in others.items() if isinstance(others, dict) else [("metrics", others)]:
        cells[f"metrics.{name}" if name in cells else name] = _text(value)
    return cells


def _holds_results(value: Any) -> bool:
    """Such as `"scores": {"recall": 0.6, "overall": 0.7}`."""
    return isinstance(value, dict) and all(isinstance(part, int | float | None) for part in value.values())


def _setting(value: Any) -> str:
    """A parameter that is null was chosen to be. One that was not set is absent."""
    return "None" if value is None else _text(value)


def _text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return ", ".join(value)
    if isinstance(value, str):
        return value.strip()
    return "" if value is None else json.dumps(value, ensure_ascii=False)
