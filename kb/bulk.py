"""Inserts many rows at the driver's speed. `bulk_create` spends longer building its SQL than running it."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from django.db import connection, models


def insert(model: type[models.Model], names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Each row has a value for each field in `names`, where a foreign key is named as in `run_id`."""
    by_name = {field.attname: field for field in model._meta.fields}
    fields = [by_name[name] for name in names]
    quoted = connection.ops.quote_name
    target = f"{quoted(model._meta.db_table)} ({', '.join(quoted(str(field.column)) for field in fields)})"
    adapters = [(place, adapt) for place, field in enumerate(fields) if (adapt := _adapter(field))]

    def adapted(row: Sequence[Any]) -> list[Any]:
        values = list(row)
        for place, adapt in adapters:
            values[place] = adapt(values[place])
        return values

    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(adapted(row))
        else:
            marks = ", ".join(["%s"] * len(fields))
            cursor.executemany(f"INSERT INTO {target} VALUES ({marks})", [adapted(row) for row in rows])


def _adapter(field: "models.Field[Any, Any]") -> Callable[[Any], Any] | None:
    if isinstance(field, models.JSONField):
        return json.dumps
    if isinstance(field, models.DateTimeField):
        return connection.ops.adapt_datetimefield_value
    return None
