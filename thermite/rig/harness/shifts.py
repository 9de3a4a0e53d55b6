"""An agent's shift, which is a worker's trial or one call of an advisor, and the token that lasts as long."""

import hashlib
import json
import secrets
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from kb.protocol.errors import Conflict
from kb.protocol.names import AgentKind, Name
from kb.protocol.text import cut
from thermite.rig.harness import inputs
from thermite.rig.harness.documents import file_documents
from thermite.rig.harness.experiments import finish_experiment, take_next
from thermite.rig.harness.ledger import Json, Ledger
from thermite.rig.harness.references import new_id
from thermite.rig.harness.runs import Run, Writer

Runtime = Literal["pi", "opencode", "claude-code", "codex", "openai", "cli"]
_WRITER = "run, name, role, runtime, trial"


class Reader(BaseModel):
    """Whose brief it is."""

    role: AgentKind
    lane: int = Field(1, ge=1, le=9999)
    name: Name | None = None  # of a teacher, the auditor or a panelist
    runtime: Runtime | None = None

    def in_run(self, run: str, *, trial: str | None = None) -> Writer:
        names = {"worker": f"lane-{self.lane}", "planner": "planner"}
        name = names.get(self.role, f"{self.role}:{self.name or self.role}")
        runtime = self.runtime or {"worker": "cli", "planner": "pi"}.get(self.role, "openai")
        return Writer(run, name, self.role, runtime, trial)


class Opening(Reader):
    lease: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
    round: int | None = Field(None, ge=1, le=10**9)
    focus: inputs.Text | None = None


class Ending(BaseModel):
    stopped: Literal["finished", "crashed", "interrupted", "timed_out", "lost"] = "lost"
    error: str | None = "`thermite rig exec` was killed before it could say how the agent ended"


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def require_agents(run: Run) -> None:
    if not run.agents:
        raise Conflict(f"run {run.name} is a run without agents: it has no briefs and no trials")


def open_shift(ledger: Ledger, run: Run, opening: Opening) -> tuple[Writer, str]:
    """The writer and its token. Opened again under the same lease, it is the same shift with a new token."""
    require_agents(run)
    token = f"agent_{secrets.token_urlsafe(32)}"
    with ledger.transaction():
        writer = holder_of(ledger, opening.lease)
        if writer is None:
            trial = _start_trial(ledger, run, opening) if opening.role == "worker" else None
            writer = opening.in_run(run.name, trial=trial)
        row = (
            opening.lease,
            _digest(token),
            writer.run,
            writer.name,
            writer.role,
            writer.runtime,
            writer.trial,
        )
        ledger.sql("INSERT OR REPLACE INTO passes VALUES (?, ?, ?, ?, ?, ?, ?)", *row)
    return writer, token


def _start_trial(ledger: Ledger, run: Run, opening: Opening) -> str:
    lane = opening.in_run(run.name).name
    if run.status != "running":
        raise Conflict(f"run {run.name} is {run.status}: it starts no trial")
    if busy := open_trial(ledger, run.name, lane):
        raise Conflict(f"{lane} of run {run.name} is at work in trial {busy}: choose another lane")
    trial, experiment = new_id(ledger, run.name, "trial"), take_next(ledger, run.name)
    last_round = ledger.value("SELECT max(round) FROM trials WHERE run = ? AND lane = ?", run.name, lane)
    body = {
        "trial": trial,
        "lane": lane,
        "epoch": opening.round or (last_round or 0) + 1,
        "family": experiment.facts.get("family") if experiment else None,
        "focus": opening.focus or (experiment.title if experiment else None),
    }
    ledger.append("trial_started", body, run=run.name, actor="harness")
    row = (run.name, trial, lane, body["epoch"], experiment.ref if experiment else None)
    ledger.sql("INSERT INTO trials (run, id, lane, round, experiment) VALUES (?, ?, ?, ?, ?)", *row)
    return trial


def open_trial(ledger: Ledger, run: str, lane: str) -> str | None:
    return ledger.value("SELECT trial FROM passes WHERE run = ? AND name = ?", run, lane)


def experiment_of(ledger: Ledger, run: str, trial: str | None) -> str | None:
    return ledger.value("SELECT experiment FROM trials WHERE run = ? AND id = ?", run, trial)


def writer_with(ledger: Ledger, token: str) -> Writer | None:
    rows = ledger.sql(f"SELECT {_WRITER} FROM passes WHERE token = ?", _digest(token))
    return Writer(*rows[0]) if rows else None


def holder_of(ledger: Ledger, lease: str) -> Writer | None:
    rows = ledger.sql(f"SELECT {_WRITER} FROM passes WHERE lease = ?", lease)
    return Writer(*rows[0]) if rows else None


def note_usage(ledger: Ledger, writer: Writer, usage: inputs.Usage) -> Json:
    statement = "UPDATE trials SET usage = ? WHERE run = ? AND id = ?"
    ledger.sql(statement, usage.model_dump_json(), writer.run, writer.trial)
    return usage.model_dump()


def end_trial(ledger: Ledger, writer: Writer, ending: Ending, *, folder: Path) -> Json:
    """File the lane's documents, then record how the trial and its experiment ended."""
    run, lane = writer.run, writer.name
    [trial] = ledger.sql("SELECT * FROM trials WHERE run = ? AND id = ?", run, writer.trial)
    documents = file_documents(ledger, folder=folder, run=run, lane=lane, trial=trial["id"])
    stopped = "submitted" if trial["attempt"] and ending.stopped == "finished" else ending.stopped
    body = {
        "trial": trial["id"],
        "lane": lane,
        "stopped": stopped,
        **inputs.Usage(**json.loads(trial["usage"])).model_dump(),
        "attempt": trial["attempt"],
        "error": ending.error and cut(ending.error, inputs.MAX_NOTE),
    }
    ledger.append("trial_finished", body, run=run, actor="harness")
    if ledger.value("SELECT state FROM queue WHERE run = ? AND id = ?", run, trial["experiment"]) == "taken":
        finished = inputs.Finishing(id=trial["experiment"], result=stopped, attempt=trial["attempt"])
        finish_experiment(ledger, Writer(run, "harness", "harness"), finished)
    return {**body, "documents": documents}
