"""Puts the `thermite` command together and turns refusals into one line and a non-zero exit."""

import importlib
import importlib.util
import sys

import typer

from kb.protocol.errors import Refusal
from thermite.cli.output import say

app = typer.Typer(
    help="Memory for autonomous research agents: what was tried, and how it ended.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _module, _name in [
    ("serve", None),
    ("imports", None),
    ("kb", "kb"),
    ("commands", None),
    ("tokens", "token"),
    ("operations", None),
    ("backup", None),
    ("rig", "rig"),
    ("workspace", "workspace"),
]:
    if importlib.util.find_spec(f"thermite.cli.{_module}"):
        try:
            app.add_typer(importlib.import_module(f"thermite.cli.{_module}").app, name=_name)
        except ImportError as _error:
            print(_error, file=sys.stderr)


def main() -> None:
    try:
        app(prog_name="thermite")
    except Refusal as refusal:
        hint = ": the token is wrong, or may not do this" if refusal.message == "unauthorized" else ""
        say(f"thermite: {refusal.message}{hint}", err=True)
        sys.exit(1)
    except OSError as error:
        say(f"thermite: {error}", err=True)
        sys.exit(1)
