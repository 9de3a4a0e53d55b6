import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from types import SimpleNamespace

import pytest

from tests.thermite.rig.cast import joined
from thermite.client import Unreachable
from thermite.rig import access
from thermite.rig.harness.serving import serving


@pytest.mark.parametrize("slow_to_load", [False, True])
def test_an_agent_waits_for_a_harness_that_is_just_starting(tmp_path, monkeypatch, slow_to_load):
    settings = joined(tmp_path)
    monkeypatch.setattr(access, "START_SECONDS", 0 if slow_to_load else 60)
    is_waiting = threading.Event()
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: (is_waiting.set(), time.sleep(0.01)))
    monkeypatch.setattr(access, "time", clock)
    with ThreadPoolExecutor() as pool, access.harness_coming(settings) if slow_to_load else nullcontext():
        waiting = pool.submit(access.served_harness, settings)
        assert is_waiting.wait(60)
        with serving(settings), closing(waiting.result()) as harness:
            assert harness.get("/v1/runs") == {"runs": []}


def test_an_agent_is_told_to_start_a_harness_that_never_comes(tmp_path, monkeypatch):
    monkeypatch.setattr(access, "START_SECONDS", 0.1)

    with pytest.raises(Unreachable, match="thermite rig serve"):
        access.served_harness(joined(tmp_path))
