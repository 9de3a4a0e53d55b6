"""`thermite assign` and `thermite command`."""

import sys
from typing import Annotated, Any

import typer

from kb.protocol.errors import Refusal
from thermite.cli.output import AsJson, tell
from thermite.cli.remote import control, segment

app = typer.Typer()


@app.command()
def assign(
    rig: Annotated[str, typer.Argument(help="The rig that runs it.")],
    campaign: Annotated[str, typer.Argument(help="The campaign.")],
    run: Annotated[
        str | None, typer.Option(help="The run's name. By default the campaign's, numbered.")
    ] = None,
    mode: Annotated[
        str | None, typer.Option(help="Save the campaign first: hill_climb, goal or research.")
    ] = None,
    goal: Annotated[str, typer.Option(help="The campaign's goal in words, saved with --mode.")] = "",
    agents: Annotated[bool, typer.Option(help="Without agents a run is a try: the judge only.")] = True,
    as_json: AsJson = False,
) -> None:
    """Start a run of a campaign on a rig, with no briefing."""
    if mode:
        control().post("/v1/campaigns", {"campaign": campaign, "mode": mode, "goal": goal})
    elif goal:
        raise Refusal("--goal is saved with the campaign: give --mode too")
    wanted = {"rig": rig, "agents": agents, **({"run": run} if run else {})}
    try:
        answer = control().post(f"/v1/campaigns/{segment(campaign)}/runs", wanted)
    except Refusal as refusal:
        if refusal.message == f"no campaign {campaign}":
            raise Refusal(f"{refusal.message}: give --mode to save it as a new one") from refusal
        raise
    said = f"Run {answer['run']} starts on {rig} once it is fetched (command {answer['command']})."
    tell(answer, as_json, said)


@app.command()
def command(
    rig: Annotated[str | None, typer.Argument(help="The rig. With no arguments, lists the commands.")] = None,
    kind: Annotated[
        str | None, typer.Argument(help="assign_campaign, pause_run, resume_run or close_run.")
    ] = None,
    payload: Annotated[str | None, typer.Argument(help="A JSON object, or - to read standard input.")] = None,
    ttl_minutes: Annotated[int, typer.Option(help="How long the rig has to take it.")] = 60,
    cancel: Annotated[
        str | None, typer.Option(metavar="ID", help="Cancel this pending command instead.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Send a rig a signed command, list the commands, or cancel one."""
    from kb.protocol.wire import load_object

    answer: dict[str, Any]
    if cancel:
        answer, said = (
            control().post(f"/v1/commands/{segment(cancel)}/cancel"),
            f"Command {cancel} is cancelled.",
        )
    elif rig is None:
        answer = control().get("/v1/commands")
        lines = ["{id}  {status:9}  {rig}  {kind} {run}".format(**sent) for sent in answer["commands"]]
        said = "\n".join(lines) or "No commands yet."
    elif kind is None or payload is None:
        raise Refusal("give RIG, KIND and PAYLOAD")
    else:
        body = load_object(sys.stdin.buffer.read() if payload == "-" else payload)
        answer = control().post(
            "/v1/commands", {"rig": rig, "kind": kind, "payload": body, "ttl_minutes": ttl_minutes}
        )
        said = f"Command {answer['id']} is {answer['status']}."
    tell(answer, as_json, said)
