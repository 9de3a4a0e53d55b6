"""A shift is one worker's trial, or one call of the planner or an advisor. Its token ends with it."""

import hashlib
import secrets
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from kb.protocol.errors import Conflict, Refusal
from kb.protocol.events import Label
from kb.protocol.names import AgentKind, Name
from kb.protocol.text import cut
from thermite.rig.checkout import Checkout
from thermite.rig.harness import inputs, running, trials
from thermite.rig.harness.documents import file_area
from thermite.rig.harness.experiments import finish_experiment, state_of, take_next
from thermite.rig.harness.ledger import Json, Ledger
from thermite.rig.harness.references import new_id
from thermite.rig.harness.runs import Run, Writer

Runtime = Literal["pi", "opencode", "claude-code", "codex", "openai", "cli"]
_WRITER = "run, name, role, runtime, trial"


class Briefed(BaseModel):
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


class Opening(Briefed):
    shift: str = Field(pattern="^[0-9a-f]{32}$")
    round: int | None = Field(None, ge=1, le=10**9)
    focus: inputs.Text | None = None
    checkout: Checkout | None = None
    branch: Label | None = None


class Ending(BaseModel):
    stopped: Literal["finished", "crashed", "interrupted", "timed_out", "lost"] = "lost"
    error: str | None = "`thermite rig exec` was killed before it could say how the agent ended"


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def require_agents(run: Run) -> None:
    if not run.agents:
        raise Conflict(f"run {run.name} is a run without agents: it has no briefs and no trials")


def open_shift(ledger: Ledger, run: Run, opening: Opening) -> tuple[Writer, str]:
    """The writer and its token. Opened again under the same id, it is the same shift with a new token."""
    require_agents(run)
    token = f"agent_{secrets.token_urlsafe(32)}"
    with ledger.transaction():
        writer = holder_of(ledger, opening.shift)
        if writer is None:
            trial = _start_trial(ledger, run, opening) if opening.role == "worker" else None
            writer = opening.in_run(run.name, trial=trial)
        row = (
            opening.shift,
            _digest(token),
            writer.run,
            writer.name,
            writer.role,
            writer.runtime,
            writer.trial,
        )
        ledger.sql("INSERT OR REPLACE INTO shifts VALUES (?, ?, ?, ?, ?, ?, ?)", *row)
        running.announce(ledger, run.name)
    return writer, token


def _start_trial(ledger: Ledger, run: Run, opening: Opening) -> str:
    lane = opening.in_run(run.name).name
    if run.status != "running":
        raise Conflict(f"run {run.name} is {run.status}: it starts no trial")
    if busy := open_trial(ledger, run.name, lane):
        raise Conflict(f"{lane} of run {run.name} is at work in trial {busy}: choose another lane")
    trial, experiment = new_id(ledger, run.name, "trial"), take_next(ledger, run.name)
    epoch = opening.round or trials.last_round(ledger, run.name, lane) + 1
    body = {
        "trial": trial,
        "lane": lane,
        "epoch": epoch,
        "family": experiment.facts.get("family") if experiment else None,
        "focus": opening.focus or (experiment.title if experiment else None),
        "branch": opening.branch,
    }
    ledger.append("trial_started", body, run=run.name, actor="harness")
    trials.add(
        ledger,
        run.name,
        trial,
        lane=lane,
        round=epoch,
        experiment=experiment.ref if experiment else None,
        checkout=opening.checkout,
    )
    return trial


def open_trial(ledger: Ledger, run: str, lane: str) -> str | None:
    return ledger.value("SELECT trial FROM shifts WHERE run = ? AND name = ?", run, lane)


def open_shifts(ledger: Ledger) -> list[str]:
    return [shift for [shift] in ledger.sql("SELECT id FROM shifts")]


def close_shift(ledger: Ledger, shift: str) -> Writer | None:
    """End the shift's token. Returns whose it was."""
    writer = holder_of(ledger, shift)
    ledger.sql("DELETE FROM shifts WHERE id = ?", shift)
    return writer


def writer_with(ledger: Ledger, token: str) -> Writer | None:
    rows = ledger.sql(f"SELECT {_WRITER} FROM shifts WHERE token = ?", _digest(token))
    return Writer(*rows[0]) if rows else None


def require_writer(ledger: Ledger, token: str) -> Writer:
    if writer := writer_with(ledger, token):
        return writer
    raise Refusal("unauthorized", status=401)


def holder_of(ledger: Ledger, shift: str) -> Writer | None:
    rows = ledger.sql(f"SELECT {_WRITER} FROM shifts WHERE id = ?", shift)
    return Writer(*rows[0]) if rows else None


def end_trial(ledger: Ledger, writer: Writer, ending: Ending, *, folder: Path) -> Json:
    """File the lane's documents, then record how the trial and its experiment ended."""
    run, lane = writer.run, writer.name
    trial = trials.get(ledger, run, writer.trial)
    filed = file_area(ledger, folder=folder, run=run, lane=lane, trial=trial.id)
    stopped = "submitted" if trial.attempt and ending.stopped == "finished" else ending.stopped
    body = {
        "trial": trial.id,
        "lane": lane,
        "stopped": stopped,
        **trial.usage.model_dump(),
        "attempt": trial.attempt,
        "error": ending.error and cut(ledger.screened(ending.error)[0], inputs.MAX_NOTE),
        "warning": filed.warning,
    }
    ledger.append("trial_finished", body, run=run, actor="harness")
    if trial.experiment and state_of(ledger, run, trial.experiment) == "taken":
        finished = inputs.Finishing(id=trial.experiment, result=stopped, attempt=trial.attempt)
        finish_experiment(ledger, Writer(run, "harness", "harness"), finished)
    running.announce(ledger, run)
    return {**body, "documents": filed.changes}
