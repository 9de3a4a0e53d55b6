"""`thermite backup` and `thermite restore`."""

import os
import stat
import sys
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from kb.protocol.errors import Refusal
from kb.protocol.secrets import private_file
from thermite.cli.output import AsJson, say, tell
from thermite.home import control_dir

app = typer.Typer()

_STREAM = Path("-")


@app.command()
def backup(
    # A text, since a Path would lose the slash that says "folder".
    place: Annotated[
        str,
        typer.Argument(metavar="FILE", help="A new file, a folder to make one in, or - for standard output."),
    ] = ".",
    as_json: AsJson = False,
) -> None:
    """Save control's data and keys to one file. Control may be serving. Keep the file secret."""
    from thermite.startup import load_store

    load_store()
    from thermite.backup import back_up

    file = Path(place)
    if file == _STREAM:
        _make_private(sys.stdout.fileno())
        back_up(file=sys.stdout.buffer)
        return
    if file.is_dir():
        file /= f"thermite-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.jsonl.gz"
    elif place.endswith(("/", "/.")):
        raise Refusal(f"there is no folder {file}")
    if file.exists():
        raise Refusal(f"{file} exists, and a backup replaces no file: choose another name")
    if not file.parent.is_dir():
        raise Refusal(f"there is no folder {file.parent}")
    with private_file(file) as opened:
        counts = back_up(file=opened)
    _report("Saved", counts, place=file, as_json=as_json)


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="What `thermite backup` made, or - for standard input.")],
    as_json: AsJson = False,
) -> None:
    """Fill a new store, on SQLite or Postgres, from a backup of either."""
    from thermite.startup import load_django

    load_django()
    from thermite.backup import restore as restore_from

    with sys.stdin.buffer if file == _STREAM else file.open("rb") as opened:
        counts = restore_from(file=opened)
    _report("Restored", counts, place=control_dir(), as_json=as_json)


def _make_private(descriptor: int) -> None:
    """A shell's `>` usually makes a file that anybody may read."""
    mode = os.fstat(descriptor).st_mode
    if stat.S_ISREG(mode) and mode & 0o077:
        try:
            os.fchmod(descriptor, 0o600)
        except OSError:  # as under sudo, where the file is another user's. A backup is still better than none
            say(
                "thermite: others may read this backup, which holds control's keys: chmod it to 600", err=True
            )


def _report(done: str, counts: Counter[str], *, place: Path, as_json: bool) -> None:
    events, items = counts["kb_event"], counts["kb_item"]
    said = f"{done} {events:,} events, {items:,} items and control's keys: {place}"
    tell({"path": str(place), "events": events, "items": items}, as_json, said)
