"""What each route of the harness does. `api` has checked the token by the time one is called."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass

from pydantic import ValidationError

from kb.protocol.errors import Refusal, first_problem
from kb.protocol.text import storable
from kb.protocol.wire import checked, load_json, load_object
from thermite.rig.feed import Corrections, ErasureReport, FeedPart
from thermite.rig.harness import corrections, experiments, exports, inputs, searching, shifts, tools, trials
from thermite.rig.harness.brief_text import brief_text
from thermite.rig.harness.briefs import brief_of
from thermite.rig.harness.documents import prepare_area
from thermite.rig.harness.harness import Harness
from thermite.rig.harness.ledger import Json
from thermite.rig.harness.redacting import in_exports
from thermite.rig.harness.runs import Run, Writer, all_runs, get_run
from thermite.rig.harness.servers import ServerList


@dataclass(frozen=True)
class Call:
    harness: Harness
    params: Mapping[str, str]  # of the path and the query
    body: bytes
    key: str | None  # the same when a request is sent again
    writer: Writer | None  # None for the supervisor

    @property
    def run(self) -> Run:
        if not self.params.get("run"):
            raise Refusal("run is required")
        return get_run(self.harness.ledger, self.params["run"])


def _summary(run: Run) -> Json:
    return {
        "run": run.name,
        "campaign": run.campaign,
        "mode": run.mode,
        "status": run.status,
        "status_event": run.status_event,
    }


def list_runs(call: Call) -> Json:
    return {"runs": [_summary(run) for run in all_runs(call.harness.ledger)]}


def show_run(call: Call) -> Json:
    run, harness = call.run, call.harness
    copy_id = "" if run.status == "closed" else harness.folder(run.name).knowledge.copy_id
    return {**_summary(run), "copy_id": copy_id, "settling": harness.awaits_first_sync(run.name)}


def show_status(call: Call) -> Json:
    harness, ledger = call.harness, call.harness.ledger

    def state_of(run: Run) -> Json:
        folder = harness.folder(run.name)
        return {
            **_summary(run),
            "folder": str(folder.path),
            "trials": [
                {"lane": trial.lane, "trial": trial.id} for trial in trials.under_way(ledger, run.name)
            ],
            "queued": experiments.count_queued(ledger, run.name),
            "notes": ledger.last_number(run.name, "note"),
            "past_research": folder.knowledge.counts,
        }

    runs = [state_of(run) for run in all_runs(ledger)]
    return {"rig": harness.rig, "ledger_id": ledger.id, "events": ledger.latest, "runs": runs}


def list_events(call: Call) -> Json:
    """A page after `after`; from the start when `ledger` names one that the rig has left."""
    ledger, after = call.harness.ledger, call.params.get("after", "0")
    if not (after.isdecimal() and len(after) < 17):
        raise Refusal("after is a whole number from 0")
    with ledger.transaction():
        cursor = int(after) if call.params.get("ledger", ledger.id) == ledger.id else 0
        events = ledger.page(after=cursor)
        return {"ledger_id": ledger.id, "cursor": cursor, "latest": ledger.latest, "events": events}


def apply_command(call: Call) -> Json:
    return call.harness.apply(load_object(call.body))


def replace_servers(call: Call) -> Json:
    call.harness.servers.replace(checked(ServerList, load_object(call.body)))
    return {"ok": True}


def receive_knowledge(call: Call) -> Json:
    try:
        part = FeedPart.model_validate_json(call.body)
    except ValidationError as error:
        raise Refusal(first_problem(error)) from None
    return call.harness.receive(call.run.name, part)


def receive_corrections(call: Call) -> Json:
    """Answers, for each redaction, what the supervisor must erase from the exports that it has committed."""
    part = checked(Corrections, storable(load_object(call.body)))
    corrections.apply_corrections(call.harness, part)
    redacted = (in_exports(call.harness.ledger, one) for one in part.corrections if one["erased"])
    return {"in_exports": [list(map(asdict, redactions)) for redactions in redacted]}


def record_erasure(call: Call) -> Json:
    corrections.record_erasure(call.harness, checked(ErasureReport, load_object(call.body)))
    return {"ok": True}


def note_first_sync(call: Call) -> Json:
    call.harness.note_first_sync(call.run.name)
    return {"ok": True}


def search_knowledge(call: Call) -> Json:
    given = {
        "query": call.params.get("q"),
        "kinds": [kind.strip() for kind in call.params.get("kinds", "").split(",") if kind.strip()],
        "limit": call.params.get("limit") or None,
        "offset": call.params.get("offset") or None,
        "mode": call.params.get("mode") or None,
    }
    return dict(searching.search(call.harness, call.run.name, checked(inputs.Search, given)))


def _briefed(harness: Harness, reader: Writer) -> Json:
    brief = brief_of(harness, reader)
    return {"brief": brief, "text": brief_text(brief)}


def show_brief(call: Call) -> Json:
    return _briefed(call.harness, checked(shifts.Briefed, dict(call.params)).in_run(call.run.name))


def record(call: Call) -> Json:
    answer = tools.record(
        call.harness,
        run=call.run.name,
        kind=call.params.get("kind", ""),
        by=call.params.get("as"),
        given=load_json(call.body),
        key=call.key,
    )
    return {"answer": answer, "text": answer.text}


def open_shift(call: Call) -> Json:
    harness, run = call.harness, call.run
    opening = checked(shifts.Opening, storable(load_object(call.body)))
    folder = harness.folder(run.name).path
    area = None
    if opening.role == "worker":  # first, so that a scratch folder that cannot be written costs no experiment
        lane = opening.in_run(run.name).name
        area = str(prepare_area(harness.ledger, folder=folder, run=run.name, lane=lane))
    writer, token = shifts.open_shift(harness.ledger, run, opening)
    servers = harness.servers.named_for(campaign=run.campaign, role=writer.role)
    return {
        **_briefed(harness, writer),
        "token": token,
        "research_folder": str(folder),
        "area": area,
        "has_tools": bool(tools.tools_of(harness, writer)),
        "servers": [server.model_dump(include={"name", "url", "headers"}) for server in servers],
    }


def end_shift(call: Call) -> Json:
    return call.harness.end_shift(
        call.params["shift"], checked(shifts.Ending, storable(load_object(call.body)))
    )


def make_export(call: Call) -> Json:
    harness = call.harness
    exports.make_export(harness.ledger, harness.settings, rig=harness.rig)
    return {"exports": exports.waiting_exports(harness.ledger, harness.settings)}


def export_committed(call: Call) -> Json:
    exports.mark_committed(call.harness.ledger, call.harness.settings, name=call.params["name"])
    return {"ok": True}


def reset(call: Call) -> Json:
    harness = call.harness
    exports.make_export(harness.ledger, harness.settings, rig=harness.rig)  # the old ledger's last
    return harness.reset()


def use_tool(call: Call) -> Json:
    assert call.writer
    given = load_object(call.body)
    answer = tools.call(call.harness, call.writer, name=call.params["name"], given=given, key=call.key)
    return {"answer": answer, "text": answer.text}


def own_brief(call: Call) -> Json:
    assert call.writer
    briefed = _briefed(call.harness, call.writer)
    return {"answer": briefed["brief"], "text": briefed["text"].rstrip()}


Routes = dict[str, Callable[[Call], Json]]

FOR_THE_SUPERVISOR: Routes = {
    "GET /v1/status": show_status,
    "GET /v1/events": list_events,
    "GET /v1/knowledge": search_knowledge,
    "GET /v1/runs": list_runs,
    "GET /v1/runs/{run}": show_run,
    "GET /v1/brief": show_brief,
    "POST /v1/records": record,
    "POST /v1/commands": apply_command,
    "POST /v1/corrections": receive_corrections,
    "POST /v1/erasures": record_erasure,
    "POST /v1/mcp-servers": replace_servers,
    "POST /v1/runs/{run}/knowledge": receive_knowledge,
    "POST /v1/runs/{run}/settled": note_first_sync,
    "POST /v1/runs/{run}/shifts": open_shift,
    "POST /v1/shifts/{shift}/end": end_shift,
    "POST /v1/exports": make_export,
    "POST /v1/exports/{name}/committed": export_committed,
    "POST /v1/reset": reset,
}
FOR_AGENTS: Routes = {"POST /v1/tools/brief": own_brief, "POST /v1/tools/{name}": use_tool}
