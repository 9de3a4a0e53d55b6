"""The owner's corrections: `thermite kb retract` and its like, `thermite run` and `thermite campaign`."""

import sys
from typing import Annotated, Any

import typer

from thermite.cli.output import AsJson, tell
from thermite.cli.remote import control, segment

items = typer.Typer()
runs = typer.Typer(help="Correct a whole run.", no_args_is_help=True)
rigs = typer.Typer()
campaigns = typer.Typer(help="Archive a campaign, or say how its evidence is weighed.", no_args_is_help=True)

Id = Annotated[int, typer.Argument(help="The item's id, from a search.")]
Why = Annotated[str, typer.Option(help="The reason. It is shown with the item, and audited.")]
Campaign = Annotated[str, typer.Argument(help="The campaign.")]
Run = Annotated[str, typer.Argument(help="The run.")]
Rig = Annotated[str | None, typer.Option(help="Needed when several rigs have a run of this name.")]


@items.command()
def retract(id: Id, why: Why, as_json: AsJson = False) -> None:
    """Take an item out of use. Either half of a try takes the other with it."""
    _correct("POST", f"/v1/kb/items/{id}/retract", as_json, why=why)


@items.command()
def reinstate(id: Id, why: Why, as_json: AsJson = False) -> None:
    """Put a retracted item back in use."""
    _correct("POST", f"/v1/kb/items/{id}/reinstate", as_json, why=why)


@items.command()
def redact(
    id: Id,
    why: Why,
    text: Annotated[
        str | None,
        typer.Option(
            help="Only this text. - reads standard input, which keeps it out of the shell's history."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Erase a text from an item and its copies, or all of its free text. It cannot be undone."""
    _correct(
        "POST", f"/v1/kb/items/{id}/redact", as_json, why=why, text=sys.stdin.read() if text == "-" else text
    )


@runs.command("retract")
def retract_run(campaign: Campaign, run: Run, why: Why, rig: Rig = None, as_json: AsJson = False) -> None:
    """Take a whole run out of use."""
    _correct("POST", f"{_run(campaign, run)}/retract", as_json, why=why, rig=rig)


@runs.command("reinstate")
def reinstate_run(campaign: Campaign, run: Run, why: Why, rig: Rig = None, as_json: AsJson = False) -> None:
    """Put a retracted run back in use."""
    _correct("POST", f"{_run(campaign, run)}/reinstate", as_json, why=why, rig=rig)


@runs.command()
def move(
    campaign: Campaign,
    run: Run,
    to: Annotated[str, typer.Argument(help="The campaign whose folder takes it.")],
    why: Why = "",
    as_json: AsJson = False,
) -> None:
    """Move an imported run to another folder."""
    _correct("POST", f"{_run(campaign, run)}/move", as_json, to=to, why=why)


@runs.command()
def rename(
    campaign: Campaign,
    run: Run,
    to: Annotated[str, typer.Argument(help="Its new name.")],
    why: Why = "",
    as_json: AsJson = False,
) -> None:
    """Give an imported run another name."""
    _correct("POST", f"{_run(campaign, run)}/rename", as_json, to=to, why=why)


@rigs.command()
def remove(name: Annotated[str, typer.Argument(help="The rig.")], as_json: AsJson = False) -> None:
    """Remove a rig from control, with the owner's token. What it reported stays."""
    _correct("DELETE", f"/v1/rigs/{segment(name)}", as_json)


@campaigns.command()
def archive(campaign: Campaign, why: Why = "", as_json: AsJson = False) -> None:
    """Hide a campaign from lists and pickers. Its folder stays readable."""
    _correct("PUT", f"/v1/campaigns/{segment(campaign)}/archived", as_json, why=why)


@campaigns.command()
def unarchive(campaign: Campaign, why: Why = "", as_json: AsJson = False) -> None:
    """List an archived campaign again."""
    _correct("DELETE", f"/v1/campaigns/{segment(campaign)}/archived", as_json, why=why)


def _run(campaign: str, run: str) -> str:
    return f"/v1/campaigns/{segment(campaign)}/runs/{segment(run)}"


def _correct(method: str, path: str, as_json: bool, **fields: Any) -> None:
    given = {name: value for name, value in fields.items() if value is not None}
    # A redaction rewrites a SQLite store whole, which takes minutes at a million items.
    answer = control().request(method, path, json=given, timeout=1800)
    tell(answer, as_json, "\n".join(answer[part] for part in ("said", "out_of_reach") if part in answer))
