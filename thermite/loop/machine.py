"""Which machine a try ran on."""

import platform
import subprocess
from pathlib import Path

from thermite.loop import git


def this_machine(repo: Path | None = None) -> dict[str, str]:
    """`{host, gpu?, branch?}`."""
    found = {"host": platform.node(), "gpu": _gpu(), "branch": git.branch(repo) if repo else ""}
    return {name: value[:100] for name, value in found.items() if value}


def _gpu() -> str:
    on_mac = platform.system() == "Darwin" and platform.machine() == "arm64"
    nvidia = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    command = ["sysctl", "-n", "machdep.cpu.brand_string"] if on_mac else nvidia
    try:
        names = subprocess.run(
            command, capture_output=True, text=True, timeout=5, check=True
        ).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        return ""
    return ", ".join(f"{names.count(name)} × {name}".removeprefix("1 × ") for name in dict.fromkeys(names))
