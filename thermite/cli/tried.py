"""`thermite kb tried`."""

from typing import Annotated

import typer

from thermite.cli.output import AsJson, say, say_json
from thermite.cli.remote import Campaigns, control, known_folders

app = typer.Typer()


@app.command()
def tried(
    idea: Annotated[list[str], typer.Argument(help="The idea, in words.")],
    campaigns: Campaigns = None,
    limit: Annotated[int, typer.Option(help="How many tries to list.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Ask whether an idea was tried, and how it ended."""
    from kb.engine.tried import answer_lines

    answer = control().get("/v1/kb/tried", q=" ".join(idea), campaigns=known_folders(campaigns), limit=limit)
    return say_json(answer) if as_json else say("\n".join(answer_lines(answer)))
