"""The runs of this rig, and who writes in them."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from kb.protocol.commands import AssignCampaign
from kb.protocol.errors import Conflict, NotFound
from thermite.rig.harness.ledger import Json, Ledger, in_json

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


def assignment_of(ledger: Ledger, run: str) -> Json:
    """The payload of the command that started the run."""
    applied = ledger.newest_events(run, "command_applied", limit=1)
    return applied[0]["body"]["envelope"]["payload"] if applied else {}


def rewrite_assignment(ledger: Ledger, run: str, change: Callable[[Json], Json]) -> None:
    """Change each part of it that is stored. The stored command's signature then no longer holds."""

    def in_event(event: Json) -> Json:
        envelope = event["body"]["envelope"]
        return {
            **event,
            "body": {**event["body"], "envelope": {**envelope, "payload": change(envelope["payload"])}},
        }

    ledger.rewrite(
        "events", "data", in_json(in_event), where="run = ? AND kind = 'command_applied'", values=[run]
    )
    for column, rewritten in {
        "briefing": in_json(lambda items: change({"briefing": items})["briefing"]),
        "goal": lambda goal: change({"goal": goal})["goal"],
        "direction": lambda direction: change({"direction": direction})["direction"],
    }.items():
        ledger.rewrite("runs", column, rewritten, where="name = ?", values=[run])


def copies_of(ledger: Ledger, run: str, origin: str, experiment: str) -> list[str]:
    """The run's experiments that its assignment queued from that experiment of the run `origin`."""
    queue = assignment_of(ledger, run).get("queue") or []
    first = ledger.sql("SELECT id FROM queue WHERE run = ? ORDER BY position LIMIT ?", run, len(queue))
    sources = (entry.get("from") or {} for entry in queue)
    return [
        ref
        for source, [ref] in zip(sources, first, strict=True)
        if (source.get("run"), source.get("id")) == (origin, experiment)
    ]


def set_status(ledger: Ledger, *, run: str, status: str, reason: str | None, actor: str) -> Json:
    current = get_run(ledger, run).status
    if current == "closed" and status != "closed":
        raise Conflict(f"run {run} is closed")
    if current != status:
        event = ledger.append("run_status", {"status": status, "reason": reason}, run=run, actor=actor)
        ledger.sql("UPDATE runs SET status = ?, status_event = ? WHERE name = ?", status, event, run)
    return {"run": run, "status": status}
