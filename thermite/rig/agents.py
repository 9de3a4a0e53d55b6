"""Runs an agent's command for one shift: a worker's trial, or one call of the planner or an advisor."""

import os
import pwd
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from kb.protocol.errors import Refusal
from thermite.agents.asking import json_objects_in
from thermite.agents.watching import stops_noted, watch
from thermite.home import control_dir
from thermite.rig import isolation, shift_locks
from thermite.rig.checkout import Checkout
from thermite.rig.enrolment import MEMBERSHIP_FILE, Membership
from thermite.rig.handover import Handover, private_folder
from thermite.rig.harness_client import HarnessClient, harness_token
from thermite.rig.programs import Program
from thermite.rig.settings import Settings

MAX_ARRIVAL_SECONDS = 10

Json = dict[str, Any]


@dataclass(frozen=True)
class Agent:
    command: Sequence[str]  # with a `program`, further arguments for it
    timeout: float | None = None
    user: str | None = None
    stdout: IO[bytes] | None = None
    program: Program | None = None
    checkout: Checkout | None = None


@dataclass(frozen=True)
class Ended:
    exit_code: int
    by: str
    trial: Json | None  # as the harness recorded it; None if it will record it later


def run_agent(settings: Settings, harness: HarnessClient, *, run: str, opening: Json, agent: Agent) -> Ended:
    # Checked first, so that a mistyped command takes no experiment from the queue.
    name = agent.program.executable if agent.program else agent.command[0]
    if not shutil.which(name, path=_search_path()):
        raise Refusal(f"{name}: no such command")
    account = _account(agent.user) if agent.user else None
    _wait_for_run(harness, run, seconds=min(settings.poll_seconds + 2, MAX_ARRIVAL_SECONDS))
    why_not = isolation.why_not_isolated(settings, _as_user(account))
    if not why_not:
        isolation.require_visible(Path.cwd(), settings)
    elif settings.isolate_agents:
        runs = harness.get("/v1/runs")["runs"]
        campaign = next(one["campaign"] for one in runs if one["run"] == run)
        others = {one["campaign"] for one in runs if one["status"] != "closed"}
        isolation.require_equal_rights(settings, campaign=campaign, others=others, why=why_not)
        print(f"This agent can read the rig’s tokens, because {why_not}.", file=sys.stderr)
    if agent.checkout:
        opening = {**opening, "branch": agent.checkout.branch()}
    # The harness takes the diff of an attempt that comes over MCP. It runs no git in another user's
    # repository, whose settings could name commands.
    if agent.checkout and not account:
        opening = {**opening, "checkout": agent.checkout._asdict()}
    with shift_locks.held(settings.shift_locks) as lock, ExitStack() as stack:
        try:
            shift = harness.post(f"/v1/runs/{run}/shifts", {**opening, "shift": lock.name})
        except Refusal:
            lock.unlink()
            raise
        with stops_noted() as stops:
            try:
                folder = stack.enter_context(private_folder(settings.handovers / lock.name))
                handover = Handover.write(shift, folder, url=harness.url, checkout=agent.checkout)
                process = _start(agent, handover, settings, account, stack, isolate=not why_not)
                exit_code, ending = watch(process, stops, timeout=agent.timeout)
            except OSError as error:
                exit_code, ending = 126, {"stopped": "crashed", "error": f"could not start: {error}"}
        trial = _end_shift(harness, lock, ending)
    return Ended(exit_code, shift["brief"]["by"], trial)


