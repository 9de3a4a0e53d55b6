"""Runs commands beside a harness and the stand-in for a model, all in a network that has loopback only.

`play` starts this module in that network, with an empty home and environment, so the programs find no
account, none of the user's settings and no way out.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from urllib.request import urlopen

import pytest

from tests.thermite.rig.cast import RUN, assignment, command, joined, past
from tests.thermite.rig.real_agents.model import Model, results_in
from thermite.agents.restricting import EXECUTABLES
from thermite.home import control_dir
from thermite.rig.harness.serving import serving
from thermite.rig.harness_client import HarnessClient

ROOT = Path(__file__).parents[4]
MODEL_PORT = 8700
CONTROL_PORT = 8800
CONTROL_MCP = f"http://127.0.0.1:{CONTROL_PORT}/mcp"
THERMITE = str(Path(sys.executable).with_name("thermite"))
_ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]

ASK = """import sys; from thermite.agents.asking import ask_for_json
print(ask_for_json(sys.argv[1], sys.argv[2], schema={"required": ["tries"]}))"""
_CODEX_PROVIDER = f'{{name = "stand-in", base_url = "http://127.0.0.1:{MODEL_PORT}/v1"}}'
TO_THE_STAND_IN = {
    "claude-code": [],
    "codex": [
        "-m",
        "stand-in",
        "-c",
        'model_provider="mine"',
        "-c",
        f"model_providers.mine={_CODEX_PROVIDER}",
    ],
    "opencode": ["--model", "anthropic/claude-sonnet-4-5"],
    "pi": ["--model", "anthropic/claude-sonnet-4-5"],
}


def play(
    folder,
    agent,
    commands,
    calls=(),
    *,
    answer="Done",
    past_research=True,
    control=False,
    fills_context=False,
):
    """How each command went, run in `folder`/project. With `control`, the panel has it as `team-notes`."""
    programs = os.environ.get("THERMITE_TEST_AGENTS", "")
    if not (programs and shutil.which(EXECUTABLES.get(agent, agent), path=programs)):
        pytest.skip(f"needs THERMITE_TEST_AGENTS to name a folder that holds {agent}")
    if not shutil.which("unshare") or subprocess.run([*_ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("needs a network namespace")
    for name in ("home", "tmp", "project"):
        (folder / name).mkdir(exist_ok=True)
    node = Path(shutil.which("node") or "/usr/bin/node").parent
    environment = {
        "HOME": str(folder / "home"),
        "TMPDIR": str(folder / "tmp"),
        "PATH": f"{programs}:{node}:/usr/sbin:/usr/bin:/sbin:/bin:{Path(THERMITE).parent}",
        "PYTHONPATH": str(ROOT),
        "THERMITE_RIG_DIR": str(folder / "rig"),
        "THERMITE_EMBEDDING_MODEL": "",
        "ANTHROPIC_API_KEY": "none",
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{MODEL_PORT}" + ("/v1" if agent == "opencode" else ""),
    }
    script = {
        "commands": commands,
        "calls": calls,
        "answer": answer,
        "past_research": past_research,
        "control": control,
        "fills_context": fills_context,
    }
    done = subprocess.run(
        [*_ISOLATED, sys.executable, "-m", __name__],
        input=json.dumps(script),
        env=environment,
        cwd=folder / "project",
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    played = json.loads(done.stdout)
    return [_outcome(ran, played["events"]) for ran in played["ran"]]


def _outcome(ran, events):
    results = results_in(ran["requests"][-1]) if ran["requests"] else []
    print(ran["out"], ran["err"], *results, sep="\n---\n")
    assert ran["code"] == 0
    return SimpleNamespace(**ran, results=results, events=events)


@contextmanager
def _control():
    """A real control. Commands find its token in TOKEN."""
    command = [THERMITE, "serve", "--port", str(CONTROL_PORT)]
    with subprocess.Popen(command, stdout=sys.stderr) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urlopen(f"http://127.0.0.1:{CONTROL_PORT}/v1/health"):
                    break
                time.sleep(0.1)
            os.environ["TOKEN"] = (control_dir() / "owner-token").read_text().strip()
            yield {"Authorization": f"Bearer {os.environ['TOKEN']}"}
        finally:
            server.terminate()


def _start_run(harness, *, past_research):
    queue = [{"title": "Unroll by 8", "by": "owner", "state": "queued"}]
    harness.post("/v1/commands", command("assign_campaign", assignment(queue=queue)))
    harness.post("/v1/records", {"hypothesis": "Prefetch two lines ahead"}, run=RUN, kind="attempt_recorded")
    harness.post("/v1/records", {"attempt": "a-0001", "verdict": "regress"}, run=RUN, kind="verdict")
    if past_research:
        harness.post(f"/v1/runs/{RUN}/knowledge", {"folders": ["sum-speed"], "items": [past(1)]})
    harness.post(f"/v1/runs/{RUN}/settled")


def main(*, commands, calls, answer, past_research, control, fills_context):
    settings = joined(os.environ["THERMITE_RIG_DIR"])
    model = Model(calls, answer, port=MODEL_PORT, fills_context=fills_context)
    with serving(settings), closing(HarnessClient(settings)) as harness, ExitStack() as stack:
        _start_run(harness, past_research=past_research)
        if control:
            server = {"name": "team-notes", "url": CONTROL_MCP, "headers": stack.enter_context(_control())}
            harness.post("/v1/mcp-servers", {"servers": [{**server, "campaigns": {"sum-speed": ["panel"]}}]})
        ran = []
        for one in commands:
            done = subprocess.run(one, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)
            ran.append({"code": done.returncode, "out": done.stdout, "err": done.stderr})
            ran[-1]["requests"], model.requests = model.requests, []
        events = harness.get("/v1/events")["events"]
    json.dump({"ran": ran, "events": events}, sys.stdout)


if __name__ == "__main__":
    main(**json.load(sys.stdin))
