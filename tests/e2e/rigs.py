"""Real processes of a rig, joined to a real control."""

import glob
import json
import subprocess
import sys
from pathlib import Path

from tests.e2e.control import THERMITE, clean_environment, free_port, wait_for
from tests.thermite.rig.cast import CAN_ISOLATE
from thermite.client import Client

# With these, only control's news can bring an item in time. The short poll makes for quick retries.
ONLY_WAITING = {"THERMITE_POLL_SECONDS": "0.5", "THERMITE_KB_SYNC_SECONDS": "3600"}


class Rig:
    """`thermite rig join`, then `thermite rig serve`; with `split`, a process for each half.

    It polls and syncs five times a second. `env` adds to its environment, and `clock` stops the time that its
    events carry. Processes are named "rig", or "harness" and "supervisor".
    """

    def __init__(self, control, name, folder, *, split=False, clock=None, **env):
        self.control, self.name, self.folder = control, name, Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log = self.folder / "rig.log"
        self.url = f"http://127.0.0.1:{free_port()}"
        self.env = {
            **clean_environment(),
            "THERMITE_ISOLATE_AGENTS": str(int(CAN_ISOLATE)),
            "THERMITE_RIG_DIR": str(self.folder),
            "THERMITE_CONTROL_DIR": str(self.folder / "no-control"),
            "THERMITE_HARNESS_LISTEN": self.url.removeprefix("http://"),
            "THERMITE_POLL_SECONDS": "0.2",
            "THERMITE_KB_SYNC_SECONDS": "0.2",
            **env,
        }
        self.halves = ["harness", "supervisor"] if split else ["rig"]
        self.processes = {}
        self._program = [THERMITE]
        if clock:
            stopped = f"import thermite.rig.harness.ledger as ledger; ledger.now_stamp = lambda: {clock!r}"
            self._program = [sys.executable, "-c", f"{stopped}; import thermite.__main__"]

    def __enter__(self):
        try:
            return self.join().start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    def join(self):
        self.cli("join", self.name, CONTROL_URL=self.control.url, THERMITE_TOKEN=self.control.token)
        return self

    def start(self, *halves):
        """Start the halves named, or all of them, and wait for the harness."""
        for half in halves or self.halves:
            only = [] if half == "rig" else ["--only", half]
            with self.log.open("ab") as log:
                command = [*self._program, "rig", "serve", *only]
                self.processes[half] = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)

        def healthy():
            assert all(process.poll() is None for process in self.processes.values()), self.log.read_text()
            return (self.folder / "state/harness-url").exists() and self.harness.get("/v1/health")["ok"]

        wait_for(healthy, f"the harness of {self.name}")
        return self

    def kill(self, *halves):
        """SIGKILL the halves named, or all of them."""
        for half in halves or list(self.processes):
            process = self.processes.pop(half)
            process.kill()
            process.wait()

    @property
    def harness(self):
        """A client with the supervisor's token."""
        token = (self.folder / "state/harness-token").read_text().strip()
        return Client(self.url, token, name="the harness")

    def cli(self, *arguments, check=True, input=None, **env):
        """Run `thermite rig …`."""
        command = [THERMITE, "rig", *map(str, arguments)]
        done = subprocess.run(
            command, env=self.env | env, capture_output=True, text=True, input=input, timeout=300
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def trial(self, run, script, *options, lane=1, **keywords):
        """Run a shell script as one trial."""
        return self.cli("exec", "--run", run, "--lane", lane, *options, "--", "sh", "-ec", script, **keywords)

    def start_run(self, campaign, run, *, mode="hill_climb", **payload):
        """Assign a run as the owner, and wait until the harness has it."""
        payload = {"run": run, "contract": {"campaign": campaign, "version": 1, "mode": mode}, **payload}
        command = {"rig": self.name, "kind": "assign_campaign", "payload": payload}
        self.control.owner.post("/v1/commands", command)
        return self.wait_for_run(run)

    def wait_for_run(self, run):
        wait_for(lambda: not self.harness.get(f"/v1/runs/{run}")["settling"], f"run {run}")
        return run

    def record(self, run, kind, body, *, by=None, key=None):
        """As `thermite rig record`, without a process. Sent again under one `key`, it is kept once."""
        params = {"run": run, "kind": kind, **({"as": by} if by else {})}
        headers = {"Idempotency-Key": key} if key else {}
        content = json.dumps(body)
        return self.harness.request("POST", "/v1/records", params=params, content=content, headers=headers)[
            "answer"
        ]

    def wait_until_reported(self):
        """Until control has acknowledged every event that the ledger holds now."""
        status, path = self.harness.get("/v1/status"), self.folder / "supervisor/report-state.json"

        def reported():
            state = json.loads(path.read_text()) if path.exists() else {}
            return state.get("ledger_id") == status["ledger_id"] and state["cursor"] >= status["events"]

        wait_for(reported, f"the reports of {self.name}")

    def knowledge(self, run):
        return self.folder / "scratch/research" / run / "knowledge"

    def files(self, run):
        """The item files in the run's knowledge/, as `<campaign>/<kind's folder>/<name>`."""
        root = self.knowledge(run)
        # Not Path.glob, which fails when the rig removes a folder under it.
        return sorted(glob.glob("*/*/*", root_dir=root, include_hidden=True))  # noqa: PTH207
