"""How a log was read, as it may be shown."""

from typing import Any

from kb.protocol.errors import Refusal
from kb.protocol.items.item import MAX_TITLE
from kb.protocol.outcomes import outcome_of
from kb.protocol.text import cut, one_line, storable
from kb.text.verdicts import PENDING
from sync import ledgers
from sync.imports.columns import ColumnRoles
from sync.imports.contents import Log, Results
from sync.imports.events import verdict_of
from sync.imports.formats import read_log
from sync.imports.log import Row, Warnings
from sync.imports.request import PreviewRow

ROWS = 20

_IDEA_OUTCOMES = {"open": "open", "dead_ends": "dropped", "done": "unclear"}


def shown(value: Any) -> Any:
    """As it would be stored: without secrets, and without what was redacted."""
    return ledgers.fit_to_store(storable(value))[0]


def columns_in(name: str, content: bytes) -> list[str]:
    """The columns to choose from, for a log that is refused as it stands."""
    try:
        sheet = read_log(name, content, Warnings())
    except Refusal:
        return []
    return shown(ColumnRoles(sheet).names)


def preview(log: Log, numbers: list[int], warnings: Warnings) -> dict[str, Any]:
    """What a dry run adds to the answer: the first rows, and the columns to choose from."""
    whole = [(r.description, r.text, r.details) for r in log.rows] if isinstance(log, Results) else log.ideas
    if secrets := ledgers.fit_to_store([list(texts) for texts in whole])[1]:
        warnings.add(f"secrets will be replaced before they are stored: {', '.join(sorted(set(secrets)))}")
    if isinstance(log, Results):
        header = log.columns and log.columns.names
        if log.sheet.reader != "agent":
            return {"preview": list(map(_previewed, log.rows[:ROWS])), "header": header}
        sources = (
            f"lines {r.line}-{r.last_line}: {cut(one_line(shown(r.text)), 400)}" for r in log.sheet.records
        )
        rows = [{**_previewed(row), "source": source} for row, source in zip(log.rows, sources, strict=True)]
        return {"preview": rows, "header": header}
    rows = [
        {
            "row": n,
            "title": _title(idea.title),
            "outcome": _IDEA_OUTCOMES[idea.state],
            "value": None,
            "delta": None,
        }
        for n, idea in zip(numbers, log.ideas[:ROWS], strict=False)
    ]
    return {"preview": rows}


def _previewed(row: Row) -> PreviewRow:
    outcome = outcome_of(None if row.status == PENDING else verdict_of(row))
    return PreviewRow(
        row=row.number, title=_title(row.description), outcome=outcome, value=row.value, delta=row.delta
    )


def _title(text: str) -> str:
    return cut(one_line(shown(text)), MAX_TITLE)
