"""`thermite note`: leaves a lesson for later agents."""

from typing import Annotated

import typer

from thermite.cli.loops import SEND_SECONDS
from thermite.cli.output import AsJson, tell
from thermite.cli.remote import attached, campaign_path, control, item_id

app = typer.Typer()


@app.command()
def note(
    text: Annotated[list[str], typer.Argument(help="What the next agent should know.")],
    kind: Annotated[
        str, typer.Option(help="lesson, observation, decision, surprise, question or note.")
    ] = "lesson",
    about: Annotated[str | None, typer.Option(metavar="ID", help="A try, or any other item.")] = None,
    campaign: Annotated[
        str | None, typer.Option("--campaign", "-c", help="Outside an attached repository.")
    ] = None,
    run: Annotated[str | None, typer.Option(help="The run that it belongs to.")] = None,
    as_json: AsJson = False,
) -> None:
    """Leave a note that later agents see in their briefs and checks."""
    from thermite.loop import connection, delivery

    body = {"kind": kind.lower(), "text": " ".join(text), "about": about and item_id(about), "run": run}
    if loop := attached(campaign):
        delivery.deliver_within(loop, SEND_SECONDS)  # its run may not be on control yet
        body["run"] = run or delivery.sent_by(loop).run
        item = connection.post(loop.settings, f"/v1/campaigns/{loop.settings.campaign}/notes", body)
    else:
        item = control().post(f"{campaign_path(campaign)}/notes", body)
    tell(item, as_json, f"Noted as #{item['id']} in {item['campaign']}/{item['run']}.")
