"""`thermite kb`: the knowledge base, through control's REST API."""

from typing import Annotated, Any

import typer

from kb.protocol.errors import Refusal
from kb.protocol.text import counted
from thermite.cli import corrections, overview
from thermite.cli.output import AsJson, say, say_bytes, say_json, tell
from thermite.cli.remote import Campaigns, control, joined, known_folders, segment
from thermite.cli.tried import app as tried_commands

app = typer.Typer(help="Read the knowledge base, and decide who else may.", no_args_is_help=True)

app.add_typer(tried_commands)
app.add_typer(overview.app)
app.add_typer(corrections.items)

Reader = Annotated[str, typer.Argument(help="The campaign whose agents read.")]
Read = Annotated[str, typer.Argument(help="The campaign whose folder they read.")]


@app.command()
def folders(as_json: AsJson = False) -> None:
    """List the campaign folders."""
    from kb.protocol.labels import counts_line
    from kb.protocol.names import spoken

    answer = control().get("/v1/kb/folders")
    if as_json:
        return say_json(answer)
    for folder in answer["folders"]:
        mode = f"{spoken(folder['mode'])}, " if folder["mode"] else ""
        updated = f"updated {folder['updated_at']}" if folder["updated_at"] else "no items yet"
        say(f"{folder['campaign']} ({mode}{counted(folder['items'], 'item')}, {updated})")
        say(f"  {counts_line(folder['counts'], journal=folder['journal'], runs=folder['runs'])}")
        say(f"  read by: {', '.join(folder['read_by']) or 'none yet'}")
        say(f"  reads: {', '.join(folder['reads']) or 'only its own'}")
    if not answer["folders"]:
        say("No folders yet. `thermite import FILE --campaign NAME` makes one from an experiment log.")
    return None


@app.command()
def search(
    words: Annotated[list[str] | None, typer.Argument(help="None gives the newest items.")] = None,
    campaigns: Campaigns = None,
    kinds: Annotated[
        list[str] | None, typer.Option("--kind", "--kinds", help="Such as experiment or note.")
    ] = None,
    outcomes: Annotated[
        list[str] | None, typer.Option("--outcome", "--outcomes", help="Such as won or regress.")
    ] = None,
    run: Annotated[str | None, typer.Option(help="Only this run.")] = None,
    mode: Annotated[
        str, typer.Option(help="words: every word must match. ranked: best matches first.")
    ] = "words",
    limit: Annotated[int, typer.Option(help="1 to 100.")] = 20,
    offset: Annotated[int, typer.Option(help="How many matches to pass over.")] = 0,
    retracted: Annotated[bool, typer.Option("--retracted", help="Find retracted items too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Search items."""
    filters = {
        "campaigns": known_folders(campaigns),
        "kinds": joined(kinds),
        "outcomes": joined(outcomes),
        "run": run,
        "retracted": retracted or None,
    }
    answer = control().get(
        "/v1/kb/search", q=" ".join(words or []), mode=mode, limit=limit, offset=offset, **filters
    )
    if as_json:
        return say_json(answer)
    for item in answer["items"]:
        _say_hit(item)
    if not answer["items"]:
        say(
            "Nothing matches." + (" Try --mode ranked, where any word may match." if "hint" in answer else "")
        )
    if answer["more"]:
        say(f"There is more: add --offset {offset + len(answer['items'])}.")
    if "notice" in answer:
        say(answer["notice"], err=True)
    return None


@app.command()
def read(
    id: Annotated[int, typer.Argument(help="The item's id, from a search.")],
    as_json: AsJson = False,
    diff: Annotated[bool, typer.Option("--diff", help="Print only a try's diff, for `git apply`.")] = False,
) -> None:
    """Print one item, with its history."""
    item = control().get(f"/v1/kb/items/{id}")
    if as_json:
        return say_json(item)
    if diff:
        if not item["diff"]:
            raise Refusal(f"item {id} has no diff")
        return say_bytes(item["diff"].encode())
    _say_hit(item)
    say(f"\n{item['body']}\n")
    for change in item["history"]:
        say(f"{change['at']}  {change['kind']} by {change['actor']}")
    for erasure in item.get("erasures", []):
        held = (
            f"commits {', '.join(erasure['commits'])} of {erasure['branch']}"
            if erasure["commits"]
            else "no export"
        )
        say(f"Rig {erasure['rig']} has erased the redacted text. It stays in {held}.")
    return None


@app.command()
def grant(campaign: Reader, reads: Read, as_json: AsJson = False) -> None:
    """Let a campaign's agents read another campaign's folder."""
    _change_grant("PUT", campaign, reads, as_json=as_json)


@app.command()
def revoke(campaign: Reader, reads: Read, as_json: AsJson = False) -> None:
    """Remove a grant."""
    _change_grant("DELETE", campaign, reads, as_json=as_json)


def _change_grant(method: str, campaign: str, reads: str, *, as_json: bool) -> None:
    answer = control().request(method, f"/v1/campaigns/{segment(campaign)}/reads/{segment(reads)}")
    tell(answer, as_json, answer["said"])


def _say_hit(item: dict[str, Any]) -> None:
    from kb.protocol.labels import kind_label, result_words
    from kb.protocol.text import one_line

    say(f"#{item['id']} {kind_label(item['kind'], item['sub'], item['ref'])}: {one_line(item['title'])}")
    facts = [item["campaign"], item["run"], f"by {item['by']}", item["updated_at"], result_words(item)]
    say(f"  {one_line(' · '.join(fact for fact in facts if fact))}")
    if item.get("retracted"):
        say(f"  Retracted: {one_line(item['retracted']['why'])}")
    if item.get("doubted"):
        say(f"  Doubted: it rests on retracted {', '.join(f'#{id}' for id in item['doubted'])}")
    if item.get("excerpt"):
        say(f"  {one_line(item['excerpt'])}")
