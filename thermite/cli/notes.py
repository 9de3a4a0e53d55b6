"""`thermite note`: leaves a lesson for later agents."""

from typing import Annotated

import typer

from kb.protocol.errors import Refusal
from thermite.cli.loops import SEND_SECONDS
from thermite.cli.output import AsJson, say, say_json
from thermite.cli.remote import control, item_id, segment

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
    from thermite.loop.state import Loop

    body = {"kind": kind.lower(), "text": " ".join(text), "about": about and item_id(about), "run": run}
    if (loop := Loop.attached_here()) and campaign in (None, loop.settings.campaign):
        delivery.deliver_within(loop, SEND_SECONDS)  # its run may not be on control yet
        body["run"] = run or delivery.sent_by(loop).run
        item = connection.post(loop.settings, f"/v1/campaigns/{loop.settings.campaign}/notes", body)
    elif campaign:
        item = control().post(f"/v1/campaigns/{segment(campaign)}/notes", body)
    else:
        raise Refusal("this is no attached repository: run `thermite attach`, or give --campaign")
    return say_json(item) if as_json else say(f"Noted as #{item['id']} in {item['campaign']}/{item['run']}.")
