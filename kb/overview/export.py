"""Every try as a row, for pandas or a spreadsheet."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from kb.access import Access
from kb.engine.tried import Past
from kb.models import Item
from kb.overview.summary import named_try, past_for
from kb.protocol.batches import batched
from kb.protocol.items import Facts
from kb.protocol.text import one_line
from kb.protocol.tries import Try

COLUMNS = (
    *("id", "campaign", "rig", "run", "number", "at", "title", "outcome", "metric", "delta", "base"),
    *("metric_name", "unit", "direction", "segment", "changes", "kept_since", "reported_by", "doubted"),
    *("reason", "description", "role", "strength", "estimate", "suspect", "ideas"),
)
_AT_ONCE = 500
# Some spreadsheets read the full-width signs as the plain ones.
_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")

Row = dict[str, Any]


def export_for(
    access: Access, *, campaigns: list[str] | None, format: str, mark: bool = False
) -> HttpResponse:
    """As `csv` or `jsonl`. Without the byte order `mark`, Excel does not read a file as UTF-8."""
    rows = rows_of(past_for(access, campaigns))
    text, kind = (as_csv(rows), "text/csv") if format == "csv" else (as_jsonl(rows), "application/jsonl")
    response = HttpResponse(("\ufeff" if mark else "") + text, content_type=f"{kind}; charset=utf-8")
    response["Content-Disposition"] = str(content_disposition_header(True, f"tries.{format}"))
    return response


def rows_of(past: Past) -> Iterator[Row]:
    """Run by run, each from its first try. A baseline is no try, but takes up a `number`."""
    for run in past.runs.values():
        tries = [one for one in run.tries[:] if one.role != "baseline"]
        for some in batched(tries, _AT_ONCE):
            facts = dict(Item.objects.filter(pk__in=[one.id for one in some]).values_list("pk", "facts"))
            yield from (_row(one, facts[one.id], past) for one in some)


def _row(one: Try, facts: Facts, past: Past) -> Row:
    metric = one.metric or {}
    said = facts.get("description") or facts.get("hypothesis") or one.title
    details = facts.get("details") or ""
    row = {
        **named_try(one, past, here=None),
        **{"rig": one.rig, "number": one.number, "segment": one.segment, "doubted": bool(one.doubted)},
        **{"metric": metric.get("value"), "metric_name": metric.get("name")},
        **{"unit": metric.get("unit"), "direction": metric.get("direction")},
        **{"reported_by": one.reported_by, "reason": one.reason},
        "description": details if details.startswith(said) else f"{said}\n{details}".rstrip("\n"),
    }
    return {name: row[name] for name in COLUMNS}


def as_jsonl(rows: Iterable[Row]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_csv(rows: Iterable[Row]) -> str:
    written = io.StringIO()
    writer = csv.writer(written)
    writer.writerow(COLUMNS)
    writer.writerows(map(_cell, row.values()) for row in rows)
    return written.getvalue()


def _cell(value: Any) -> Any:
    """A text that a spreadsheet would run gets a leading apostrophe. A negative number stays a number."""
    if isinstance(value, list):
        return one_line(json.dumps(value, ensure_ascii=False))
    if not isinstance(value, str):
        return value
    line = one_line(value)
    return f"'{line}" if line.startswith(_FORMULA) else line
