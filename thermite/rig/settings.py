"""A rig's settings, from the environment."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from kb.protocol.errors import Refusal
from thermite.home import data_home


@dataclass(frozen=True)
class Settings:
    home: Path  # the supervisor's
    state: Path  # the harness's
    scratch: Path
    advisors_file: Path
    host: str
    port: int
    poll_seconds: float
    sync_seconds: float
    export_seconds: float
    control_url: str | None
    results_remote: str | None
    screen_secrets: bool = True
    isolate_agents: bool = True

    @classmethod
    def from_environment(cls, environ: Mapping[str, str] = os.environ) -> Self:
        def path(name: str, default: Path) -> Path:
            return Path(environ.get(name) or default).expanduser().absolute()

        def seconds(name: str, default: float, *, least: float = 0) -> float:
            try:
                value = float(environ.get(name) or default)
            except ValueError:
                value = math.nan
            if not least <= value <= 10**7:
                raise Refusal(f"{name}: must be a number of seconds from {least}")
            return value

        def is_on(name: str) -> bool:
            if (value := environ.get(name) or "1") not in ("1", "0"):
                raise Refusal(f"{name}: must be 1 or 0")
            return value == "1"

        root = path("THERMITE_RIG_DIR", data_home() / "rig")
        host, _, port = (environ.get("THERMITE_HARNESS_LISTEN") or "127.0.0.1:8801").rpartition(":")
        if not (port.isdecimal() and int(port) < 2**16):
            raise Refusal("THERMITE_HARNESS_LISTEN: must be a host and a port, such as 127.0.0.1:8801")
        return cls(
            home=path("THERMITE_SUPERVISOR_HOME", root / "supervisor"),
            state=path("THERMITE_STATE_DIR", root / "state"),
            scratch=path("THERMITE_SCRATCH_DIR", root / "scratch"),
            advisors_file=path("THERMITE_ADVISORS_FILE", root / "advisors.yaml"),
            host=host.strip("[]") or "127.0.0.1",
            port=int(port),
            poll_seconds=seconds("THERMITE_POLL_SECONDS", 5, least=0.01),
            sync_seconds=seconds("THERMITE_KB_SYNC_SECONDS", 180),
            export_seconds=seconds("THERMITE_EXPORT_SECONDS", 600),
            control_url=environ.get("CONTROL_URL") or None,
            results_remote=environ.get("THERMITE_RESULTS_REMOTE") or None,
            screen_secrets=is_on("THERMITE_SCREEN_SECRETS"),
            isolate_agents=is_on("THERMITE_ISOLATE_AGENTS"),
        )

    @property
    def harness_token_file(self) -> Path:
        return self.state / "harness-token"

    @property
    def harness_url_file(self) -> Path:
        return self.state / "harness-url"

    @property
    def harness_lock_file(self) -> Path:
        return self.state / "harness.lock"

    @property
    def shift_locks(self) -> Path:
        return self.state / "leases"  # a trial that began before an upgrade holds its lock here

    @property
    def handovers(self) -> Path:
        """Holds a folder for each shift, named by its id, with its brief and its token."""
        return self.scratch / ".handovers"

    def research(self, run: str) -> Path:
        return self.scratch / "research" / run
