"""The command line's way to control."""

import functools
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from kb.protocol.errors import Refusal

if TYPE_CHECKING:
    from thermite.client import Client


Campaigns = Annotated[
    list[str] | None,
    typer.Option("--campaign", "--campaigns", "-c", help="Only this folder. Repeat it for more."),
]


@functools.cache
def control() -> "Client":
    from thermite.client import Client  # slow to import, and many commands never call control

    return Client.from_environment()


def segment(name: str) -> str:
    """A name as one segment of a path, whatever it holds."""
    if "/" in name or not name.strip("."):
        raise Refusal(f"“{name}” is not a name")
    return quote(name, safe="", errors="replace")


def known_folders(campaigns: list[str] | None) -> str | None:
    """The names, comma-separated. A mistyped one is an error, where a search would only find nothing."""
    names = ",".join(campaigns or [])
    for name in names.split(",") if names else []:
        control().get(f"/v1/campaigns/{segment(name.strip())}")
    return names or None


def item_id(written: str) -> int:
    """Briefs cite an id with a number sign."""
    if not (number := written.strip().removeprefix("#")).isdecimal() or len(number) > 18:
        raise Refusal(f"“{written}” is not an id, which is a number")
    return int(number)
