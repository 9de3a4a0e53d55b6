"""Raw rows out of a table and into one, in a form that both databases share. JSON columns stay text."""

import base64
from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from typing import Any

from django.db import connection, models
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from kb import bulk
from thermite.backup.archive import Rows, TableLayout

Model = type[models.Model]

_BATCH = 100
_BATCH_OF_BLOBS = 4


def models_at(migrations: Collection[tuple[str, str]], *, loader: MigrationLoader) -> dict[str, Model]:
    """The models as those migrations leave them, by table."""
    state = loader.project_state([key for key in migrations if key in loader.graph.nodes])
    return {model._meta.db_table: model for model in state.apps.get_models(include_auto_created=True)}


def dump(model: Model) -> Iterator[TableLayout | Rows]:
    fields, quoted = _fields(model), connection.ops.quote_name
    yield TableLayout(table=model._meta.db_table, columns=list(fields))
    blobs = any(isinstance(field, models.BinaryField) for field in fields.values())
    with connection.chunked_cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(map(quoted, fields))} FROM {quoted(model._meta.db_table)}")
        while rows := cursor.fetchmany(_BATCH_OF_BLOBS if blobs else _BATCH):
            yield rows


def load(model: Model, columns: list[str], rows: Rows) -> None:
    fields = _fields(model)
    readers = [(place, read) for place, name in enumerate(columns) if (read := _reader(fields[name]))]
    ready = [list(row) for row in rows]
    for place, read in readers:
        for row in ready:
            if row[place] is not None:
                row[place] = read(row[place])
    bulk.insert_raw(model._meta.db_table, columns, ready)


def _fields(model: Model) -> dict[str, "models.Field[Any, Any]"]:
    return {str(field.column): field for field in model._meta.local_fields}


def _reader(field: "models.Field[Any, Any]") -> Callable[[str], Any] | None:
    if isinstance(field, models.BinaryField):
        return base64.urlsafe_b64decode
    return _read_time if isinstance(field, models.DateTimeField) else None


def _read_time(text: str) -> Any:
    at = datetime.fromisoformat(text)  # SQLite's have no zone, and are UTC
    return connection.ops.adapt_datetimefield_value(at if at.tzinfo else timezone.make_aware(at))
