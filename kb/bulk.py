"""Rows and blobs at the driver's speed. `bulk_create` takes longer over its SQL than the driver."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from django.db import connection, models
from pydantic_core import to_json


def insert(model: type[models.Model], names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Each row has a value for each field in `names`, where a foreign key is named as in `run_id`."""
    by_name = {field.attname: field for field in model._meta.fields}
    fields = [by_name[name] for name in names]
    adapters = [(place, adapt) for place, field in enumerate(fields) if (adapt := _adapter(field))]
    ready = [list(row) for row in rows]
    for place, adapt in adapters:
        for row in ready:
            if row[place] is not None:
                row[place] = adapt(row[place])
    insert_raw(model._meta.db_table, [str(field.column) for field in fields], ready)


def insert_raw(
    table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]], *, binary: bool = False
) -> None:
    """The values go to the driver as they are. `binary` spares Postgres hex, for rows of text and bytes."""
    if not rows:
        return
    quoted = connection.ops.quote_name
    target = f"{quoted(table)} ({', '.join(map(quoted, columns))})"
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", rows)
            return
        statement = f"COPY {target} FROM STDIN (FORMAT {'binary' if binary else 'text'})"
        with connection.wrap_database_errors, cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)


def read_blob(query: "models.QuerySet[Any, Any]") -> bytes | None:
    """The one value that `query` selects, if any. Django would have Postgres send it as hex."""
    if connection.vendor == "sqlite":
        return next((blob for [blob] in query), None)
    select, values = query.query.sql_with_params()
    statement = f"COPY ({select}) TO STDOUT (FORMAT binary)"
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        cursor.copy(statement, values) as copy,
    ):
        blobs = [blob for [blob] in copy.rows()]
    return bytes(blobs[0]) if blobs else None


def _adapter(field: "models.Field[Any, Any]") -> Callable[[Any], Any] | None:
    if isinstance(field, models.JSONField):
        return lambda value: to_json(value).decode()
    if isinstance(field, models.DateTimeField):
        return connection.ops.adapt_datetimefield_value
    return None
