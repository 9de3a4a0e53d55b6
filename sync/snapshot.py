"""Reading a live store as it was at one moment."""

import contextlib
from collections.abc import Iterator

from django.db import connection, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper as Sqlite


@contextlib.contextmanager
def snapshot() -> Iterator[None]:
    """A transaction that sees nothing committed after its first query, and that holds up no writer."""
    database = transaction.get_connection()
    with contextlib.ExitStack() as stack:
        if isinstance(database, Sqlite):
            # Connecting sets the mode from the settings: IMMEDIATE, which would take the write lock.
            database.ensure_connection()
            stack.callback(setattr, database, "transaction_mode", database.transaction_mode)  # type: ignore[attr-defined]
            database.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]
        stack.enter_context(transaction.atomic(durable=True))
        if database.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield
