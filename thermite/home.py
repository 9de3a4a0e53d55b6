"""Where control keeps its state on this machine."""

import os
from pathlib import Path


def data_home() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "thermite"


def control_dir() -> Path:
    return Path(os.environ.get("THERMITE_CONTROL_DIR") or data_home() / "control").expanduser().absolute()
