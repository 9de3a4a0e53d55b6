"""`thermite workspace`: the notes in an instance's knowledge/ directory."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from kb.protocol.text import counted
from thermite.cli.output import AsJson, say, say_json, tell

app = typer.Typer(help="Notes that outlive every conversation, in knowledge/.", no_args_is_help=True)

Instance = Annotated[
    Path, typer.Option("--dir", metavar="INSTANCE", help="The directory that holds knowledge/.")
]


@app.command()
def init(instance: Instance = Path(), as_json: AsJson = False) -> None:
    """Make knowledge/ and set the instance up for Claude Code."""
    from thermite.workspace.claude_code import TRUST_NOTICE, init_instance

    changed = init_instance(instance=instance)
    if as_json:
        say_json({"changed": changed, "notice": TRUST_NOTICE})
    else:
        say(f"Set up {', '.join(changed)} in {instance.resolve()}" if changed else "Already set up.")
        say(TRUST_NOTICE, err=True)


@app.command()
def index(
    tags: Annotated[
        list[str] | None, typer.Argument(metavar="[TAG]...", help="The tags to look for.", show_default=False)
    ] = None,
    instance: Instance = Path(),
    as_json: AsJson = False,
) -> None:
    """Show every tag with its count, or the notes that carry any of the given tags."""
    from thermite.workspace import read_workspace

    workspace = read_workspace(instance=instance)
    if tags:
        notes = workspace.tagged(tags)
        if as_json:
            say_json({"total": len(notes), "notes": [note.as_json() for note in notes]})
        else:
            lines = [f"{note.path}  {note.summary}  [{', '.join(note.tags)}]" for note in notes]
            say("\n".join(lines) or "No note carries any of these tags. To search for words, use grep.")
        for problem in workspace.unreadable:
            say(f"Not searched: {problem}", err=True)
        return
    header = workspace.header()
    tell(header, as_json, _header_text(header))


@app.command()
def validate(instance: Instance = Path(), as_json: AsJson = False) -> None:
    """Print one line for each problem, and exit 1 if a rule is broken."""
    from thermite.workspace import read_workspace, validation

    workspace = read_workspace(instance=instance)
    problems = validation.validate(workspace=workspace)
    valid = validation.is_valid(problems)
    if as_json:
        say_json({"valid": valid, "problems": [problem.as_json() for problem in problems]})
    elif problems:
        say("\n".join(map(str, problems)))
    else:
        say(f"{counted(len(workspace.notes), 'note')}, no problems.", err=True)
    raise typer.Exit(0 if valid else 1)


@app.command()
def context(instance: Instance = Path()) -> None:
    """Print knowledge/common.md in its frame, for the start of a session."""
    from thermite.workspace.context import session_context

    if text := session_context(instance=instance):
        say(text.removesuffix("\n"))


@app.command()
def mcp(instance: Instance = Path()) -> None:
    """Serve index and validate over MCP on standard input and output."""
    from thermite.workspace.server import build_server

    build_server(instance=instance).run("stdio")


@app.command(context_settings={"allow_extra_args": True})  # the b and c of `--tags a b c`
def adopt(
    call: typer.Context,
    item: Annotated[str, typer.Argument(metavar="ITEM", help="An item's id, or the address of its page.")],
    name: Annotated[str, typer.Option("--as", metavar="NAME", help="The note's name.")],
    tags: Annotated[
        list[str], typer.Option(metavar="TAGS", help="Three or more, separated by commas or spaces.")
    ],
    instance: Instance = Path(),
    as_json: AsJson = False,
) -> None:
    """Start a note from an item of the knowledge base. Never overwrites a note."""
    from thermite.client import Client
    from thermite.workspace import adoption
    from thermite.workspace.directory import distinct_tags

    tags = distinct_tags([*tags, *call.args])
    with closing(Client.from_environment()) as client:
        path = adoption.adopt(instance=instance, client=client, item=item, name=name, tags=tags)
    tell({"path": path}, as_json, f"Wrote {path}")


def _header_text(header: dict[str, Any]) -> str:
    changed = f", last changed {header['changed_at']}" if header["changed_at"] else ""
    lines = [counted(header["notes"], "note") + changed]
    if header["tags"]:
        lines += ["Tags:", *(f"  {tag} ({count})" for tag, count in header["tags"].items())]
    if header["unreadable"]:
        lines += ["Unreadable:", *(f"  {file['path']}: {file['message']}" for file in header["unreadable"])]
    return "\n".join(lines)
