"""A run's queue of experiments, the attempts at them, and the judge's verdicts."""

from kb.protocol.errors import Conflict
from kb.protocol.items import Item
from kb.protocol.outcomes import VERDICTS, outcome_of
from thermite.rig.harness import inputs, marks, trials
from thermite.rig.harness.ledger import Json, Ledger
from thermite.rig.harness.references import existing, new_id
from thermite.rig.harness.runs import Writer

_WAITING = f"run = ? AND state = ? AND id NOT IN {marks.RETRACTED}"


def enqueue(ledger: Ledger, *, run: str, experiment: Json, actor: str) -> Json:
    ref, state = new_id(ledger, run, "experiment", experiment.get("id")), experiment["state"]
    ledger.append("experiment_added", {**experiment, "id": ref}, run=run, actor=actor)
    ledger.sql("INSERT INTO queue (run, id, state) VALUES (?, ?, ?)", run, ref, state)
    return {"id": ref, "state": state}


def add_experiment(ledger: Ledger, writer: Writer, given: inputs.NewProposal) -> Json:
    """A bare proposal waits until the planner queues it."""
    experiment = {"state": "proposed", **given.model_dump(), "by": writer.name}
    return enqueue(ledger, run=writer.run, experiment=experiment, actor=writer.name)


def queue_experiment(ledger: Ledger, writer: Writer, given: inputs.Queueing) -> Json:
    facts = _move(ledger, writer.run, given.id, to="queued", only_from=("proposed",)).facts
    body = {**facts, "id": given.id, "state": "queued"}
    ledger.append("experiment_added", body, run=writer.run, actor=writer.name)
    return {"id": given.id, "state": "queued"}


def drop_experiment(ledger: Ledger, writer: Writer, given: inputs.Dropping) -> Json:
    _move(ledger, writer.run, given.id, to="dropped", only_from=("proposed", "queued"))
    ledger.append("experiment_dropped", given.model_dump(), run=writer.run, actor=writer.name)
    return {"id": given.id, "state": "dropped"}


def finish_experiment(ledger: Ledger, writer: Writer, given: inputs.Finishing) -> Json:
    if given.attempt:
        existing(ledger, writer.run, "attempt", given.attempt, field="attempt")
    _move(ledger, writer.run, given.id, to="finished", only_from=("proposed", "queued", "taken", "finished"))
    ledger.append("experiment_finished", given.model_dump(), run=writer.run, actor=writer.name)
    return {"id": given.id, "state": "finished"}


def _move(ledger: Ledger, run: str, ref: str, *, to: str, only_from: tuple[str, ...]) -> Item:
    experiment = existing(ledger, run, "experiment", ref, field="id")
    state = state_of(ledger, run, ref)
    if state not in only_from:
        raise Conflict(f"id: experiment {ref} is {state} already")
    ledger.sql("UPDATE queue SET state = ? WHERE run = ? AND id = ?", to, run, ref)
    return experiment


def state_of(ledger: Ledger, run: str, experiment: str) -> str | None:
    return ledger.value("SELECT state FROM queue WHERE run = ? AND id = ?", run, experiment)


def count_queued(ledger: Ledger, run: str) -> int:
    return ledger.value(f"SELECT count(*) FROM queue WHERE {_WAITING}", run, "queued", run, "experiment")


def waiting(ledger: Ledger, run: str, *, state: str, limit: int) -> list[Item]:
    """The experiments that are `queued` or `proposed`, next first."""
    query = f"SELECT id FROM queue WHERE {_WAITING} ORDER BY position LIMIT ?"
    refs = ledger.sql(query, run, state, run, "experiment", limit)
    return [existing(ledger, run, "experiment", ref, field="id") for [ref] in refs]


def take_next(ledger: Ledger, run: str) -> Item | None:
    queued = waiting(ledger, run, state="queued", limit=1)
    return _move(ledger, run, queued[0].ref, to="taken", only_from=("queued",)) if queued else None


def submit_attempt(ledger: Ledger, writer: Writer, given: inputs.Attempt) -> Json:
    ref = new_id(ledger, writer.run, "attempt", given.id)
    said = given.model_dump(exclude={"id", "idea"}) | ({"ideas": [given.idea]} if given.idea else {})
    body = {"run": writer.run, "lane": writer.name, **said, "trial": writer.trial}
    ledger.append("attempt_recorded", body, run=writer.run, actor=writer.name, subject=ref)
    trials.note_attempt(ledger, writer, ref)
    return {"id": ref}


def give_verdict(ledger: Ledger, writer: Writer, given: inputs.Verdict) -> Json:
    existing(ledger, writer.run, "attempt", given.attempt, field="attempt")
    body = {**given.model_dump(exclude={"attempt"}, exclude_none=True), "run": writer.run}
    ledger.append("verdict", body, run=writer.run, actor=writer.name, subject=given.attempt)
    answer: Json = {"attempt": given.attempt, "verdict": given.verdict, "outcome": outcome_of(body)}
    if answer["outcome"] == "unclear" and given.verdict not in VERDICTS:
        answer["warning"] = f"{given.verdict} counts as unclear. The known verdicts: {', '.join(VERDICTS)}"
    return answer


def promote_champion(ledger: Ledger, writer: Writer, given: inputs.Promotion) -> Json:
    existing(ledger, writer.run, "attempt", given.attempt, field="attempt")
    seq = ledger.next_number(writer.run, "champion")
    body = {"attempt": given.attempt, "seq": seq if given.seq is None else given.seq}
    ledger.append("champion_promoted", body, run=writer.run, actor=writer.name)
    return body
