"""How commands print."""

import json
import re
import sys
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "", *, err: bool = False) -> None:
    """Print text that agents may have written, without letting it drive the terminal."""
    typer.echo(_CONTROL_CHARACTERS.sub("\ufffd", text.replace("\r\n", "\n")), err=err)


def say_bytes(content: bytes) -> None:
    """A file or a pipe gets every byte. A terminal gets them as safe text."""
    if sys.stdout.isatty():
        say(content.decode(errors="replace"))
    else:
        typer.echo(content, nl=False)


def say_json(data: Any) -> None:
    typer.echo(json.dumps(data, ensure_ascii=False, indent=2))


def tell(answer: Any, as_json: bool, *lines: str) -> None:
    """The answer for a program, or the lines for a person."""
    return say_json(answer) if as_json else say("\n".join(lines))
