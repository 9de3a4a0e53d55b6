"""`thermite token`."""

from typing import Annotated

import typer

from thermite.cli.output import AsJson, say, say_json
from thermite.cli.remote import control

app = typer.Typer(help="Make, list and revoke tokens.", no_args_is_help=True)


@app.command()
def create(
    role: Annotated[str, typer.Argument(help="owner, operator, agent or reader.")],
    name: Annotated[str, typer.Argument(help="What it is for.")],
    as_json: AsJson = False,
) -> None:
    """Make a token and print it. It is shown only this once."""
    answer = control().post("/v1/tokens", {"role": role, "name": name})
    return say_json(answer) if as_json else say(answer["token"])


@app.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List the tokens that work."""
    answer = control().get("/v1/tokens")
    lines = ["{id:>4}  {role:8}  {created_at}  {name}".format(**token) for token in answer["tokens"]]
    return say_json(answer) if as_json else say("\n".join(lines))


@app.command()
def revoke(
    id: Annotated[int, typer.Argument(help="The token's id, from `list`.")], as_json: AsJson = False
) -> None:
    """Revoke a token."""
    answer = control().request("DELETE", f"/v1/tokens/{id}")
    return say_json(answer) if as_json else say(f"Token {id} is revoked.")
