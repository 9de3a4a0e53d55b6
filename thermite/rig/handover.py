"""What an agent is handed for one shift: its brief, its MCP servers and the variables that name them."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from thermite.rig.checkout import Checkout

OWN_SERVER = "thermite"


@contextmanager
def private_folder(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.parent.chmod(0o711)  # an agent of another account must reach its own folder
    path.mkdir(mode=0o700)
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


@dataclass(frozen=True)
class Handover:
    folder: Path  # private to the agent, and removed when the shift ends
    servers: dict[str, dict[str, Any]]  # by name, each with its `url` and `headers`
    variables: dict[str, str]
    area: str | None  # a worker's working area; None for the planner and the advisors
    readable: str | None  # a worker's research folder, or the past research of a planner that reads files

    @property
    def brief_file(self) -> str:
        return self.variables["THERMITE_BRIEF"]

    @property
    def mcp_file(self) -> str:
        return self.variables["THERMITE_MCP_CONFIG"]

    @classmethod
    def write(cls, shift: dict[str, Any], folder: Path, *, url: str, checkout: Checkout | None) -> Self:
        """`shift` is the harness's answer to opening one, and `url` the harness's address."""
        servers = {
            server["name"]: {"type": "http", "url": server["url"], "headers": server["headers"]}
            for server in shift["servers"]
        }
        if shift["has_tools"]:
            headers = {"Authorization": f"Bearer {shift['token']}"}
            servers[OWN_SERVER] = {"type": "http", "url": f"{url}/mcp", "headers": headers}
        brief, area = shift["brief"], shift["area"]
        variables = {
            "THERMITE_RUN": brief["run"],
            "THERMITE_HARNESS_URL": url,
            "THERMITE_TRIAL_TOKEN": shift["token"],
        }
        for variable, name, text in [
            ("THERMITE_BRIEF", "brief.md", shift["text"]),
            ("THERMITE_BRIEF_JSON", "brief.json", json.dumps(brief, indent=2)),
            ("THERMITE_MCP_CONFIG", "mcp.json", json.dumps({"mcpServers": servers}, indent=2)),
        ]:
            (folder / name).write_text(text, encoding="utf-8")
            variables[variable] = str(folder / name)
        if area:
            variables |= {
                "THERMITE_TRIAL": brief["trial"],
                "THERMITE_LANE": brief["by"],
                "THERMITE_RESEARCH_DIR": shift["research_folder"],
                "THERMITE_WORK_DIR": area,
            }
        if checkout:
            variables |= {"THERMITE_REPOSITORY": checkout.path, "THERMITE_BASE_COMMIT": checkout.base}
        readable = shift["research_folder"] if area else brief.get("knowledge_folder")
        return cls(folder, servers, variables, area, readable)