def _start(
    agent: Agent,
    handover: Handover,
    settings: Settings,
    account: pwd.struct_passwd | None,
    stack: ExitStack,
    *,
    isolate: bool,
) -> subprocess.Popen[Any]:
    """What the process needs for as long as it runs is put on `stack`."""
    command, environment = agent.command, _environment(settings) | handover.variables
    # A session of its own is a process group that a timeout can end whole. Without a timeout
    # the agent stays in ours, where Ctrl-Z and password prompts work.
    options: Json = {"stdout": agent.stdout, "start_new_session": bool(agent.timeout), "cwd": str(Path.cwd())}
    empty = None
    if agent.program:
        launch = agent.program.launch(handover)
        command = [agent.program.executable, *launch.arguments, *agent.command]
        environment |= launch.variables
        options["stdin"] = stack.enter_context(Path(handover.brief_file).open("rb"))  # noqa: SIM115
        if not handover.area:
            # These programs read the files, settings and instructions of the folder they start in.
            empty = stack.enter_context(tempfile.TemporaryDirectory(prefix="thermite-"))
            options["cwd"] = environment["PWD"] = empty
    if account:
        _give_to(account, [handover.folder, handover.area, empty])
        environment |= {"HOME": account.pw_dir, "USER": account.pw_name, "LOGNAME": account.pw_name}
    if isolate:
        command = isolation.isolated(command, settings, handover, _as_user(account), cwd=options["cwd"])
    return subprocess.Popen(command, env=environment, **options, **_as_user(account))


def _end_shift(harness: HarnessClient, lock: Path, ending: Json) -> Json | None:
    """None if the harness is away or cannot write. It then reads the ending from the lock file later."""
    with suppress(OSError):  # the harness may be able to record it all the same
        shift_locks.note_ending(lock, ending)
    try:
        trial = harness.post(f"/v1/shifts/{lock.name}/end", ending)
    except Refusal:
        return None
    lock.unlink(missing_ok=True)
    return trial


def _wait_for_run(harness: HarnessClient, run: str, *, seconds: float) -> None:
    """A run that was started a moment ago reaches the harness only at the next poll."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return harness.wait_for_first_sync(run)
        except Refusal as refusal:
            if refusal.status != 404 or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def _search_path() -> str:
    """PATH with this Python's scripts, so that `thermite-trial` is found without activating a venv."""
    return os.pathsep.join([os.environ.get("PATH", os.defpath), sysconfig.get_path("scripts")])


def _environment(settings: Settings) -> dict[str, str]:
    """This process's variables, apart from Thermite's settings and any that holds one of its tokens."""
    tokens = [harness_token(settings), os.environ.get("THERMITE_TOKEN", "").strip()]
    if membership := Membership.load(settings.home / MEMBERSHIP_FILE):
        tokens.append(membership.token)
    with suppress(OSError):
        tokens.append((control_dir() / "owner-token").read_text().strip())
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("THERMITE_") and name != "CONTROL_URL"
        if not any(token and token in value for token in tokens)
    }
    return {**kept, "PATH": _search_path()}


def _account(user: str) -> pwd.struct_passwd:
    if os.geteuid():
        raise Refusal("--user: only root can run an agent as another user")
    try:
        return pwd.getpwnam(user)
    except KeyError:
        raise Refusal(f"--user: no user {user}") from None


def _as_user(account: pwd.struct_passwd | None) -> Json:
    if account is None:
        return {}
    groups = os.getgrouplist(account.pw_name, account.pw_gid)
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": groups}


def _give_to(account: pwd.struct_passwd, folders: list[Path | str | None]) -> None:
    for top in filter(None, folders):
        for _, _, files, folder in os.fwalk(top):
            os.chown(folder, account.pw_uid, account.pw_gid)
            for name in files:
                # A file with several names could be a hard link to one outside the area.
                if os.lstat(name, dir_fd=folder).st_nlink == 1:
                    os.chown(name, account.pw_uid, account.pw_gid, dir_fd=folder, follow_symlinks=False)


def journal_in(answer: bytes) -> Json | None:
    """An advisor's notes, from the last JSON object in its answer that starts a line and has a `journal`."""
    for said in json_objects_in(answer.decode(errors="replace")):
        if said.get("journal") is not None:
            return {"journal": said["journal"]}
    return None
