"""Field notes: writing them, and each reader's window on them."""

from typing import Any

from kb.protocol.errors import Refusal
from kb.protocol.wire import checked
from thermite.rig.harness import inputs, marks, trials
from thermite.rig.harness.ledger import Json, Ledger
from thermite.rig.harness.references import existing, missing
from thermite.rig.harness.runs import Writer

OWN_NOTES = 10
OTHERS_NOTES = 5
RUN_NOTES = 20
MAX_PROBLEMS = 20


def add_note(ledger: Ledger, writer: Writer, note: inputs.Note) -> Json:
    about = note.about or inputs.About(type="run", id=writer.run)
    _check_about(ledger, writer.run, about)
    body = {
        "id": ledger.next_number(writer.run, "note"),
        "by": writer.name,
        "kind": note.kind,
        "text": note.text,
        "about": about.model_dump(),
        **({"lane": writer.name, "trial": writer.trial} if writer.trial else {}),
    }
    ledger.append("journal_note", body, run=writer.run, actor=writer.name)
    return {"id": body["id"], "by": writer.name, "kind": note.kind, "about": body["about"]}


def add_notes(ledger: Ledger, writer: Writer, answer: inputs.Journal) -> Json:
    """A planner's or an advisor's notes, one by one, so that a bad one costs no other."""
    kept, problems = [], []
    notes: list[Any] = answer.journal if isinstance(answer.journal, list) else []
    if not isinstance(answer.journal, list):
        problems.append("journal: must be a list of notes")
    for number, given in enumerate(notes, 1):
        try:
            note = checked(inputs.Note, given)
        except Refusal as refusal:
            problems.append(f"note {number} was left out: {refusal.message}")
            continue
        try:
            kept.append(add_note(ledger, writer, note)["id"])
        except Refusal as refusal:
            problems.append(f"note {number} is kept as about the run: {refusal.message}")
            kept.append(add_note(ledger, writer, note.model_copy(update={"about": None}))["id"])
    if len(problems) > MAX_PROBLEMS:
        problems[MAX_PROBLEMS:] = [f"and {len(problems) - MAX_PROBLEMS} more"]
    if problems:
        body = {"by": writer.name, "problems": problems}
        ledger.append("field_notes_problems", body, run=writer.run, actor=writer.name)
    return {"kept": kept, "problems": problems}


def add_message(ledger: Ledger, writer: Writer, message: inputs.Message) -> Json:
    """A message to the run's agents, which their briefs show and their notes can be about."""
    number = ledger.next_number(writer.run, "message")
    body = {"id": number, "by": writer.name, "text": message.text}
    ledger.append("message", body, run=writer.run, actor=writer.name)
    return {"id": number}


def _check_about(ledger: Ledger, run: str, about: inputs.About) -> None:
    if about.type == "run":
        if about.id != run:
            raise Refusal(f"about: a note is about its own run ({run}), not run {about.id}")
    elif about.type == "round":
        if not trials.has_round(ledger, run, about.id):
            raise missing(run, "round", about.id, field="about")
    elif about.type == "message":
        if about.id not in map(str, range(1, ledger.last_number(run, "message") + 1)):
            raise missing(run, "message", about.id, field="about")
    else:
        existing(ledger, run, about.type, about.id, field="about")


def as_note(event: Json) -> Json:
    body = event["body"]
    return {"id": body["id"], "run": event["subject"], **body, "at": event["at"]}


def window_of_run(ledger: Ledger, run: str) -> list[Json]:
    return _newest_notes(ledger, run, limit=RUN_NOTES)


def window_of_lane(ledger: Ledger, run: str, lane: str) -> list[Json]:
    own = _newest_notes(ledger, run, "actor = ?", lane, limit=OWN_NOTES)
    worth_sharing = "actor != ? AND json_extract(data, '$.body.kind') IN ('decision', 'lesson')"
    others = _newest_notes(ledger, run, worth_sharing, lane, limit=OTHERS_NOTES)
    return sorted(own + others, key=lambda note: note["id"])


def _newest_notes(ledger: Ledger, run: str, where: str = "1", *values: str, limit: int) -> list[Json]:
    in_use = f"{where} AND CAST(json_extract(data, '$.body.id') AS TEXT) NOT IN {marks.RETRACTED}"
    events = ledger.newest_events(
        run, "journal_note", limit=limit, where=in_use, values=[*values, run, "note"]
    )
    return [as_note(event) for event in events]
