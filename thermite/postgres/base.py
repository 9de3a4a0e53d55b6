"""Django's Postgres backend, with a pool that recovers at once when the server restarts.

The pool's own health check sleeps longer after each dead connection, so a full pool of them takes minutes to
clear. It also makes a request wait just as long for a server that is down as for a connection that is busy.
"""

import time
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout

BUSY_SECONDS = 30  # the longest wait for a connection while all are in use


class DatabaseWrapper(base.DatabaseWrapper):
    def chunked_cursor(self) -> Any:
        """A pooler such as PgBouncer keeps a cursor's session for us only until the transaction ends."""
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()

    def get_new_connection(self, conn_params: Any) -> Any:
        pool = self.pool
        if pool is None:  # Django's connection for creating and dropping databases
            return super().get_new_connection(conn_params)
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            failed_connects = pool.get_stats().get("connections_errors")
            try:
                connection = super().get_new_connection(conn_params)
            except PoolTimeout:
                server_is_away = pool.get_stats().get("connections_errors") != failed_connects
                if server_is_away or time.monotonic() > deadline:
                    raise
                continue
            try:
                pool.check_connection(connection)
            except psycopg.Error:
                connection.close()
                pool.putconn(connection)  # which replaces it
            else:
                return connection
