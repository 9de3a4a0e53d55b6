"""Two servers on one folder, and a server that stops while rigs wait."""

import signal
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.cast import created, note
from tests.e2e.control import Control, wait_for
from thermite.client import Unreachable, control_url

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]


def test_two_servers_share_their_news_and_the_one_that_stays_is_found(control, monkeypatch):
    monkeypatch.setenv("THERMITE_CONTROL_DIR", str(control.folder))
    rig, reader = control.enrol("rig-c"), {"Authorization": f"Bearer {control.new_token('reader')}"}
    rig.report(created("writer", "alpha"), created("reader", "alpha"))

    with Control(control.folder) as second, ThreadPoolExecutor(1) as thread:
        client = second.client(rig.token)

        def start_waiting(seen):
            answer = thread.submit(client.get, "/v1/rigs/rig-c/wait", seen=seen)
            wait_for(lambda: waiting_on_the_second(1), "the wait")
            return answer

        def waiting_on_the_second(count):
            metrics = httpx2.get(f"{second.url}/metrics", headers=reader).text
            return f"thermite_waiting_rigs {count}.0" in metrics

        assert control_url() == second.url
        answer = start_waiting(client.get("/v1/rigs/rig-c/wait")["next"])
        rig.report(note("writer", 1, "through the first"))
        news = answer.result(timeout=30)
        assert news["runs"] == ["reader"]

        with pytest.raises(Unreachable):
            client.request("GET", "/v1/rigs/rig-c/wait", params={"seen": news["next"]}, timeout=0.3)
        wait_for(lambda: waiting_on_the_second(0), "control to notice that the rig has gone", seconds=20)

        answer = start_waiting(news["next"])
        second.process.send_signal(signal.SIGTERM)
        assert answer.result(timeout=30) == {"changed": False, "runs": [], "next": news["next"]}
        second.process.wait()
        assert "Traceback" not in second.log.read_text()

    assert control_url() == control.url
