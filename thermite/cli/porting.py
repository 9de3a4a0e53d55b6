"""`thermite port`: makes past tries' changes in today's code."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from kb.protocol.errors import Refusal
from kb.protocol.text import one_line
from thermite.cli.output import AsJson, say, say_json
from thermite.cli.remote import attached, control, item_id

app = typer.Typer()

STEPS_BEHIND = 40  # searched for a name that a try needs


@app.command()
def port(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Tries, in the order to make them.")],
    as_json: AsJson = False,
) -> None:
    """Make a past try's change in the working tree, uncommitted. If it does not fit, nothing is changed."""
    from kb.protocol.names import DATA_NOTE
    from thermite.loop import git, ported, porting

    if not (root := git.top(Path.cwd())):
        raise Refusal("run this inside the git repository that takes the change")
    items = [_try(written) for written in ids]
    try:
        diff = porting.port(root=root, items=items, steps_before=_steps_before)
    except porting.NotPorted as refusal:
        item = refusal.extra["item"]
        answer: dict[str, Any] = {
            "error": f"#{item['id']} was not ported, and nothing was changed: {refusal.message}"
        }
        # What is retracted or suspect is not to be carried over by hand either.
        if not (item.get("retracted") or item.get("suspect")):
            answer |= {
                "note": DATA_NOTE,
                "title": item["title"],
                "diff": item["diff"],
                "trailers": _trailers(items),
            }
        _say(answer, "To carry it over by hand", as_json)
        raise typer.Exit(1) from None
    if not diff:
        return say_json({"diff": "", "trailers": []}) if as_json else say("The code has this change already.")
    if attached():
        ported.remember(root, trailers=_trailers(items), diff=diff)
    warnings = [
        f"#{item['id']} has no diff, so only its settings were set. Check the rest: {item['title']}"
        for item in items
        if not item["diff"]
    ]
    title = "; ".join(item["title"] for item in items)
    answer = {
        "note": DATA_NOTE,
        "title": title,
        "diff": diff,
        "trailers": _trailers(items),
        "warnings": warnings,
    }
    return _say(answer, "Ported, and not committed", as_json)


def _try(written: str) -> dict[str, Any]:
    item = control().get(f"/v1/kb/items/{item_id(written)}")
    if item["kind"] not in ("experiment", "attempt"):
        raise Refusal(f"item {item['id']} is a {item['kind']}, not a try")
    return item


def _steps_before(item: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The newest first."""
    recipe = control().get(f"/v1/campaigns/{item['campaign']}/best", run=item["run"])
    earlier = [step["id"] for step in recipe["steps"] if step["id"] < item["id"]]
    yield from (control().get(f"/v1/kb/items/{pk}") for pk in earlier[: -STEPS_BEHIND - 1 : -1])


def _trailers(items: list[dict[str, Any]]) -> list[str]:
    """Steps that are ported together test an idea only if all of them are of it."""
    ideas = [
        idea for idea in items[0].get("ideas") or () if all(idea in (it.get("ideas") or ()) for it in items)
    ]
    sources = " ".join(str(item["id"]) for item in items)
    return [f"Ported-from: {sources}", *(f"Idea: {one_line(idea)}" for idea in ideas)]


def _say(answer: dict[str, Any], lead: str, as_json: bool) -> None:
    from kb.protocol.names import DATA_NOTE

    if "error" in answer:
        say(f"thermite: {one_line(answer['error'])}", err=True)
    if as_json:
        say_json(answer)
    elif "title" in answer:
        warnings = [f"Warning: {one_line(warning)}\n" for warning in answer.get("warnings", ())]
        say(f"{DATA_NOTE}\n{lead}: {one_line(answer['title'])}\n\n{answer['diff'] or ''}")
        say("\n".join([*warnings, "End the commit's message with these lines:", *answer["trailers"]]))
