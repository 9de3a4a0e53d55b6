"""Hides the rig's tokens, a local control's state and other runs' folders from an agent, with bubblewrap.

The agent sees the rest of the machine as it is: files, network and GPUs.
"""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kb.protocol.errors import Conflict, Refusal
from thermite.agents.watching import heeded_stops
from thermite.home import control_dir, data_home
from thermite.rig.handover import Handover
from thermite.rig.settings import Settings

# A user namespace also closes /proc/PID/environ and /proc/PID/root of every process outside it. Root loses
# the right to unmount, and keeps the one that an agent's own sandbox needs to start inside this one.
_BUBBLEWRAP = ["bwrap", "--unshare-user", "--dev-bind", "/", "/", "--cap-drop", "ALL"]
_FOR_ROOT = ["--cap-add", "CAP_SETFCAP"]
_PRINT_FOLDERS = 'for path; do [ ! -d "$path" ] || printf "%s\\0" "$path"; done'

AsUser = dict[str, Any]  # the options of `subprocess` that start a process as the agent's account


def why_not_isolated(settings: Settings, as_user: AsUser | None = None) -> str | None:
    """None if agents are isolated here. Containers and some distributions forbid what bubblewrap needs."""
    if not settings.isolate_agents:
        return "THERMITE_ISOLATE_AGENTS is 0"
    command = _wrapped(["true"], [], as_user or {})
    try:
        done = subprocess.run(command, capture_output=True, errors="replace", **as_user or {})
    except OSError as error:
        return f"bubblewrap cannot be started: {error.strerror}"
    said = " ".join(done.stderr.split())
    return f"bubblewrap is missing or cannot work here ({said})" if done.returncode else None


def require_equal_rights(settings: Settings, *, campaign: str, others: set[str], why: str | None) -> None:
    """Without isolation, an agent could read whatever the rig's other campaigns were granted."""
    if why and settings.isolate_agents and (others := others - {campaign}):
        raise Conflict(
            f"an agent of {campaign} could read the research of {', '.join(sorted(others))} on this rig, "
            f"because {why}. Install bubblewrap, use another rig, or allow it with THERMITE_ISOLATE_AGENTS=0"
        )


def isolated(
    command: Sequence[str], settings: Settings, handover: Handover, as_user: AsUser, *, cwd: str
) -> list[str]:
    mounts = [part for folder in _hidden(settings, as_user) for part in ("--tmpfs", folder)]
    # Read-only, also because a file of past research is a hard link that other runs share.
    shown = [("--bind", handover.folder), ("--ro-bind", handover.readable), ("--bind", handover.area)]
    for option, folder in shown:
        if folder:
            mounts += [option, os.path.realpath(folder), os.path.realpath(folder)]
    return _wrapped(command, [*mounts, "--chdir", cwd], as_user)


def require_visible(folder: Path, settings: Settings) -> None:
    for hidden in _private_folders(settings):
        if folder.resolve().is_relative_to(hidden):
            raise Refusal(f"{hidden} is hidden from agents: start this one in a folder outside it")


def _private_folders(settings: Settings) -> list[Path]:
    folders = [control_dir(), data_home() / "control"]
    for rig in (settings, Settings.from_environment({})):  # the machine's first rig, if this is a second
        # Not the whole scratch folder, which may be one that the user keeps other things in.
        folders += [rig.scratch / name for name in ("research", "retired", ".drafts")]
        folders += [rig.handovers, rig.state, rig.home]
    return sorted({folder.resolve() for folder in folders})


def _hidden(settings: Settings, as_user: AsUser) -> list[str]:
    """The private folders that exist and that the agent's account can reach."""
    asking = ["sh", "-c", _PRINT_FOLDERS, "sh", *map(str, _private_folders(settings))]
    return os.fsdecode(subprocess.check_output(asking, **as_user)).split("\0")[:-1]


def _wrapped(command: Sequence[str], options: list[str], as_user: AsUser) -> list[str]:
    # If bubblewrap died of Ctrl-C or a timeout's signal, its agent could be neither waited for nor found.
    stops = ",".join(str(int(number)) for number in heeded_stops())
    rights = [] if as_user.get("user", os.geteuid()) else _FOR_ROOT
    outer, inner = ["env", f"--ignore-signal={stops}"], ["env", f"--default-signal={stops}", "--"]
    return [*outer, *_BUBBLEWRAP, *rights, *options, "--", *inner, *command]
