"""Puts the `thermite` command together and turns failures into one line and a non-zero exit."""

import atexit
import gc
import sys

import typer

from kb.protocol.errors import Refusal
from kb.protocol.text import one_line
from thermite.cli import (
    backup,
    commands,
    corrections,
    ideas,
    imports,
    kb,
    loops,
    notes,
    operations,
    porting,
    recording,
    rig,
    serve,
    tokens,
    workspace,
)
from thermite.cli.output import say

app = typer.Typer(
    help="Memory for autonomous research agents: what was tried, and how it ended.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands_of in (serve, loops, porting, notes, recording, ideas, imports, commands, operations, backup):
    app.add_typer(commands_of.app)
app.add_typer(kb.app, name="kb")
app.add_typer(corrections.runs, name="run")
app.add_typer(ideas.editing, name="idea")
corrections.campaigns.add_typer(ideas.campaigns)
app.add_typer(corrections.campaigns, name="campaign")
app.add_typer(tokens.app, name="token")
rig.app.add_typer(corrections.rigs)
app.add_typer(rig.app, name="rig")
app.add_typer(workspace.app, name="workspace")


def _collect_garbage_late() -> None:
    """Collecting while modules load, and again at the exit, would take a third of a command's time."""
    gc.set_threshold(500_000)
    gc.callbacks.append(lambda *_: gc.set_threshold(50_000))  # from the first collection on
    atexit.register(gc.freeze)


def _say_misuse(error: typer.TyperException) -> None:
    message = error.format_message()
    if type(error).__name__ != "NoArgsIsHelpError":  # Typer does not export it
        command = context.command_path if (context := getattr(error, "ctx", None)) else "thermite"
        say(f"thermite: {one_line(message).removesuffix('.')} (see `{command} --help`)", err=True)
    elif message:  # it is the help, unless Rich has printed that already
        say(message, err=True)


def main() -> None:
    _collect_garbage_late()
    try:
        sys.exit(app(prog_name="thermite", standalone_mode=False))  # or Typer would draw its errors in a box
    except typer.TyperException as error:
        _say_misuse(error)
        sys.exit(error.exit_code)
    except typer.Abort:
        say("thermite: aborted", err=True)
        sys.exit(1)
    except Refusal as refusal:
        hint = ": the token is wrong, or may not do this" if refusal.message == "unauthorized" else ""
        say(f"thermite: {refusal.message}{hint}", err=True)
        sys.exit(1)
    except OSError as error:
        say(f"thermite: {error}", err=True)
        sys.exit(1)
