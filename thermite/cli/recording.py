"""`thermite record`: keeps a result of a loop that has no git repository and no log."""

from argparse import ArgumentTypeError
from typing import Annotated, Any

import typer

from kb.protocol.errors import Refusal
from thermite.cli.output import AsJson, tell
from thermite.rig.trial_cli import change_in

app = typer.Typer()


@app.command()
def record(
    description: Annotated[list[str], typer.Argument(help="What was tried.")],
    campaign: Annotated[str, typer.Option("--campaign", "-c", help="The campaign whose folder takes it.")],
    run: Annotated[str, typer.Option(help="Results of one run are compared with each other.")],
    value: Annotated[str, typer.Option(help="The measurement. An empty one, or nan, is a crash.")] = "-",
    status: Annotated[
        str | None, typer.Option(help="keep, discard or crash. By default, by the value.")
    ] = None,
    metric: Annotated[str | None, typer.Option(help="What is measured. The run remembers it.")] = None,
    direction: Annotated[str | None, typer.Option(help="lower or higher is better. Likewise.")] = None,
    change: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Or 'NAME=BEFORE->AFTER'. Repeat it for more."),
    ] = None,
    idea: Annotated[str | None, typer.Option(help="The name of the idea that it tries.")] = None,
    as_json: AsJson = False,
) -> None:
    """Record one experiment's result. While control is away it waits on disk, and is sent later."""
    from thermite.python import AsWritten, connect

    try:
        number = None if value == "-" else float(value.strip() or "nan")
    except ValueError:
        raise Refusal(f"--value: “{value}” is not a number, such as 0.93") from None
    try:
        changes = {
            str(one["setting"]): AsWritten(one["before"], one["after"])
            for one in map(change_in, change or ())
        }
    except ArgumentTypeError:
        raise Refusal("--change: write it as NAME=VALUE or 'NAME=BEFORE->AFTER'") from None
    better: Any = direction and direction.lower()
    kb = connect(campaign=campaign, run=run, metric=metric, direction=better)
    is_sent = kb.record(" ".join(description), value=number, status=status, changes=changes, idea=idea)
    said = (
        f"Recorded in {campaign}/{kb.run}." if is_sent else "Recorded on disk. Control does not have it yet."
    )
    tell({"campaign": campaign, "run": kb.run, "sent": is_sent}, as_json, said)
