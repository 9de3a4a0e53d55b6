"""The product's own programs as processes, and a rig that only speaks the protocol."""

import itertools
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.speed.corpus import Json
from benchmarks.speed.figures import Wrong, timed
from kb.protocol.reports import signed_report
from kb.protocol.signing import Signer, new_private_pem
from thermite.client import Client
from thermite.rig.harness_client import HarnessClient
from thermite.rig.settings import Settings

_OURS = ("THERMITE_", "DJANGO_", "DATABASE_URL", "REDIS_URL", "CONTROL_URL")
_PATIENCE_SECONDS = 1800
_numbers = itertools.count(1)


def _python(arguments: Sequence[str], settings: dict[str, str], **streams: Any) -> "subprocess.Popen[str]":
    """`python -m …`, with none of the caller's own Thermite settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_OURS)}
    command = [sys.executable, "-u", "-m", *arguments]
    return subprocess.Popen(command, env=inherited | settings, text=True, **streams)


class Program:
    """A process that writes to a log."""

    def __init__(self, *arguments: str, settings: dict[str, str], log: Path) -> None:
        self._log = log
        self._peak = 0.0
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("wb") as output:
            self._process = _python(arguments, settings, stdout=output, stderr=output)

    def peak_megabytes(self) -> float:
        """The most that was ever resident. From /proc: `getrusage` would count the parent's memory too."""
        with suppress(OSError):
            status = Path(f"/proc/{self._process.pid}/status").read_text()
            if found := re.search(r"VmHWM:\s*(\d+) kB", status):
                self._peak = int(found[1]) * 1024 / 1e6
        return self._peak

    def cpu_seconds(self) -> float:
        """The processor time of all its threads so far."""
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def wait_until(self, condition: Callable[[], object], *, every: float = 0.02) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise self._failure()
            time.sleep(every)

    def says(self, pattern: str) -> re.Match[str]:
        """Waits for `pattern` in its log."""
        self.wait_until(lambda: re.search(pattern, self._log.read_text()))
        return next(re.finditer(pattern, self._log.read_text()))

    def send_signal(self, number: int) -> None:
        self._process.send_signal(number)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.send_signal(signal.SIGCONT)

    def finish(self) -> None:
        while self._process.poll() is None:
            self.peak_megabytes()
            time.sleep(0.02)
        if self._process.returncode:
            raise self._failure()

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()

    def _failure(self) -> Wrong:
        return Wrong(f"gave up on {self._process.args!r}, whose log ends:\n{self._log.read_text()[-3000:]}")


class Control(Program):
    """`thermite serve`."""

    def __init__(self, settings: dict[str, str]) -> None:
        self.folder = Path(settings["THERMITE_CONTROL_DIR"])
        log = self.folder.with_name(f"{self.folder.name}-{next(_numbers)}.log")
        super().__init__("thermite", "serve", "--port", "0", settings=settings, log=log)
        self.url = self.says(r"is at (http\S+)\n")[1]
        self.token = (self.folder / "owner-token").read_text().strip()
        self.owner = Client(self.url, self.token)
        self.owner.get("/v1/health")

    def open_campaign(self, campaign: str, *, reads: Sequence[str] = ()) -> None:
        self.owner.post("/v1/campaigns", {"campaign": campaign, "mode": "hill_climb"})
        for folder in reads:
            self.owner.request("PUT", f"/v1/campaigns/{campaign}/reads/{folder}")

    def items(self) -> int:
        return sum(folder["items"] for folder in self.owner.get("/v1/kb/folders")["folders"])

    def assign(self, *, rig: str, run: str, campaign: str, agents: bool = True) -> str:
        """Returns the command's id."""
        contract = {"campaign": campaign, "version": 1, "mode": "hill_climb"}
        payload = {"run": run, "contract": contract, "agents": agents}
        command = {"rig": rig, "kind": "assign_campaign", "payload": payload}
        return self.owner.post("/v1/commands", command)["id"]

    def close(self) -> None:
        self.owner.close()
        super().close()


class Rig(Program):
    """`thermite rig serve`, joined under a new name. `settings` are added to the defaults."""

    def __init__(self, control: Control, folder: Path, **settings: str) -> None:
        self.name, self.folder, self._control = folder.name, folder, control
        self._environment = {
            "THERMITE_RIG_DIR": str(folder),
            "THERMITE_HARNESS_LISTEN": "127.0.0.1:0",
            "THERMITE_EMBEDDING_MODEL": "",
            "CONTROL_URL": control.url,
            **settings,
        }
        joining = self._environment | {"THERMITE_TOKEN": control.token}
        Program(
            "thermite", "rig", "join", self.name, settings=joining, log=folder.with_suffix(".log")
        ).finish()
        self._serve("supervisor started")
        self.settings = Settings.from_environment(self._environment)
        self.harness = HarnessClient(self.settings)

    def start_run(self, run: str, campaign: str, *, agents: bool = True) -> float:
        """Returns the seconds from the run's start until the files of its past research are written."""
        command = self._control.assign(rig=self.name, run=run, campaign=campaign, agents=agents)
        self.says(f"command delivered .*{command}")
        return timed(self.says, f'past research synced {{"run": "{run}"')

    def index(self, run: str) -> None:
        """A search waits until all is indexed. The corpus has no reports, so this one reads no words."""
        self.harness.get("/v1/knowledge", run=run, kinds="report")

    def stop_supervisor(self) -> None:
        super().close()
        self._serve("harness listening", "--only", "harness")

    def close(self) -> None:
        self.harness.close()
        super().close()

    def _serve(self, ready: str, *options: str) -> None:
        log = self.folder.with_suffix(".log")
        super().__init__("thermite", "rig", "serve", *options, settings=self._environment, log=log)
        self.says(ready)


class Asker:
    """Times searches in `benchmarks.speed.asker`."""

    def __init__(self, settings: dict[str, str]) -> None:
        self._process = _python(
            ["benchmarks.speed.asker"], settings, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def seconds_for(self, query: Json) -> float:
        assert self._process.stdout
        print(json.dumps(query), file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline())

    def close(self) -> None:
        self._process.communicate()


class Reporter:
    """Enrols as a rig, and signs and sends reports as a supervisor does."""

    def __init__(self, control: Control, name: str) -> None:
        self.name = name
        self.client = Client(control.url, control.owner.post("/v1/rigs", {"rig": name})["token"])
        self._signer = Signer(new_private_pem())
        self._cursor = 0

    def report(self, events: Sequence[Json] = ()) -> None:
        numbered = [{**event, "id": number} for number, event in enumerate(events, self._cursor + 1)]
        signed = signed_report(
            signer=self._signer, rig=self.name, ledger_id="1", cursor=self._cursor, events=numbered
        )
        headers = {"Content-Type": "application/json"}
        answer = self.client.request(
            "POST", f"/v1/rigs/{self.name}/ingest", content=json.dumps(signed), headers=headers
        )
        if answer["added"] != len(events):
            raise Wrong(f"control added {answer['added']} of {len(events)} events")
        self._cursor += len(events)

    def close(self) -> None:
        self.client.close()


def reporters(stack: ExitStack) -> Callable[[Control, str], Reporter]:
    """Gives a control's rig of that name, which is enrolled on first use and closed with `stack`."""
    return cache(lambda control, name: stack.enter_context(closing(Reporter(control, name))))
