"""Tells every web process that something which a waiting rig may want has changed."""

import asyncio
import contextlib
import sqlite3
from collections.abc import AsyncIterator
from typing import Any

import psycopg
from django.db import connection

DRIVER_ERRORS = (psycopg.Error, sqlite3.Error)

_CHANNEL = "thermite"
_SQLITE_SECONDS = 0.2


def announce() -> None:
    """Call it inside the transaction that makes the change: Postgres delivers it at the commit.

    SQLite needs no call, because it shows every commit to other connections in `PRAGMA data_version`.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"NOTIFY {_CHANNEL}")


def changes() -> AsyncIterator[None]:
    """Yields once it is listening, and then after changes by any process. It has its own connection."""
    return _notifications() if connection.vendor == "postgresql" else _commits()


async def _notifications() -> AsyncIterator[None]:
    options: dict[str, Any] = connection.get_connection_params() | {
        "autocommit": True,
        "cursor_factory": None,
    }
    async with await psycopg.AsyncConnection.connect(**options) as listener:
        await listener.execute(f"LISTEN {_CHANNEL}")
        yield
        async for _ in listener.notifies():
            yield


async def _commits() -> AsyncIterator[None]:
    # The pragma reads only shared memory, in microseconds, so it may run on the event loop.
    with contextlib.closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=0)) as database:
        last = None
        while True:
            if (version := database.execute("PRAGMA data_version").fetchall()) != last:
                last = version
                yield
            await asyncio.sleep(_SQLITE_SECONDS)
