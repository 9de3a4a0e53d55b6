"""Fills an empty store from a backup: all of it, or nothing."""

from collections import Counter
from collections.abc import Iterable
from typing import IO

from django.conf import settings
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from kb.protocol.errors import Conflict, Refusal
from kb.protocol.secrets import write_secret
from thermite.backup import archive, tables
from thermite.backup.archive import Header, Rows, TableLayout
from thermite.startup import (
    prepare_store,
    refusing_database_errors,
    require_database,
    require_known,
    start_lock,
)

# If another control's keys were overwritten, its rigs would refuse it and its secrets could not be decrypted.
_IRREPLACEABLE = ("signing-key.pem", "encryption-key")


def restore(*, file: IO[bytes]) -> Counter[str]:
    """Returns how many rows each table took."""
    header, batches = archive.read(file)
    require_database()
    with start_lock(), refusing_database_errors("cannot restore"):
        _require_empty_store(header)
        # SQLite changes a schema only while its foreign keys are off. They are checked before the commit.
        with connection.constraint_checks_disabled(), transaction.atomic():
            models = _create_tables(header)
            # On Postgres, a foreign key that a migration added is checked row by row until this defers it.
            connection.check_constraints()
            counts = _fill(models, batches)
            connection.check_constraints()
            for name, text in header.keys.items():
                write_secret(settings.THERMITE_CONTROL_DIR / name, text)
    prepare_store()
    return counts


def _require_empty_store(header: Header) -> None:
    folder = settings.THERMITE_CONTROL_DIR
    if connection.introspection.table_names():
        fix = (
            "THERMITE_CONTROL_DIR to a new folder" if connection.vendor == "sqlite" else "a new DATABASE_URL"
        )
        raise Conflict(f"the store already holds data, and a restore replaces none: set {fix}")
    for name, text in header.keys.items():
        if name in _IRREPLACEABLE and (folder / name).exists() and (folder / name).read_text() != text:
            raise Conflict(
                f"{folder / name} is another control's key: set THERMITE_CONTROL_DIR to a new folder"
            )


def _create_tables(header: Header) -> dict[str, tables.Model]:
    """The tables as the backup's release had them. Later migrations then run over the restored rows."""
    executor = MigrationExecutor(connection)
    require_known(set(header.migrations), loader=executor.loader, holder="the backup")
    graph = executor.loader.graph
    plan = executor.migration_plan(graph.leaf_nodes(), clean_start=True)
    wanted = [step for step in plan if (step[0].app_label, step[0].name) in header.migrations]
    executor.migrate(None, plan=wanted)
    return tables.models_at(header.migrations, loader=executor.loader)


def _fill(models: dict[str, tables.Model], batches: Iterable[tuple[TableLayout, Rows]]) -> Counter[str]:
    counts = Counter[str]()
    for layout, rows in batches:
        try:
            tables.load(models[layout.table], layout.columns, rows)
        except (LookupError, TypeError, ValueError) as error:
            raise Refusal(f"the backup is damaged: its rows do not fit table {layout.table}") from error
        counts[layout.table] += len(rows)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
    return counts
