"""The command line's way to control."""

import functools
from typing import TYPE_CHECKING
from urllib.parse import quote

from kb.protocol.errors import Refusal

if TYPE_CHECKING:
    from thermite.client import Client


@functools.cache
def control() -> "Client":
    from thermite.client import Client  # slow to import, and many commands never call control

    return Client.from_environment()


def segment(name: str) -> str:
    """A name as one segment of a path, whatever it holds."""
    if "/" in name or not name.strip("."):
        raise Refusal(f"“{name}” is not a name")
    return quote(name, safe="", errors="replace")
