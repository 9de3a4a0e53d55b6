"""`thermite backup` and `thermite restore`."""

import contextlib
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Annotated

import typer

from kb.protocol.durable import flush_to_disk
from kb.protocol.errors import Refusal
from thermite.cli.output import AsJson, say, say_json
from thermite.home import control_dir

app = typer.Typer()

_STREAM = Path("-")


@app.command()
def backup(
    file: Annotated[
        Path, typer.Argument(help="A new file, a folder to make one in, or - for standard output.")
    ] = Path(),
    as_json: AsJson = False,
) -> None:
    """Save control's data and keys to one file. Control may be serving. Keep the file secret."""
    from thermite.startup import load_django

    load_django()
    from thermite.backup import back_up

    if file == _STREAM:
        back_up(file=sys.stdout.buffer)
        return
    if file.is_dir():
        file /= f"thermite-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.jsonl.gz"
    with _new_private_file(file) as opened:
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


@contextlib.contextmanager
def _new_private_file(path: Path) -> Iterator[IO[bytes]]:
    """It gets its name only once it is whole and on disk."""
    if path.exists():
        raise Refusal(f"{path} exists, and a backup replaces no file: choose another name")
    if not path.parent.is_dir():
        raise Refusal(f"there is no folder {path.parent}")
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".thermite-backup-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            flush_to_disk(descriptor)
        Path(draft).rename(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _report(done: str, counts: Counter[str], *, place: Path, as_json: bool) -> None:
    events, items = counts["kb_event"], counts["kb_item"]
    if as_json:
        say_json({"path": str(place), "events": events, "items": items})
    else:
        say(f"{done} {events:,} events, {items:,} items and control's keys: {place}")
