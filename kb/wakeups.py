"""Tells every web process that something which a waiting rig may want has changed."""

from django.db import connection

CHANNEL = "thermite"


def announce() -> None:
    """Call it inside the transaction that makes the change: Postgres delivers it at the commit.

    SQLite needs no call, because it shows every commit to other connections in `PRAGMA data_version`.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"NOTIFY {CHANNEL}")
