"""Two web processes, two workers and eight waiting rigs at work, while each part in turn fails."""

import contextlib
import itertools
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import psycopg
import pytest

from kb.protocol.errors import Refusal
from tests.cast import created, note
from tests.e2e import checks
from tests.e2e.control import Control, wait_for
from tests.e2e.rigs import ONLY_WAITING, Rig
from tests.e2e.servers import Postgres, Redis, celery
from thermite.errors import DATABASE_AWAY

pytestmark = [pytest.mark.e2e, pytest.mark.postgres]

CAMPAIGNS = ["alpha", "beta", "gamma", "delta"]


class Scribes:
    """Threads that each write numbered notes, sending each again until it is acknowledged."""

    def __init__(self, writers):
        self.acknowledged = {name: [] for name in writers}
        self.refused = []
        self._stopping, self._abandoned = threading.Event(), threading.Event()
        self._pool = ThreadPoolExecutor(len(writers))
        self._work = [self._pool.submit(self._write, name, write) for name, write in writers.items()]

    def _write(self, name, write):
        for number in itertools.count(1):
            while not self._abandoned.is_set():
                try:
                    write(number, f"{name} wrote {number}")
                    break
                except Refusal as refusal:
                    self.refused.append((name, refusal.status))
                    self._abandoned.wait(0.2)
            else:
                return
            self.acknowledged[name].append(f"{name} wrote {number}")
            if self._stopping.wait(0.4):
                return

    def carry_on(self):
        """Until each has had two more notes acknowledged."""
        before = {name: len(notes) for name, notes in self.acknowledged.items()}
        wait_for(lambda: all(len(self.acknowledged[name]) > n + 1 for name, n in before.items()), "notes")

    def finish(self):
        self._stopping.set()
        for work in self._work:
            work.result(timeout=90)

    def close(self):
        self._abandoned.set()
        self._pool.shutdown()


def through_the_harness(rig):
    return lambda number, text: rig.record(rig.name, "journal_note", {"kind": "note", "text": text}, key=text)


def straight_to_control(reporter):
    """Unlike a rig, it never sends an acknowledged event again, so it could not hide the loss of one."""
    return lambda number, text: reporter.report(note(reporter.name, number, text))


def is_connected(process, port):
    sockets = set()
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            sockets.add(link.readlink().name)
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
    return any(row[2].endswith(f":{port:04X}") and f"socket:[{row[9]}]" in sockets for row in rows)


def is_healthy(web):
    return httpx2.get(f"{web.url}/v1/health", timeout=60).is_success


