"""Writes a backup of a control that may be serving."""

from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from typing import IO

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from kb.protocol.errors import Refusal
from sync.snapshot import snapshot
from thermite.backup import archive, tables
from thermite.backup.archive import Header, Rows, TableLayout
from thermite.startup import refusing_database_errors, require_database, require_known

# The search index is built again by a restore. Sessions and failed sign-ins are not worth keeping.
_LEFT_OUT = ("kb_searchsegment", "kb_searchpart", "django_session", "axes_")


def back_up(*, file: IO[bytes]) -> Counter[str]:
    """Returns how many rows each table gave."""
    require_database()
    counts = Counter[str]()
    with refusing_database_errors("cannot read the database"), snapshot():
        archive.write(file, _lines(counts))
    return counts


def _lines(counts: Counter[str]) -> Iterator[Header | TableLayout | Rows]:
    loader = MigrationLoader(connection)
    applied = set(loader.applied_migrations)
    if not applied:
        raise Refusal("there is no store to back up: check THERMITE_CONTROL_DIR and DATABASE_URL")
    require_known(applied, loader=loader, holder="the database")
    yield Header(
        thermite_backup=archive.VERSION,
        release=version("thermite-kb"),
        made_at=timezone.now(),
        migrations=sorted(applied),
        keys=_keys(),
    )
    # The models of the store, not of this release, which may have been installed but not yet started.
    for table, model in tables.models_at(applied, loader=loader).items():
        if not table.startswith(_LEFT_OUT):
            for line in tables.dump(model):
                counts[table] += 0 if isinstance(line, TableLayout) else len(line)
                yield line


def _keys() -> dict[archive.KeyFile, str]:
    folder = settings.THERMITE_CONTROL_DIR
    keys = {name: (folder / name).read_text() for name in archive.KEY_FILES if (folder / name).exists()}
    if "signing-key.pem" not in keys:
        raise Refusal(f"control's keys are not in {folder}: set THERMITE_CONTROL_DIR as it is for the server")
    return keys
