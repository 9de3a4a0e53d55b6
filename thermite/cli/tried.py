"""`thermite kb tried` and `thermite kb alias`."""

from typing import Annotated
from urllib.parse import quote

import typer

from thermite.cli.output import AsJson, say, say_json, tell
from thermite.cli.remote import Campaigns, control, known_folders

app = typer.Typer()

Also = Annotated[
    list[str] | None,
    typer.Option(
        help="Another wording, with the names that the code and the log would use. Give up to eight."
    ),
]


@app.command()
def tried(
    idea: Annotated[list[str] | None, typer.Argument(help="The idea, in words.")] = None,
    also: Also = None,
    key: Annotated[
        str | None, typer.Option("--idea", help="The key of a known idea, in place of words.")
    ] = None,
    run: Annotated[
        str | None, typer.Option(help="Your own run, against whose code the evidence is weighed.")
    ] = None,
    campaigns: Campaigns = None,
    campaign: Annotated[
        str | None, typer.Option("--for", help="Your own campaign, in which a failure is a repeat.")
    ] = None,
    limit: Annotated[int, typer.Option(help="How many tries to list.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Ask whether an idea was tried, and how it ended."""
    from kb.engine.tried import answer_lines

    asker = {"campaigns": known_folders(campaigns), "campaign": campaign, "run": run}
    answer = control().get("/v1/kb/tried", q=" ".join(idea or []), also=also, idea=key, limit=limit, **asker)
    if as_json:
        return say_json(answer)
    advice = answer["advice"]
    said = [f"Read as: {answer['read_as']}", f"Advice: {advice['sentence']} Action: {advice['action']}."]
    return say("\n".join([*answer_lines(answer), *said]))


@app.command()
def alias(
    names: Annotated[list[str], typer.Argument(help="The names. One alone is parted from its aliases.")],
    campaign: Annotated[str, typer.Option("--campaign", "-c", help="Whoever reads its folder gets them.")],
    as_json: AsJson = False,
) -> None:
    """Say that several names are one setting."""
    answer = control().request(
        "PUT", f"/v1/campaigns/{quote(campaign, safe='')}/aliases", json={"names": names}
    )
    lines = [" = ".join(group) for group in answer["aliases"]] or [f"{campaign} has no aliases."]
    tell(answer, as_json, "\n".join(lines))
