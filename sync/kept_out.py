"""Keeps redacted text out of later imports.

A long text is erased from every log. A short one may be harmless elsewhere, and so may all that a baseline's
row says. These are erased only from their own row, wherever it is imported again.
"""

import re
from typing import Any

from kb.models import Event, Ledger
from kb.models.rigs import CORRECTIONS
from kb.protocol.erasing import ALL_TEXT, erased, fingerprint_of, particular
from kb.protocol.text import one_line

Json = dict[str, Any]


class KeptOut:
    def __init__(self) -> None:
        redactions = Event.objects.in_own_ledger(CORRECTIONS).filter(kind="item_redacted")
        self._redactions: list[tuple[str | None, Json]] = list(redactions.values_list("run", "data__body"))
        self.everywhere = [
            fingerprint
            for _, body in self._redactions
            if not (body.get("baseline") and ALL_TEXT in body["fingerprints"])
            for fingerprint in particular(body["fingerprints"])
        ]

    def from_rows(self, events: list[Json], ledger: Ledger) -> list[Json]:
        """The events of one run, without the text that was redacted from the same rows."""
        for run, body in self._redactions if events else ():
            rows = _rows(events)
            after = erased([text for _, text in rows], body.get("rows", []))
            numbers = {number for (number, text), left in zip(rows, after, strict=True) if left != text}
            if (body["ledger"], run) == (ledger.pk, events[0]["body"].get("run")):
                numbers |= {_number(item["ref"]) for item in body["items"]}
            if numbers:
                events = [erased(e, body["fingerprints"]) if _row_of(e) in numbers else e for e in events]
        return events


def about_rows(events: list[Json]) -> Json:
    """What a redaction notes of the imported rows that these events record, to know them in another run."""
    texts = {text for _, text in _rows(events)}
    return {
        "rows": [fingerprint_of(text, only_whole=True) for text in texts],
        "baseline": any(event["body"].get("reads_as") == "baseline" for event in events),
    }


def _rows(events: list[Json]) -> list[tuple[str, str]]:
    """Each row's number with its description and other cells, and again with its measurement.

    A spreadsheet may rewrite the cells, and a new import may choose another metric, but rarely both.
    """
    measured = {_number(e["subject"]): e["body"].get("metric") for e in events if e["kind"] == "verdict"}
    rows = []
    for body in (event["body"] for event in events if event["kind"] == "experiment_added"):
        number, said = _number(body["id"]), one_line(body.get("description") or body["title"])
        if not re.fullmatch("[A-Za-z]{,12}", said):  # a word such as "baseline" is in everybody's log
            rows.append((number, f"{said}\n{body.get('details')}"))
            if metric := measured.get(number):
                rows.append((number, f"{said}\n{metric['value']}"))
    return rows


def _row_of(event: Json) -> str:
    return _number(event["body"].get("id") or event["subject"])


def _number(ref: str) -> str:
    """What a row's experiment and its attempt share."""
    return ref.removeprefix("x-").removeprefix("a-")
