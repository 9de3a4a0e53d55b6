"""What each kind of event says about which item."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple

from kb.protocol.events import Event
from kb.protocol.items.item import MAX_BODY, MAX_TITLE, Facts
from kb.protocol.text import cut
from kb.protocol.times import parse_time, stamp

# Others are told to skip what is running, so a sender that falls silent must not hold a change for longer.
LONGEST_RUNNING = timedelta(hours=24)


class ItemUpdate(NamedTuple):
    kind: str
    ref: str
    facts: Facts  # laid over the item's facts; None takes a fact away
    creates: bool = True  # if false, the event is ignored unless its item exists already


def change_of(event: Event) -> ItemUpdate:
    return _CHANGES[event.kind](event)


def _said(event: Event, *, leaving: tuple[str, ...] = ()) -> Facts:
    """The body's fields. No item shows more of a text than MAX_BODY, so no more is kept."""
    fields: dict[str, Any] = event.body.model_dump(exclude=set(leaving))
    return {name: cut(value, MAX_BODY) if isinstance(value, str) else value for name, value in fields.items()}


def _given(event: Event, *, leaving: tuple[str, ...] = ()) -> Facts:
    return {name: value for name, value in _said(event, leaving=leaving).items() if value is not None}


def _of_a_try(event: Event) -> Facts:
    """The event's own `changes` are kept as `stated`, since the item's are worked out. A diff is not cut."""
    facts = _said(event, leaving=("id",))
    if "changes" in facts:
        facts["stated"] = facts.pop("changes")
    return facts | ({"diff": event.body.diff} if "diff" in facts else {})


def _work_in_progress(event: Event) -> ItemUpdate:
    running = [entry.model_dump(exclude_none=True) for entry in event.body.running]
    for entry, sent in zip(running, event.body.running, strict=True):
        entry["title"] = cut(entry["title"], MAX_TITLE)
        if parse_time(entry["until"]) - event.at > LONGEST_RUNNING:
            entry["until"] = stamp(event.at + LONGEST_RUNNING)
        if sent.changes:
            entry["changes"] = [change.model_dump() for change in sent.changes]  # with their nulls
    return _on_run(event, {"running": running or None})


def _lane_or_research(event: Event) -> str:
    return event.actor if event.actor.startswith("lane-") else "research"


def _on_run(event: Event, facts: Facts, *, creates: bool = False) -> ItemUpdate:
    assert event.run is not None
    return ItemUpdate("run", event.run, facts, creates)


def _journal_note(event: Event) -> ItemUpdate:
    facts = _said(event, leaving=("id",))
    facts["about"] = facts["about"] or {"type": "run", "id": event.run}
    return ItemUpdate("note", event.body.id, facts)


def _research_note(event: Event) -> ItemUpdate:
    facts = _said(event, leaving=("note",))
    return ItemUpdate(
        "note", f"rn-{event.body.note}", {**facts, "by": facts["by"] or "research", "about": None}
    )


def _research_doc(event: Event) -> ItemUpdate:
    doc = event.body
    facts: Facts = {"lane": doc.lane, "path": doc.path}
    if doc.change == "removed":
        facts["removed"] = {"trial": doc.trial}
    else:
        text = doc.text or ""
        size = (doc.bytes or len(text.encode())) if doc.clipped or len(text) > MAX_BODY else None
        facts |= {"text": cut(text, MAX_BODY), "cut_from_bytes": size, "removed": None}
    return ItemUpdate("doc", f"{doc.lane}/{doc.path}", facts)


_CHANGES: dict[str, Callable[[Event], ItemUpdate]] = {
    "run_created": lambda e: _on_run(e, {**_said(e, leaving=("campaign",)), "by": e.actor}, creates=True),
    "run_status": lambda e: _on_run(e, _said(e)),
    "champion_promoted": lambda e: _on_run(e, {"champion": _said(e)}),
    "trial_started": lambda e: ItemUpdate("trial", e.body.trial, _said(e, leaving=("trial",))),
    "trial_finished": lambda e: ItemUpdate(
        "trial", e.body.trial, {"ended": _given(e, leaving=("trial", "lane"))}, creates=False
    ),
    "journal_note": _journal_note,
    "research_note": _research_note,
    "research_doc": _research_doc,
    "experiment_added": lambda e: ItemUpdate("experiment", e.body.id, _of_a_try(e)),
    "experiment_finished": lambda e: ItemUpdate(
        "experiment", e.body.id, {**_said(e, leaving=("id",)), "dropped": None}, creates=False
    ),
    "experiment_dropped": lambda e: ItemUpdate(
        "experiment", e.body.id, {"dropped": _said(e)["why"], "result": None, "attempt": None}, creates=False
    ),
    "attempt_recorded": lambda e: ItemUpdate("attempt", e.subject, _of_a_try(e)),
    "attempt_diff": lambda e: ItemUpdate("attempt", e.subject, _of_a_try(e), creates=False),
    "work_in_progress": _work_in_progress,
    "verdict": lambda e: ItemUpdate("attempt", e.subject, {"verdict": _given(e)}, creates=False),
    "source_fetched": lambda e: ItemUpdate(
        "source", e.body.source, {**_said(e, leaving=("source",)), "by": _lane_or_research(e)}
    ),
    "claim_added": lambda e: ItemUpdate(
        "claim", e.body.claim, {**_said(e, leaving=("claim",)), "by": _lane_or_research(e)}
    ),
    "hypothesis_added": lambda e: ItemUpdate(
        "hypothesis", e.body.hypothesis, _said(e, leaving=("hypothesis",))
    ),
    "finding_added": lambda e: ItemUpdate(
        "finding", e.body.finding, {**_said(e, leaving=("finding",)), "by": _lane_or_research(e)}
    ),
    "research_digest": lambda e: ItemUpdate("report", "digest", {"text": _said(e)["report"]}),
    "research_final": lambda e: ItemUpdate("report", "final", {"text": _said(e)["report"]}),
}
