"""The background jobs through a real beat, Redis and worker, as `make stack` starts them."""

import json
import os
import shutil
import signal
from pathlib import Path

import httpx2
import psycopg
import pytest

from tests import example
from tests.cast import assignment
from tests.e2e.control import THERMITE, HttpRig, clean_environment, free_port, wait_for
from tests.e2e.servers import Process, program
from thermite.client import Client

pytestmark = [pytest.mark.e2e, pytest.mark.postgres]

SCRIPT = Path(__file__).parents[2] / "deploy/stack.sh"


class Stack(Process):
    def __init__(self, folder):
        program("initdb")
        program("redis-server")
        self.folder, port = folder / "stack", free_port()
        self.url = f"http://127.0.0.1:{port}"
        env = clean_environment() | {
            "PATH": os.pathsep.join([str(Path(THERMITE).parent), os.environ["PATH"]]),
            "THERMITE_CONTROL_DIR": str(self.folder),
            "THERMITE_EMBEDDING_MODEL": "",
        }
        super().__init__(["bash", SCRIPT, "--port", port], folder / "stack.log", env=env)

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree((self.folder / "postgres").resolve())

    def answers(self):
        return self.client("none").get("/v1/health")["ok"]

    def kill(self, how=signal.SIGTERM):
        return super().kill(how)

    def client(self, token):
        return Client(self.url, token)

    @property
    def owner(self):
        return self.client((self.folder / "owner-token").read_text().strip())

    def sql(self, statement, *values):
        lines = (self.folder / "stack.env").read_text().splitlines()
        url = dict(line.split("=", 1) for line in lines)["export DATABASE_URL"]
        with psycopg.connect(url) as database:
            return database.execute(statement, values).fetchone()[0]


def test_a_worker_finds_its_work_in_the_database_and_the_stack_stops_cleanly(tmp_path):
    with Stack(tmp_path) as stack:
        rig = HttpRig(stack, "rig-c")
        rig.report()
        command = {"rig": "rig-c", "kind": "assign_campaign", "payload": assignment("other-1", "other")}
        stack.owner.post("/v1/commands", command)
        stack.sql("UPDATE briefings_command SET expires_at = now() RETURNING id")
        # As a web process leaves it that is killed between storing a report and reading it.
        stack.sql(
            "INSERT INTO kb_event (ledger_id, number, kind, data) "
            "SELECT id, (event->'id')::int, event->>'kind', event "
            "FROM kb_ledger, jsonb_array_elements(%s::jsonb) AS event RETURNING id",
            json.dumps(example.events()),
        )
        stack.sql("UPDATE kb_ledger SET stored_through = (SELECT count(*) FROM kb_event) RETURNING id")

        wait_for(lambda: stack.sql("SELECT count(*) FROM kb_item") == len(example.items()), "catch-up")
        wait_for(lambda: stack.sql("SELECT status FROM briefings_command") == "expired", "the expiry")

        assert stack.kill() == 0
        with pytest.raises(httpx2.ConnectError):
            httpx2.get(stack.url)
        assert not (stack.folder / "postgres/data/postmaster.pid").exists()
        assert "ready to exit" in (stack.folder / "redis.log").read_text()
        assert "Traceback" not in stack.log.read_text()
