"""Rows and blobs at the driver's speed. `bulk_create` takes longer over its SQL than the driver."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import Any

from django.db import connection, models
from pydantic_core import to_json

from kb.protocol.batches import batched

_KEYS_AT_ONCE = 2000


def insert(model: type[models.Model], names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Each row has a value for each field in `names`, where a foreign key is named as in `run_id`."""
    insert_raw(model._meta.db_table, *_for_the_driver(model, names, rows))


def save(instances: Collection[models.Model], names: Sequence[str]) -> None:
    """As `save(update_fields=names)` on each of `instances`, which are of one model."""
    if not instances:
        return
    model, quoted = type(next(iter(instances))), connection.ops.quote_name
    names = [*names, "id"]
    [*columns, _], rows = _for_the_driver(model, names, map(attrgetter(*names), instances))
    changes = ", ".join(f"{quoted(column)} = %s" for column in columns)
    with connection.cursor() as cursor:
        cursor.executemany(f"UPDATE {quoted(model._meta.db_table)} SET {changes} WHERE id = %s", rows)


def ids_of(model: type[models.Model], columns: Sequence[str], keys: Sequence[Sequence[Any]]) -> list[int]:
    """The ids of the rows whose `columns` equal any of `keys`. The columns should be those of an index."""
    quoted, ids = connection.ops.quote_name, []
    key = quoted(str(model._meta.pk.column))
    equal = " AND ".join(f"stored.{quoted(name)} = wanted.column{n}" for n, name in enumerate(columns, 1))
    for some in batched(keys, _KEYS_AT_ONCE):
        values = ", ".join([f"({', '.join(['%s'] * len(columns))})"] * len(some))
        # SQLite takes the tables of a CROSS JOIN in the order written, and so looks each key up.
        tables = f"(VALUES {values}) AS wanted CROSS JOIN {quoted(model._meta.db_table)} AS stored"
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT stored.{key} FROM {tables} WHERE {equal}", list(chain.from_iterable(some))
            )
            ids += [pk for [pk] in cursor.fetchall()]
    return ids


def _for_the_driver(
    model: type[models.Model], names: Sequence[str], rows: Iterable[Sequence[Any]]
) -> tuple[list[str], list[list[Any]]]:
    """The columns of the fields in `names`, and `rows` with values that the driver takes."""
    by_name = {field.attname: field for field in model._meta.fields}
    fields = [by_name[name] for name in names]
    adapters = [(place, adapt) for place, field in enumerate(fields) if (adapt := _adapter(field))]
    ready = [list(row) for row in rows]
    for place, adapt in adapters:
        for row in ready:
            if row[place] is not None:
                row[place] = adapt(row[place])
    return [str(field.column) for field in fields], ready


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


class Compiled:
    """A `values_list` that every search runs. Making its SQL takes as long as running it, so that is kept.

    The values come as the driver gives them: JSON is still text.
    """

    def __init__(self, query: Callable[[], "models.QuerySet[Any, Any]"]) -> None:
        self._statement = cache(lambda: query().query.sql_with_params())

    def rows(self, *, ending: str = "") -> list[tuple[Any, ...]]:
        select, values = self._statement()
        with connection.cursor() as cursor:
            cursor.execute(f"{select} {ending}", values)
            return cursor.fetchall()


def read_blob(query: "models.QuerySet[Any, Any]") -> bytes | None:
    """The one value that `query` selects, if any. Django would have Postgres send it as hex."""
    if connection.vendor == "sqlite":
        return next((blob for [blob] in query), None)
    select, values = query.query.sql_with_params()
    statement = f"COPY ({select}) TO STDOUT (FORMAT binary)"
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        cursor.cursor.copy(statement, values) as copy,  # Django's debug wrapper would take no values
    ):
        blobs = [blob for [blob] in copy.rows()]
    return bytes(blobs[0]) if blobs else None


def _adapter(field: "models.Field[Any, Any]") -> Callable[[Any], Any] | None:
    if isinstance(field, models.JSONField):
        return lambda value: to_json(value).decode()
    if isinstance(field, models.DateTimeField):
        return connection.ops.adapt_datetimefield_value
    return None
