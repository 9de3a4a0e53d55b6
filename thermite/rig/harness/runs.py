"""The runs of this rig, and who writes in them."""

import json
from dataclasses import dataclass

from kb.protocol.commands import AssignCampaign
from kb.protocol.errors import Conflict, NotFound
from thermite.rig.harness.ledger import Json, Ledger

_COLUMNS = "name, campaign, mode, agents, goal, direction, status, status_event"


@dataclass(frozen=True)
class Run:
    name: str
    campaign: str
    mode: str
    agents: bool
    goal: str | None
    direction: str | None
    status: str
    status_event: int  # the event that last changed its status, by which the supervisor sees a resume


@dataclass(frozen=True)
class Writer:
    """Who a request is from. Its token decides this, never what it says."""

    run: str
    name: str  # such as lane-1, planner or teachers:teacher-a
    role: str
    runtime: str = ""
    trial: str | None = None


def all_runs(ledger: Ledger) -> list[Run]:
    return [Run(*row) for row in ledger.sql(f"SELECT {_COLUMNS} FROM runs ORDER BY rowid")]


def get_run(ledger: Ledger, name: str) -> Run:
    if rows := ledger.sql(f"SELECT {_COLUMNS} FROM runs WHERE name = ?", name):
        return Run(*rows[0])
    raise NotFound(f"this rig has no run {name}")


def add_run(ledger: Ledger, assignment: AssignCampaign) -> None:
    contract = assignment.contract
    if ledger.value("SELECT 1 FROM runs WHERE name = ?", assignment.run):
        raise Conflict(f"this rig already has a run {assignment.run}")
    goal = getattr(contract, "goal", None)
    ledger.sql(
        f"INSERT INTO runs ({_COLUMNS}, briefing) VALUES (?, ?, ?, ?, ?, ?, 'new', 0, ?)",
        *(assignment.run, contract.campaign, contract.mode, assignment.agents),
        *ledger.screened([goal if isinstance(goal, str) else None, assignment.direction])[0],
        json.dumps(ledger.screened([item.model_dump() for item in assignment.briefing])[0]),
    )


def briefing_of(ledger: Ledger, run: str) -> list[Json]:
    return json.loads(ledger.value("SELECT briefing FROM runs WHERE name = ?", run))


def set_status(ledger: Ledger, *, run: str, status: str, reason: str | None, actor: str) -> Json:
    current = get_run(ledger, run).status
    if current == "closed" and status != "closed":
        raise Conflict(f"run {run} is closed")
    if current != status:
        event = ledger.append("run_status", {"status": status, "reason": reason}, run=run, actor=actor)
        ledger.sql("UPDATE runs SET status = ?, status_event = ? WHERE name = ?", status, event, run)
    return {"run": run, "status": status}
