"""Real processes of control, for tests that go over HTTP."""

import atexit
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from kb.protocol.errors import Refusal
from tests.cast import Reporter
from thermite.client import Client

THERMITE = str(Path(sys.executable).with_name("thermite"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, what, seconds=90):
    """The first true value of `condition`. A refusal counts as not yet."""
    deadline, last = time.monotonic() + seconds, None
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except Refusal as refusal:
            last = refusal
        time.sleep(0.1)
    raise AssertionError(f"gave up waiting for {what} ({last})")


def clean_environment():
    ours = ("THERMITE_", "DJANGO_", "DATABASE_URL", "REDIS_URL", "CONTROL_URL")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)}


def _on_server(statement):
    with psycopg.connect(_url_of("postgres"), autocommit=True) as connection:
        connection.execute(statement)


def _url_of(database):
    return urlsplit(os.environ["DATABASE_URL"])._replace(path=f"/{database}").geturl()


@cache
def _migrated(*, postgres):
    """A Postgres database's name, or an SQLite file, with empty tables. Copying it spares two seconds."""
    folder, name = Path(tempfile.mkdtemp(prefix="thermite-template-")), f"template_{uuid.uuid4().hex}"
    atexit.register(shutil.rmtree, folder)
    env = clean_environment() | {"THERMITE_CONTROL_DIR": str(folder)}
    if postgres:
        _on_server(f"CREATE DATABASE {name}")
        atexit.register(_on_server, f"DROP DATABASE {name}")
        env["DATABASE_URL"] = _url_of(name)
    subprocess.run([THERMITE, "manage", "migrate"], env=env, check=True, capture_output=True)
    return name if postgres else folder / "control.sqlite3"


class Control:
    """`thermite serve` with a store of its own: in a new Postgres database when DATABASE_URL is set.

    `env` adds to its environment; DATABASE_URL="" there means SQLite.
    """

    def __init__(self, folder, *arguments, **env):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.arguments = arguments
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.folder.with_name(f"{self.folder.name}-{self.port}.log")
        self.database = None
        if "DATABASE_URL" not in env and os.environ.get("DATABASE_URL"):
            self.database = f"e2e_{uuid.uuid4().hex}"
            _on_server(f"CREATE DATABASE {self.database}")
            env["DATABASE_URL"] = _url_of(self.database)
        self.env = {
            **clean_environment(),
            "THERMITE_CONTROL_DIR": str(self.folder),
            "THERMITE_EMBEDDING_MODEL": "",
            "DJANGO_SETTINGS_MODULE": "quick_settings",
            "PYTHONPATH": str(Path(__file__).with_name("settings")),
            **env,
        }
        self.process = None

    def __enter__(self):
        try:
            self.copy_tables_if_empty()
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.kill()
        if self.database:
            _on_server(f"DROP DATABASE {self.database} WITH (FORCE)")

    def copy_tables_if_empty(self):
        if self.database:
            with psycopg.connect(self.env["DATABASE_URL"]) as database:
                if database.execute("SELECT to_regclass('django_migrations')").fetchone()[0]:
                    return
            _on_server(f"DROP DATABASE {self.database} WITH (FORCE)")
            _on_server(f"CREATE DATABASE {self.database} TEMPLATE {_migrated(postgres=True)}")
        elif not (self.env.get("DATABASE_URL") or (self.folder / "control.sqlite3").exists()):
            shutil.copy(_migrated(postgres=False), self.folder)

    def start(self):
        with self.log.open("ab") as log:
            command = [THERMITE, "serve", "--port", str(self.port), *self.arguments]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)

        def healthy():
            assert self.process.poll() is None, self.log.read_text()
            return self.client("none").get("/v1/health")["ok"]

        wait_for(healthy, "control to start")
        store = self.folder / "demo" if "--demo" in self.arguments else self.folder
        self.token = (store / "owner-token").read_text().strip()
        self.password = (store / "owner-password").read_text().strip()
        self.owner = self.client(self.token)
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def client(self, token):
        return Client(self.url, token)

    def new_token(self, role):
        return self.owner.post("/v1/tokens", {"role": role, "name": f"test {role}"})["token"]

    def cli(self, *arguments, check=True, input=None, **env):
        """Run `thermite …` as the owner would on control's machine."""
        command = [THERMITE, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.env | env, capture_output=True, text=True, input=input, timeout=300
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def enrol(self, name):
        return HttpRig(self, name)


class HttpRig(Reporter):
    """A rig played by the test itself, over HTTP."""

    def __init__(self, control, name):
        super().__init__(name)
        self.token = control.owner.post("/v1/rigs", {"rig": name})["token"]
        self.client = control.client(self.token)

    def report(self, *events):
        body, headers = json.dumps(self.signed(events)), {"Content-Type": "application/json"}
        answer = self.client.request("POST", f"/v1/rigs/{self.name}/ingest", content=body, headers=headers)
        self.cursor += len(events)
        return answer

    def pending(self):
        return self.client.get(f"/v1/rigs/{self.name}/commands/pending")["commands"]

    def feed(self, run, after=0):
        return self.client.get(f"/v1/rigs/{self.name}/kb", run=run, after=after)
