"""The command line's way to control."""

import functools
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from kb.protocol.errors import Refusal

if TYPE_CHECKING:
    from thermite.client import Client
    from thermite.loop.state import Loop


Campaigns = Annotated[
    list[str] | None,
    typer.Option("--campaign", "--campaigns", "-c", help="Only this folder. Repeat it for more."),
]


@functools.cache
def control() -> "Client":
    from thermite.client import Client  # slow to import, and many commands never call control

    return Client.from_environment()


def attached(campaign: str | None = None) -> "Loop | None":
    """This repository, if it is attached, and to `campaign` when one is named."""
    from thermite.loop.state import Loop

    loop = Loop.attached_here()
    return loop if loop and campaign in (None, loop.settings.campaign) else None


def campaign_path(campaign: str | None) -> str:
    if not campaign:
        raise Refusal("this is no attached repository: run `thermite attach`, or give --campaign")
    return f"/v1/campaigns/{segment(campaign)}"


def joined(values: list[str] | None) -> str | None:
    return ",".join(values or []) or None


def segment(name: str) -> str:
    """A name as one segment of a path, whatever it holds."""
    if "/" in name or not name.strip("."):
        raise Refusal(f"“{name}” is not a name")
    return quote(name, safe="", errors="replace")


def known_folders(campaigns: list[str] | None) -> str | None:
    """The names, comma-separated. A mistyped one is an error, where a search would only find nothing."""
    names = joined(campaigns)
    for name in names.split(",") if names else []:
        control().get(f"/v1/campaigns/{segment(name.strip())}")
    return names


def item_id(written: str) -> int:
    """Briefs cite an id with a number sign."""
    if not (number := written.strip().removeprefix("#")).isdecimal() or len(number) > 18:
        raise Refusal(f"“{written}” is not an id, which is a number")
    return int(number)
