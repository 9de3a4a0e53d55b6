"""How commands print."""

import json
import re
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "", *, err: bool = False) -> None:
    """Print text that agents may have written, without letting it drive the terminal."""
    typer.echo(_CONTROL_CHARACTERS.sub("\ufffd", text.replace("\r\n", "\n")), err=err)


def say_json(data: Any) -> None:
    typer.echo(json.dumps(data, ensure_ascii=False, indent=2))
