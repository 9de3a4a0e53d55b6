"""`thermite token`."""

from typing import Annotated, Any

import typer

from thermite.cli.output import AsJson, tell
from thermite.cli.remote import control

app = typer.Typer(help="Make, list and revoke tokens.", no_args_is_help=True)


@app.command()
def create(
    role: Annotated[str, typer.Argument(help="owner, operator, agent, reader, loop or viewer.")],
    name: Annotated[str, typer.Argument(help="What it is for.")],
    as_json: AsJson = False,
    campaigns: Annotated[
        list[str] | None,
        typer.Option("--campaign", "--campaigns", "-c", help="A loop's campaign, or a viewer's folders."),
    ] = None,
) -> None:
    """Make a token and print it. It is shown only this once."""
    request: dict[str, Any] = {"role": role, "name": name}
    if campaigns and role == "loop":
        request["campaign"] = ",".join(campaigns)  # control refuses more than one
    elif campaigns:
        request["campaigns"] = ",".join(campaigns).split(",")
    answer = control().post("/v1/tokens", request)
    tell(answer, as_json, answer["token"])


@app.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List the tokens that work."""
    answer = control().get("/v1/tokens")
    tell(answer, as_json, "\n".join(_line(token) for token in answer["tokens"]))


@app.command()
def revoke(
    id: Annotated[int, typer.Argument(help="The token's id, from `list`.")], as_json: AsJson = False
) -> None:
    """Revoke a token."""
    answer = control().request("DELETE", f"/v1/tokens/{id}")
    tell(answer, as_json, f"Token {id} is revoked.")


def _line(token: dict[str, Any]) -> str:
    scope = token["campaign"] or ", ".join(token["campaigns"] or [])
    facts = [token["prefix"] and f"{token['prefix']}…", scope, f"last used {token['used_at'] or 'never'}"]
    return "{id:>4}  {role:8}  {created_at}  {name}".format(**token) + f"  ({'; '.join(filter(None, facts))})"
