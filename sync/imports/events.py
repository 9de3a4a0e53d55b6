"""The events that record a log's rows and ideas."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from kb.protocol.events import MAX_IDEAS
from kb.protocol.items.item import MAX_BODY, MAX_TITLE
from kb.protocol.text import cut, one_line
from kb.protocol.times import stamp
from kb.text.verdicts import BASELINE, CRASH, DISCARD, KEEP, MEASURE, PENDING, RERUN, SKIP, UNCLEAR, answer_of
from sync.imports.comparing import against_parent
from sync.imports.log import ListedIdea, Row
from sync.imports.request import TryFacts

Event = dict[str, Any]

WRITER = "import"

# An experiment's item also has its verdict to show.
_PART = MAX_BODY - 2000

_NO_TRIES = {RERUN: "rerun", MEASURE: "note", SKIP: "note"}  # the role of a row with such a status


class Retained(NamedTuple):
    """What an experiment that is recorded again keeps."""

    at: datetime
    facts: TryFacts


class Recorder:
    """Collects the events of one run."""

    def __init__(self, *, run: str, actor: str, fit: Callable[[str], str] = str) -> None:
        """`fit` takes secrets and redacted text out of what is about to be cut: a part is not known again."""
        self.fit = fit
        self.run = run
        self.actor = actor
        self.now = datetime.now(UTC)
        self.events: list[Event] = []
        self.held: dict[int, Retained] = {}  # by number, for the rows that take the place of earlier ones
        self.facts: dict[int, TryFacts] = {}
        self.parent_of: Callable[[Row, list[str]], Row | None] = lambda row, commits: None

    def add(self, kind: str, body: dict[str, Any], *, at: datetime | None = None, subject: str = "") -> None:
        given = {name: value for name, value in body.items() if value is not None}
        self.events.append(
            {
                "at": stamp(min(at or self.now, self.now)),
                "actor": self.actor,
                "kind": kind,
                "subject": subject or self.run,
                "body": {"run": self.run, **given},
            }
        )

    def start(
        self, *, campaign: str, about: list[str], at: datetime | None, machine: dict[str, str] | None = None
    ) -> None:
        direction = self._cut("; ".join(dict.fromkeys(about)), 2000)
        body = {
            "campaign": campaign,
            "mode": "hill_climb",
            "direction": direction,
            "machine": machine or None,
        }
        self.add("run_created", body, at=at)

    def row(self, row: Row, *, champion: int) -> None:
        """`champion` counts the kept rows up to this one."""
        experiment, attempt = f"x-{row.number}", f"a-{row.number}"
        held = self.held.get(row.number)
        at = row.at or (held.at if held else None)
        shared = {"changes": row.changes or None, "replaces": True if held else None}
        details = row.text or "\n".join(f"{name}: {cell}" for name, cell in row.details.items())
        self._experiment(experiment, row.description, details, at=at, **shared)
        if row.status == PENDING:
            return
        facts = (held.facts if held else {}) | ({"diff": row.diff} if row.diff else {})
        facts |= self.facts.get(row.number, {})
        tried: dict[str, Any] = {"lane": WRITER, "hypothesis": self._cut(row.description, MAX_BODY), **shared}
        tried |= {name: facts.get(name) or None for name in ("diff", "same_code", "ported_from", "parents")}
        tried["commit"] = facts.get("commit") or (row.has_own_commit and row.commit) or None
        ideas = dict.fromkeys(self._cut(name, 200) for name in (*row.ideas, *facts.get("ideas", ())))
        tried["ideas"] = list(ideas)[:MAX_IDEAS] or None
        output = facts.get("output") if row.status == CRASH else None
        self.add("attempt_recorded", tried, at=at, subject=attempt)
        reason = row.reason and self._cut(row.reason, 2000)
        verdict = verdict_of(row)
        if facts.get("diff") and (parent := self.parent_of(row, facts.get("parents", []))):
            verdict = verdict_of(against_parent(row, parent)) | {"parent": f"a-{parent.number}"}
        self.add("verdict", verdict | {"reason": reason, "output": output}, at=at, subject=attempt)
        self.add(
            "experiment_finished", {"id": experiment, "result": "self-reported", "attempt": attempt}, at=at
        )
        if row.status == KEEP and not row.is_too_good:
            self.champion(row, champion)

    def champion(self, row: Row, seq: int) -> None:
        self.add("champion_promoted", {"attempt": f"a-{row.number}", "seq": seq}, at=row.at)

    def note(self, ref: str, row: Row) -> None:
        text = self._cut(row.description or row.word, MAX_BODY)
        is_lesson = (row.word or text.partition(":")[0]).lower() == "lesson"
        note = {"id": ref, "by": WRITER, "kind": "lesson" if is_lesson else "note", "text": text}
        self.add("journal_note", note, at=row.at)

    def document(self, name: str, text: str) -> None:
        for number, part in enumerate(_parts(self.fit(text)), 1):
            path = name if number == 1 else f"{name}, part {number}"
            self.add("research_doc", {"lane": WRITER, "path": path, "change": "added", "text": part})

    def idea(self, number: int, idea: ListedIdea, *, is_new: bool) -> None:
        experiment = f"x-{number}"
        # A dead end often gives only the idea's name and why it failed: what the idea was must stay.
        if is_new or idea.state == "open":
            replaces = True if is_new and number in self.held else None
            self._experiment(experiment, idea.title, idea.details, at=None, replaces=replaces)
        if idea.state == "dead_ends":
            self.add("experiment_dropped", {"id": experiment, "why": self._cut(idea.why, MAX_BODY)})
        elif idea.state == "done":
            self.add("experiment_finished", {"id": experiment, "result": self._cut(idea.why, 200)})

    def _cut(self, text: str, limit: int) -> str:
        return cut(self.fit(text), limit) if len(text) > limit else text

    def _experiment(
        self, experiment: str, text: str, details: str, *, at: datetime | None, **more: Any
    ) -> None:
        if len(text) > MAX_TITLE or "\n" in text:
            text = self.fit(text)
        title = cut(one_line(text), MAX_TITLE)
        if len(text) > MAX_TITLE:
            details = f"{text}\n{details}".strip()
        body = {"id": experiment, "title": title, "by": WRITER, "state": "queued", **more}
        first, *rest = _parts(self.fit(details) if len(details) > _PART else details)
        self.add(
            "experiment_added", {**body, "description": cut(text, MAX_BODY), "details": first or None}, at=at
        )
        about = {"type": "experiment", "id": experiment}
        for number, part in enumerate(rest, 2):
            note = {"id": f"{experiment}-part-{number}", "by": WRITER, "kind": "note", "about": about}
            self.add("journal_note", {**note, "text": part}, at=at)


def _parts(text: str) -> list[str]:
    """A text that is too long for one item, cut between words so that all of it can be searched."""
    parts = []
    while len(text) > _PART:
        end = max(text.rfind("\n", _PART // 2, _PART), text.rfind(" ", _PART // 2, _PART)) + 1 or _PART
        parts.append(text[:end])
        text = text[end:]
    return [*parts, text]


def verdict_of(row: Row) -> dict[str, Any]:
    measured = None
    if row.metric and row.value is not None and row.status not in (MEASURE, SKIP):
        measured = {name: part for name, part in row.metric._asdict().items() if part} | {"value": row.value}
    status = BASELINE if row.status in _NO_TRIES else row.status
    is_doubted = status == UNCLEAR and answer_of(row.word) == KEEP  # its own word would read as a win
    verdict = {
        "verdict": ("" if is_doubted else row.word) or row.status or "unknown",
        "self_reported": True,
        "reads_as": status if status in (BASELINE, KEEP, DISCARD, CRASH) else None,
        "metric": measured,
        "delta": row.delta,
        "worse": row.worse,
        "segment": row.segment,
        "reason": row.reason and cut(row.reason, 2000),
        "base": row.base if row.worse is not None else None,
        "samples": row.samples or None,
        "others": row.others or None,
        "role": row.role or _NO_TRIES.get(row.status or ""),
        "against": row.against and f"a-{row.against.number}",
    }
    return {name: part for name, part in verdict.items() if part is not None}
