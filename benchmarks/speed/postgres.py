"""A Postgres server of the benchmark's own, from local binaries, with default settings: fsync is on."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import psycopg
from psycopg import sql

from kb.protocol.errors import Refusal


class Postgres:
    def __init__(self, folder: Path) -> None:
        # Debian keeps the server's programs off the PATH.
        initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        if not initdb:
            raise Refusal("Postgres's initdb is not installed: install it, or pass --databases sqlite")
        self._programs = Path(initdb).resolve().parent
        self._folder = folder
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        if not (folder / "PG_VERSION").exists():
            folder.mkdir(mode=0o700, exist_ok=True)
            if self._user:
                shutil.chown(folder, self._user)
            self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale")
        options = f"-h 127.0.0.1 -p {self._port} -k ''"
        self._run("pg_ctl", "start", "--timeout=600", "--log", str(folder / "log"), "--options", options)

    def url(self, database: str) -> str:
        return f"postgres://postgres@127.0.0.1:{self._port}/{database}"

    def empty(self, database: str) -> None:
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            for statement in ("DROP DATABASE IF EXISTS {}", "CREATE DATABASE {}"):
                connection.execute(sql.SQL(statement).format(sql.Identifier(database)))

    def size(self, database: str) -> int:
        with psycopg.connect(self.url(database)) as connection:
            [[size]] = connection.execute("SELECT pg_database_size(current_database())")
        return size

    def close(self) -> None:
        self._run("pg_ctl", "stop", "--timeout=600")

    def _run(self, program: str, *arguments: str) -> None:
        command = [str(self._programs / program), "--pgdata", str(self._folder), *arguments]
        done = subprocess.run(command, user=self._user, cwd="/", capture_output=True, text=True)
        if done.returncode:
            raise Refusal(f"{program} failed: {done.stderr.strip()}")
