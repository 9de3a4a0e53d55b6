"""The events that record a log's rows and ideas."""

from datetime import UTC, datetime
from typing import Any

from kb.protocol.items.item import MAX_BODY, MAX_TITLE
from kb.protocol.text import cut, one_line
from kb.protocol.times import stamp
from sync.imports.log import Idea, Row
from sync.imports.statuses import KEEP, PENDING

Event = dict[str, Any]

WRITER = "import"


class Recorder:
    """Collects the events of one run."""

    def __init__(self, *, run: str, actor: str) -> None:
        self.run = run
        self.actor = actor
        self.now = datetime.now(UTC)
        self.events: list[Event] = []

    def add(self, kind: str, body: dict[str, Any], *, at: datetime | None = None, subject: str = "") -> None:
        given = {name: value for name, value in body.items() if value is not None}
        self.events.append(
            {
                "at": stamp(at or self.now),
                "actor": self.actor,
                "kind": kind,
                "subject": subject or self.run,
                "body": {"run": self.run, **given},
            }
        )

    def start(self, *, campaign: str, about: list[str], at: datetime | None) -> None:
        direction = cut("; ".join(dict.fromkeys(about)), 2000)
        self.add("run_created", {"campaign": campaign, "mode": "hill_climb", "direction": direction}, at=at)

    def row(self, row: Row, *, champion: int) -> None:
        """`champion` counts the kept rows up to this one."""
        experiment, attempt = f"x-{row.number}", f"a-{row.number}"
        details = "\n".join(f"{name}: {cell}" for name, cell in row.details.items())
        self._experiment(experiment, row.description, details, at=row.at)
        if row.status == PENDING:
            return
        hypothesis = {"lane": WRITER, "hypothesis": cut(row.description, MAX_BODY)}
        self.add("attempt_recorded", hypothesis, at=row.at, subject=attempt)
        self.add("verdict", _verdict(row), at=row.at, subject=attempt)
        self.add(
            "experiment_finished",
            {"id": experiment, "result": "self-reported", "attempt": attempt},
            at=row.at,
        )
        if row.status == KEEP:
            self.add("champion_promoted", {"attempt": attempt, "seq": champion}, at=row.at)

    def idea(self, number: int, idea: Idea, *, is_new: bool) -> None:
        experiment = f"x-{number}"
        # A dead end often gives only the idea's name and why it failed: what the idea was must stay.
        if is_new or idea.state == "open":
            self._experiment(experiment, idea.title, idea.details)
        if idea.state == "dead_ends":
            self.add("experiment_dropped", {"id": experiment, "why": cut(idea.why, MAX_BODY)})
        elif idea.state == "done":
            self.add("experiment_finished", {"id": experiment, "result": cut(idea.why, 200)})

    def _experiment(self, experiment: str, text: str, details: str, *, at: datetime | None = None) -> None:
        title = cut(one_line(text), MAX_TITLE)
        if len(text) > MAX_TITLE:
            details = f"{text}\n{details}".strip()
        body = {"id": experiment, "title": title, "by": WRITER, "state": "queued"}
        self.add("experiment_added", {**body, "details": cut(details, MAX_BODY) or None}, at=at)


def _verdict(row: Row) -> dict[str, Any]:
    measured = None
    if row.metric and row.value is not None:
        measured = {name: part for name, part in row.metric._asdict().items() if part} | {"value": row.value}
    return {
        "verdict": row.word or row.status or "unknown",
        "self_reported": True,
        "reads_as": row.status,
        "metric": measured,
        "delta": row.delta,
        "worse": row.worse,
        "segment": row.segment,
        "reason": row.reason and cut(row.reason, 2000),
    }
