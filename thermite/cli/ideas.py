"""`thermite ideas`, `tag` and `deny`, and the owner's commands that edit ideas and weigh evidence."""

import json
import math
import os
import re
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kb.protocol.errors import Refusal
from kb.protocol.text import counted
from thermite.cli.loops import SEND_SECONDS
from thermite.cli.output import AsJson, say, tell
from thermite.cli.remote import attached, campaign_path, control, item_id, segment

if TYPE_CHECKING:
    from thermite.client import Client

app = typer.Typer()
editing = typer.Typer(help="Rename, merge or split an idea.", no_args_is_help=True)
campaigns = typer.Typer()

Campaign = Annotated[str | None, typer.Option("--campaign", "-c", help="Outside an attached repository.")]
Id = Annotated[str, typer.Argument(help="The try's id.")]
Ids = Annotated[list[str], typer.Argument(help="The ids of the tries that move.")]
Key = Annotated[str, typer.Argument(help="The idea's key, from `thermite ideas`.")]
Name = Annotated[str, typer.Argument(help="Such as “raise the learning rate”.")]


@app.command()
def ideas(
    words: Annotated[list[str] | None, typer.Argument(help="Only ideas like these words.")] = None,
    campaign: Campaign = None,
    limit: Annotated[int, typer.Option(help="How many to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List a campaign's ideas, and how their tries ended."""
    client, path = _campaign(campaign)
    answer = client.get(f"{path}/ideas", q=" ".join(words or []), limit=limit)
    lines = [f"{idea['key']}: {idea['name']}. {idea['tally']['sentence']}" for idea in answer["ideas"]]
    lines += ["There are more: give words, or a higher --limit."] * answer["more"]
    tell(answer, as_json, "\n".join(lines) or "No such ideas. `thermite tag` names them.")


@app.command()
def tag(
    file: Annotated[
        typer.FileBinaryRead | None, typer.Argument(help="JSON of `ideas` and `tries`, or -.")
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="Print the next tries to tag, as JSON.")] = False,
    agent: Annotated[
        str | None,
        typer.Option("--with", help="Have claude-code, codex, opencode or a command tag them all."),
    ] = None,
    taggers: Annotated[bool, typer.Option("--taggers", help="List who has tagged.")] = False,
    undo: Annotated[
        str | None, typer.Option(metavar="TAGGER", help="Undo all of that tagger's work.")
    ] = None,
    limit: Annotated[int, typer.Option(help="The tries in one batch.")] = 100,
    campaign: Campaign = None,
    as_json: AsJson = False,
) -> None:
    """Say which ideas the tries tested."""
    if sum(map(bool, (file, listing, agent, taggers, undo))) != 1:
        raise Refusal("give one of: a file of tags (or -), --list, --with AGENT, --taggers, --undo TAGGER")
    client, path = _campaign(campaign, as_loop=not (taggers or undo))
    if listing:
        # A line for each try and idea, since agents' shells cut long output.
        batch = json.dumps(client.get(f"{path}/untagged", limit=limit), ensure_ascii=False)
        typer.echo(re.sub(r' ?(?=\{"(?:id|key)":)', "\n", batch))
    elif agent:
        _tag_with(agent, client, path, size=limit, as_json=as_json)
    elif undo:
        done = client.request("DELETE", f"{path}/taggers", params={"by": undo})
        tell(done, as_json, done["said"])
    elif file:
        from kb.protocol.wire import load_object

        done = client.post(f"{path}/tags", load_object(file.read()))
        left_out = [f"Left out of #{one['id']}: {one['why']}" for one in done["left_out"]]
        tell(done, as_json, f"Saved {_amounts(done)}, as {done['by']}.", *left_out)
    else:
        answer = client.get(f"{path}/taggers")
        lines = [f"{one['by']}: {_amounts(one)}" for one in answer["taggers"]]
        tell(answer, as_json, "\n".join(lines) or "Nobody has tagged.")


def _tag_with(agent: str, client: "Client", path: str, *, size: int, as_json: bool) -> None:
    from thermite.agents.tagging import tag_with

    done: dict[str, Any] = {"by": None, "tries": 0, "ideas": 0}
    if untagged := client.get(f"{path}/untagged", limit=1)["remaining"]:
        say(f"Asking {agent} about {counted(untagged, 'try', 'tries')}, {size} at a time.", err=True)
    for batch in tag_with(agent, client=client, campaign_path=path, size=size):
        done = {"by": batch.by, "tries": done["tries"] + batch.tagged, "ideas": done["ideas"] + batch.ideas}
        say(
            "\n".join([*batch.problems[:5], f"{done['tries']:,} tagged, {batch.remaining:,} to go."]),
            err=True,
        )
    left = done["remaining"] = client.get(f"{path}/untagged", limit=1)["remaining"]
    said = f"Saved {_amounts(done)}, as {done['by']}." if done["by"] else "Every try is tagged already."
    tell(done, as_json, said + (f" Run it again for the {left:,} still untagged." if left else ""))


@app.command()
def deny(
    id: Id,
    idea: Annotated[list[str], typer.Argument(help="The idea's key, or the question as you asked it.")],
    as_json: AsJson = False,
) -> None:
    """Not this idea: keep a try out of the answers about it."""
    _say_of(id, _client(None, as_loop=True)[0], {"denied": [" ".join(idea)]}, "is not that idea", as_json)


@app.command()
def trust(
    id: Id,
    undo: Annotated[bool, typer.Option("--undo", help="Let it be suspect again.")] = False,
    as_json: AsJson = False,
) -> None:
    """Clear a suspect win that you have looked at."""
    _say_of(id, control(), {"cleared": not undo}, "is no longer cleared" if undo else "is cleared", as_json)


def _say_of(id: str, client: "Client", said: dict[str, Any], result: str, as_json: bool) -> None:
    item = client.get(f"/v1/kb/items/{item_id(id)}")
    done = client.post(f"/v1/campaigns/{item['campaign']}/tags", {"tries": [{"id": item["id"], **said}]})
    tell(done, as_json, f"#{item['id']} {result}.")


@editing.command()
def rename(key: Key, name: Name, campaign: Campaign = None, as_json: AsJson = False) -> None:
    """Give an idea another name. Its key stays."""
    _edit("PATCH", campaign, segment(key), as_json, name=name)


@editing.command()
def merge(key: Key, into: Key, campaign: Campaign = None, as_json: AsJson = False) -> None:
    """Make the first idea part of the second."""
    _edit("POST", campaign, f"{segment(key)}/merge", as_json, into=into)


@editing.command()
def split(key: Key, name: Name, ids: Ids, campaign: Campaign = None, as_json: AsJson = False) -> None:
    """Give the tries with these ids the idea of that name instead."""
    _edit("POST", campaign, f"{segment(key)}/split", as_json, name=name, tries=list(map(item_id, ids)))


@campaigns.command()
def evidence(
    campaign: Annotated[str, typer.Argument(help="The campaign.")],
    noise: Annotated[float | None, typer.Option(help="The metric's standard deviation, in its unit.")] = None,
    evaluation: Annotated[
        list[str] | None, typer.Option(help="A file that measures, as in a .gitignore. Repeat it for more.")
    ] = None,
    reset: Annotated[
        bool, typer.Option("--reset", help="Go back to the default for what is not given.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show or set a campaign's noise, and the files whose change makes a win suspect."""
    if not math.isfinite(noise or 0):
        raise Refusal("noise: must be a number")
    given = {"noise": noise, "evaluation": evaluation or None}
    given = {name: value for name, value in given.items() if reset or value is not None}
    now = control().request("PATCH", f"/v1/campaigns/{segment(campaign)}/evidence", json=given)
    figure = "estimated from the runs" if now["noise"] is None else now["noise"]
    tell(now, as_json, f"Noise: {figure}\nEvaluation: {', '.join(now['evaluation'] or ['the usual names'])}")


def _edit(method: str, campaign: str | None, route: str, as_json: bool, **fields: Any) -> None:
    client, path = _campaign(campaign, as_loop=False)
    done = client.request(method, f"{path}/ideas/{route}", json=fields)
    tell(done, as_json, done["said"])


def _campaign(campaign: str | None, *, as_loop: bool = True) -> tuple["Client", str]:
    client, name = _client(campaign, as_loop=as_loop)
    return client, campaign_path(name)


def _client(campaign: str | None, *, as_loop: bool) -> tuple["Client", str | None]:
    """An agent in an attached repository speaks as its loop, even where the owner's token is at hand."""
    from thermite.client import Client
    from thermite.loop import delivery

    if not (loop := attached(campaign)):
        return control(), campaign
    if not as_loop or os.environ.get("THERMITE_TOKEN"):
        return control(), loop.settings.campaign
    delivery.deliver_within(loop, SEND_SECONDS)  # its newest rows may not be on control yet
    return Client(loop.settings.url, loop.settings.token), loop.settings.campaign


def _amounts(done: dict[str, Any]) -> str:
    return f"{counted(done['tries'], 'tag')} and {counted(done['ideas'], 'idea')}"
