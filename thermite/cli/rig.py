"""`thermite rig …`: a machine that runs agents."""

import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kb.protocol.errors import Conflict, Refusal
from thermite.cli.output import AsJson, say, tell

if TYPE_CHECKING:
    from thermite.rig.agents import Agent, Ended
    from thermite.rig.harness_client import HarnessClient
    from thermite.rig.programs import Program
    from thermite.rig.settings import Settings
    from thermite.rig.supervisor.links import Links

app = typer.Typer(
    help="Run agents on this machine, record their work and bring them past research.", no_args_is_help=True
)

Run = Annotated[str, typer.Option(help="The run's id.")]
Lane = Annotated[int, typer.Option(help="The worker's lane, from 1.")]
Name = Annotated[str | None, typer.Option(help="The name of a teacher, the auditor or a panelist.")]
Runtime = Annotated[str | None, typer.Option(help="pi, opencode, claude-code, codex, openai or cli.")]
Command = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="-- COMMAND…", help="The agent. With --agent, further arguments for that program."
    ),
]
AgentName = Annotated[
    str | None,
    typer.Option(help="Start claude-code, codex or opencode with its brief, servers and permissions."),
]
Timeout = Annotated[float | None, typer.Option(min=0, help="Stop the agent after this many seconds.")]
User = Annotated[str | None, typer.Option(help="Run the agent as this user. Needs root.")]
_TAKES_A_COMMAND = {"allow_interspersed_args": False}


def _settings() -> "Settings":
    from thermite.rig.settings import Settings

    return Settings.from_environment()


@contextmanager
def _harness() -> Iterator["HarnessClient"]:
    from thermite.rig.access import reach_harness

    with reach_harness(_settings()) as harness:
        yield harness


@contextmanager
def _links() -> Iterator["Links"]:
    from thermite.rig.supervisor.links import Links

    with _harness() as harness, closing(Links(_settings(), harness)) as links:
        yield links