def test_nothing_acknowledged_is_lost_or_doubled_and_every_folder_converges(tmp_path):
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        postgres, redis = enter(Postgres(tmp_path)), enter(Redis(tmp_path))
        shared = {"DATABASE_URL": postgres.url, "REDIS_URL": redis.url}
        webs = [Control(tmp_path / "control", **shared) for _ in range(2)]
        control, other = webs
        # All at once on an empty database, as compose starts them.
        workers = [enter(celery(control, "worker", tmp_path / f"worker-{n}.log")) for n in range(2)]
        beat = enter(celery(control, "beat", tmp_path / "beat.log"))
        rigs = [Rig(webs[n % 2], f"rig-{n}", tmp_path / f"rig-{n}", **ONLY_WAITING) for n in range(8)]
        campaign_of = dict(zip(rigs, sorted(CAMPAIGNS * 2), strict=True))
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(enter, webs))
            list(pool.map(lambda rig: enter(rig).start_run(campaign_of[rig], rig.name), rigs))
        probes = [web.enrol(f"probe-{n}") for n, web in enumerate(webs)]
        for probe in probes:
            probe.report(created(probe.name, "probes"))
        for campaign, reads in [("alpha", "beta"), ("gamma", "probes"), ("delta", "alpha")]:
            control.owner.request("PUT", f"/v1/campaigns/{campaign}/reads/{reads}")

        writers = {rig.name: through_the_harness(rig) for rig in rigs}
        writers |= {probe.name: straight_to_control(probe) for probe in probes}
        scribes = enter(contextlib.closing(Scribes(writers)))
        scribes.carry_on()

        for victim in (other, workers[0], rigs[0]):
            victim.kill()
            victim.start()
            scribes.carry_on()

        # Wake-ups are lost until each web process listens again.
        with psycopg.connect(postgres.url) as database:
            listeners = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'LISTEN %'"
            assert len(database.execute(listeners).fetchall()) == len(webs)
        scribes.carry_on()

        wait_for(lambda: all(is_connected(worker.process, redis.port) for worker in workers), "the workers")
        refused_before = len(scribes.refused)
        redis.process.send_signal(signal.SIGSTOP)
        scribes.carry_on()
        control.owner.request("DELETE", "/v1/campaigns/delta/reads/alpha")
        other.owner.request("PUT", "/v1/campaigns/beta/reads/gamma")
        assert other.owner.get("/v1/kb/search", q="wrote")["items"]
        # No request can wait on the broker, for no web process so much as connects to it.
        assert not any(is_connected(web.process, redis.port) for web in webs)
        redis.process.send_signal(signal.SIGCONT)
        redis.kill(signal.SIGTERM)
        scribes.carry_on()
        assert scribes.refused[refused_before:] == []
        redis.start()

        postgres.kill()
        postgres.start()
        # Work that only a worker does, which will show that beat and the workers came through as well.
        database = enter(psycopg.connect(postgres.url, autocommit=True))
        database.execute("UPDATE kb_ledger SET kinds = kinds - 'claim'")
        scribes.carry_on()
        scribes.finish()

        assert {status for _, status in scribes.refused} == {503}
        wait_for(lambda: all(map(is_healthy, webs)), "both web processes")
        for rig in rigs:
            checks.wait_until_control_has_the_ledger(control, rig)
        items = checks.items_of(control)
        for name, acknowledged in scribes.acknowledged.items():
            assert [
                one["title"] for one in items if (one["rig"], one["kind"]) == (name, "note")
            ] == acknowledged
        granted = {"alpha": "beta", "beta": "gamma", "gamma": "probes", "delta": None}
        for rig, campaign in campaign_of.items():
            readable = [item for item in items if item["campaign"] in (campaign, granted[campaign])]
            checks.wait_until_folder_holds(rig, rig.name, readable)

        unfinished = "SELECT 1 FROM kb_ledger WHERE NOT kinds ? 'claim'"
        wait_for(lambda: not database.execute(unfinished).fetchone(), "a worker's backfill")
        noted = "SELECT count(*) FROM sync_jobrun WHERE failures = 0"
        wait_for(lambda: database.execute(noted).fetchone()[0] > 2, "the workers' notes of their jobs")
        assert [one.process.poll() for one in (*workers, beat)] == [None] * 3
        checks.assert_verified(control)


def test_control_answers_503_while_postgres_is_away_and_recovers_at_once_with_a_full_pool(tmp_path):
    with (
        Postgres(tmp_path) as postgres,
        Control(tmp_path / "control", DATABASE_URL=postgres.url) as control,
        httpx2.Client(base_url=control.url, timeout=20) as http,  # the pool's own pauses would take longer
    ):
        http.headers["Authorization"] = f"Bearer {control.token}"
        http.cookies["sessionid"] = "0" * 32  # which a page looks up

        def fill_the_pool():
            blocked = "SELECT count(*) FROM pg_locks WHERE NOT granted"
            with ThreadPoolExecutor(20) as callers, psycopg.connect(postgres.url) as database:
                database.execute("LOCK TABLE grants_token")
                for _ in range(20):
                    callers.submit(http.get, "/v1/rigs")
                wait_for(lambda: database.execute(blocked).fetchone()[0] >= 18, "a full pool")

        fill_the_pool()
        postgres.kill()
        postgres.start()
        assert [http.get("/v1/kb/search").status_code for _ in range(3)] == [200] * 3

        fill_the_pool()
        postgres.kill()
        health, search, page = (http.get(path) for path in ("/v1/health", "/v1/kb/search", "/ui/knowledge"))
        assert {(one.status_code, one.headers["Retry-After"]) for one in (health, search, page)} == {
            (503, "5")
        }
        assert search.json() == {"error": DATABASE_AWAY}
        assert "The database is not available" in page.text

        postgres.start()
        assert [http.get("/v1/kb/search").status_code for _ in range(3)] == [200] * 3
