"""A run's events as lines to read."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet
from pydantic import BaseModel

from kb import journal
from kb.models import Item, Run
from kb.protocol.errors import Refusal
from kb.protocol.events import Event, parse_event
from kb.protocol.names import spoken
from kb.protocol.outcomes import verdict_words
from kb.protocol.text import cut, one_line
from kb.protocol.times import Time
from kb.protocol.wire import checked

MAX_LINES = 200
MAX_LINE = 300

_ADVISORS = ("teachers:", "auditor:", "panel:")
_PROBLEMS = "field_notes_problems"


class EventLine(NamedTuple):
    at: datetime
    actor: str
    text: str
    marked: Item | None = None  # the event's item, if it is retracted or doubted


class _Problems(BaseModel):
    by: str
    problems: list[str] | str


class _ProblemsEvent(BaseModel):
    at: Time
    actor: str
    body: _Problems


def events_of(run: Run) -> QuerySet[Any, dict[str, Any]]:
    """The run's events that have a line, the newest first."""
    return journal.events_of(run, *_WORDS, _PROBLEMS).order_by("-number").values_list("data", flat=True)


def lines_of(run: Run, events: Iterable[dict[str, Any]]) -> list[EventLine]:
    # The run's own marks are in the page's heading, and are not repeated on each line.
    others = run.items.marked().exclude(kind="run").only("run", "events", "retracted", "doubted")
    items = [] if run.retracted else others
    marked = {number: item for item in items for number in item.events}
    return [line._replace(marked=marked.get(data["id"])) for data in events if (line := _line(data))]


def _line(data: dict[str, Any]) -> EventLine | None:
    try:
        event = parse_event(data)
        if event is None:
            return _problems_line(checked(_ProblemsEvent, data))
    except Refusal:
        return None
    return EventLine(event.at, event.actor, cut(one_line(_WORDS[event.kind](event)), MAX_LINE))


def _problems_line(event: _ProblemsEvent) -> EventLine:
    by, problems = event.body.by, event.body.problems
    whose = "field notes" if by == "planner" else f"the field notes of {by}"
    listed = problems if isinstance(problems, str) else "; ".join(problems)
    return EventLine(event.at, event.actor, cut(f"{whose}: {listed}", 4000))


def _noted(event: Event) -> str:
    note = event.body
    return f"{f'{note.by} ' if note.by.startswith(_ADVISORS) else ''}noted ({note.kind}): {note.text}"


def _judged(event: Event) -> str:
    return f"attempt {event.subject}: {spoken(verdict_words(event.body.model_dump(exclude_none=True)))}"


def _with(words: str, detail: str | None) -> str:
    return f"{words}: {detail}" if detail else words


_WORDS: dict[str, Callable[[Event], str]] = {
    "run_created": lambda e: f"started the run ({spoken(e.body.mode)})",
    "run_status": lambda e: _with(f"the run is {e.body.status}", e.body.reason),
    "champion_promoted": lambda e: f"attempt {e.body.attempt} became the best so far",
    "trial_started": lambda e: _with(
        f"{e.body.lane} began trial {e.body.trial}", e.body.focus or e.body.family
    ),
    "trial_finished": lambda e: _with(f"trial {e.body.trial} ended ({spoken(e.body.stopped)})", e.body.error),
    "journal_note": _noted,
    "research_note": lambda e: f"wrote a research note: {e.body.text}",
    "research_doc": lambda e: f"{e.body.change} the document {e.body.path}",
    "experiment_added": lambda e: f"added experiment {e.body.id}: {e.body.title}",
    "experiment_finished": lambda e: f"experiment {e.body.id} finished ({spoken(e.body.result)})",
    "experiment_dropped": lambda e: f"dropped experiment {e.body.id}: {e.body.why}",
    "attempt_recorded": lambda e: f"recorded attempt {e.subject}: {e.body.hypothesis}",
    "verdict": _judged,
    "source_fetched": lambda e: f"read {e.body.title or e.body.url}",
    "claim_added": lambda e: f"claimed ({'verified' if e.body.verified else 'draft'}): {e.body.text}",
    "hypothesis_added": lambda e: f"added a hypothesis: {e.body.text}",
    "finding_added": lambda e: f"found: {e.body.statement}",
    "research_digest": lambda e: "wrote a digest",
    "research_final": lambda e: "wrote the final report",
}