@app.command()
def join(
    name: Annotated[str, typer.Argument(help="What control will call this rig.")],
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Take the place of a rig of this name, or trust a new control key."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Enrol this machine, with its own token or the owner's in THERMITE_TOKEN."""
    from kb.protocol.signing import fingerprint
    from thermite.client import Client
    from thermite.rig import enrolment

    settings, token = _settings(), os.environ.get("THERMITE_TOKEN", "").strip()
    with closing(Client.from_environment()) as control:
        identity = enrolment.join(settings=settings, name=name, control=control, token=token, replace=replace)
    joined = {
        "rig": name,
        "control": control.url,
        "control_key": fingerprint(identity.control_key),
        "fingerprint": fingerprint(enrolment.rig_signer(settings).public_pem),
    }
    line = "Joined {control} (key {control_key}) as {rig} (key {fingerprint}). Next: thermite rig serve"
    tell(joined, as_json, line.format(**joined))


@app.command()
def serve(
    only: Annotated[str | None, typer.Option(help="Run just the harness or just the supervisor.")] = None,
) -> None:
    """Run the harness and the supervisor."""
    from thermite.rig.access import harness_coming

    if only not in (None, "harness", "supervisor"):
        raise Refusal("--only: must be harness or supervisor")
    settings = _settings()
    with nullcontext() if only == "supervisor" else harness_coming(settings):
        _serve(settings, only=only)


def _serve(settings: "Settings", *, only: str | None) -> None:
    from thermite.memory import tune_memory
    from thermite.rig.harness_client import HarnessClient
    from thermite.rig.log import log, start_logging
    from thermite.rig.supervisor.links import Links
    from thermite.rig.supervisor.loop import Supervisor

    stop = threading.Event()
    tune_memory()
    start_logging()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with ExitStack() as stack:
        if only != "supervisor":
            from thermite.rig.harness.serving import serving

            log(
                "harness listening", url=stack.enter_context(serving(settings)), scratch=str(settings.scratch)
            )
        if only != "harness":
            links = Links(settings, HarnessClient(settings))
            log("supervisor started", rig=links.rig, control=links.control.url)
            Supervisor(links).start(stop)
        stop.wait()


def _program(agent: str | None, *, command: list[str] | None, runtime: str | None) -> "Program | None":
    from thermite.rig.programs import PROGRAMS

    if agent is None:
        if not command:
            raise typer.BadParameter("give --agent, or a command after --")
        return None
    if agent not in PROGRAMS:
        raise Refusal(f"--agent: must be one of {', '.join(PROGRAMS)}")
    if runtime not in (None, agent):
        raise Refusal("--runtime: leave it out, since --agent sets it")
    return PROGRAMS[agent]


def _run_agent(run: str, opening: dict[str, Any], agent: "Agent") -> "Ended":
    from thermite.rig.access import served_harness
    from thermite.rig.agents import run_agent

    settings = _settings()
    with closing(served_harness(settings)) as harness:
        return run_agent(settings, harness, run=run, opening=opening, agent=agent)


@app.command("exec", context_settings=_TAKES_A_COMMAND)
def exec_(
    run: Run,
    command: Command = None,
    lane: Lane = 1,
    round_: Annotated[int | None, typer.Option("--round", help="The lane's next one by default.")] = None,
    focus: Annotated[str | None, typer.Option(help="What the trial is about.")] = None,
    runtime: Runtime = None,
    timeout: Timeout = None,
    user: User = None,
    agent: AgentName = None,
    diffs: Annotated[bool, typer.Option(help="In a git repository, record each attempt’s diff.")] = True,
) -> None:
    """Run one agent as one trial, and exit as it does."""
    from kb.protocol.names import spoken
    from thermite.rig.agents import Agent
    from thermite.rig.checkout import Checkout

    program = _program(agent, command=command, runtime=runtime)
    checkout = Checkout.around(Path.cwd()) if diffs else None
    with suppress(OSError):
        if checkout and checkout.diff():
            say("This repository has uncommitted changes, which will count as the trial’s own.", err=True)
    opening = {"role": "worker", "lane": lane, "round": round_, "focus": focus, "runtime": agent or runtime}
    ended = _run_agent(run, opening, Agent(command or [], timeout, user, program=program, checkout=checkout))
    if trial := ended.trial:
        details = [trial["attempt"] and f"attempt {trial['attempt']}", trial["error"]]
        said = "; ".join([spoken(trial["stopped"]), *filter(None, details)])
        say(f"Trial {trial['trial']} of {ended.by} ended: {said}", err=True)
        if warning := trial.get("warning"):
            say(warning, err=True)
    else:
        say("The harness is away or cannot write. It will record the trial’s end when it can.", err=True)
    raise typer.Exit(ended.exit_code)


@app.command(context_settings=_TAKES_A_COMMAND)
def advise(
    run: Run,
    role: Annotated[str, typer.Option(help="planner, teachers, auditor or panel.")],
    command: Command = None,
    name: Name = None,
    runtime: Runtime = None,
    timeout: Timeout = None,
    user: User = None,
    agent: AgentName = None,
) -> None:
    """Call the planner or an advisor once. Prints its answer, and keeps the notes in its `journal`."""
    from thermite.rig.agents import Agent, journal_in

    if role == "worker":
        raise Refusal("--role: a worker runs with `thermite rig exec`")
    program = _program(agent, command=command, runtime=runtime)
    with tempfile.TemporaryFile() as output:
        opening = {"role": role, "name": name, "runtime": agent or runtime}
        ended = _run_agent(run, opening, Agent(command or [], timeout, user, stdout=output, program=program))
        output.seek(0)
        answer = output.read()
    typer.echo(answer, nl=False)
    if journal := journal_in(answer):
        with _harness() as harness:
            kept = harness.post("/v1/records", journal, **{"run": run, "kind": "journal", "as": ended.by})
        say(kept["text"], err=True)
    elif b'"journal"' in answer:
        say("No notes were kept: no line of the answer starts a JSON object with a journal.", err=True)
    raise typer.Exit(ended.exit_code)


@app.command()
def brief(
    run: Run,
    role: Annotated[str, typer.Option(help="worker, planner, teachers, auditor or panel.")],
    lane: Lane = 1,
    name: Name = None,
    runtime: Runtime = None,
    as_json: AsJson = False,
) -> None:
    """Print what an agent is told before it works."""
    with _harness() as harness:
        harness.wait_for_first_sync(run)
        said = harness.get("/v1/brief", run=run, role=role, lane=lane, name=name, runtime=runtime)
    tell(said["brief"], as_json, said["text"].rstrip())


@app.command()
def record(
    kind: Annotated[str, typer.Argument(help="Such as verdict, experiment_added or journal.")],
    body: Annotated[str, typer.Argument(metavar="JSON", help="Its fields, or - to read standard input.")],
    run: Run,
    by: Annotated[
        str | None,
        typer.Option(
            "--as", help="judge, planner, research, owner, teachers:NAME, auditor:NAME or panel:NAME."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Record an event as the judge, the planner or an advisor."""
    content = sys.stdin.buffer.read() if body == "-" else os.fsencode(body)
    with _harness() as harness:
        said = harness.post("/v1/records", content, **{"run": run, "kind": kind, "as": by})
    tell(said["answer"], as_json, said["text"])


@app.command()
def sync(as_json: AsJson = False) -> None:
    """One round now: fetch commands, report, and bring each running run its past research."""
    from thermite.rig.log import start_logging
    from thermite.rig.supervisor.loop import one_round

    start_logging()
    with _links() as links:
        done = one_round(links)
    lines = [f"Commands: {done['commands']}; events reported: {done['events']}"]
    for run in done["runs"]:
        arrived = (
            "control has no past research for it" if run["items"] is None else f"{run['items']} items synced"
        )
        lines.append(f"{run['run']}: {run.get('error', arrived)}")
    tell(done, as_json, *lines)
    raise typer.Exit(int(any("error" in run for run in done["runs"])))


@app.command()
def status(as_json: AsJson = False) -> None:
    """The state of this rig and of each run."""
    from thermite.rig.access import is_served
    from thermite.rig.enrolment import Identity
    from thermite.rig.status import status_lines, status_of

    Identity.of(_settings())
    serving = is_served(_settings())
    with _links() as links:
        state = {**status_of(links), "serving": serving}
    tell(state, as_json, *status_lines(state))


@app.command()
def export(as_json: AsJson = False) -> None:
    """Commit what is new to the results repository, and push it if THERMITE_RESULTS_REMOTE is set."""
    from thermite.rig.supervisor.results import ResultsRepository

    with _links() as links:
        results = ResultsRepository(links)
        exports = results.export()
        try:
            pushed = results.push()
        except Refusal as refusal:
            raise Refusal(f"committed in {results.path}, and not pushed yet: {refusal.message}") from None
    lines = [f"Export {one['export']}: {len(one['files'])} files" for one in exports] or ["Nothing new."]
    lines.append(f"Branch {results.branch} of {results.path}" + (", pushed" if pushed else ""))
    done = {"exports": exports, "repository": str(results.path), "branch": results.branch, "pushed": pushed}
    tell(done, as_json, *lines)


@app.command()
def reset(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Even if control lacks some events.")] = False,
    as_json: AsJson = False,
) -> None:
    """A full reset: a new ledger with no runs. Control keeps what the old one reported."""
    from thermite.rig.status import status_of
    from thermite.rig.supervisor.reporting import report

    if not yes and sys.stdin.isatty():
        typer.confirm("End every run and trial on this rig, and start a new ledger?", abort=True)
    with _links() as links:
        try:
            report(links)
        except Refusal as refusal:
            if (lacking := status_of(links)["unreported"]) > 0 and not force:
                why = f"control lacks {lacking} events ({refusal.message})"
                raise Conflict(f"not reset: {why}. Pass --force to reset all the same") from None
        done = links.harness.post("/v1/reset")
        with suppress(Refusal):  # frees the old runs' names on control now, or else at the next report
            report(links)
    tell(done, as_json, f"New ledger {done['ledger_id']}. The old one is kept in {done['retired']}")
