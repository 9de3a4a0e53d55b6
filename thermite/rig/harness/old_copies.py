"""Moves the copies that release 0.1.0 kept, one for each run, into the rig's one copy."""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from pydantic_core import from_json

from thermite.rig.harness.past_copy import PastCopy
from thermite.rig.harness.past_view import THIS_RUN
from thermite.rig.harness.read_only import remove
from thermite.rig.settings import Settings

_PAGE = 2000


def take_in_old_copies(settings: Settings, copy: PastCopy, *, open_runs: Collection[str]) -> None:
    """An old copy is removed only once all of it has moved, so an interrupted upgrade is simply repeated."""
    for folder in sorted(copy.folder.parent.iterdir()):
        if folder == copy.folder or folder.is_symlink():
            continue
        run, has_others = folder.name, bool(set(copy.runs()) - {folder.name})
        if run in open_runs and (folder / "items.sqlite3").exists():
            _take_in(folder / "items.sqlite3", copy, run)
        if run not in open_runs or has_others:
            # An open run's files are written again, as hard links to those of the runs moved earlier.
            remove(settings.research(run) / "knowledge")
        remove(folder)


def _take_in(path: Path, copy: PastCopy, run: str) -> None:
    with closing(sqlite3.connect(path)) as old:
        if not old.execute("PRAGMA user_version").fetchone()[0]:
            return  # the harness was killed before it made the tables
        copy.admit(run, copy_id=old.execute("SELECT id FROM copy").fetchone()[0])
        copy.add_namesakes([identity for [identity] in old.execute("SELECT identity FROM namesakes")])
        rows = old.execute("SELECT data FROM items WHERE folder != ? ORDER BY key", [THIS_RUN])
        while page := rows.fetchmany(_PAGE):
            copy.put(run, [from_json(data) for [data] in page])
