import asyncio
import threading

import httpx2
import pytest
from django.core import signals
from django.http import HttpResponse
from django.urls import reverse

from thermite.handler import THREADS, PooledHandler

pytestmark = pytest.mark.sqlite


async def get(handler, path):
    async with httpx2.AsyncClient(
        transport=httpx2.ASGITransport(handler), base_url="http://localhost"
    ) as client:
        return await client.get(path)


def test_a_request_starts_and_finishes_on_one_thread_of_the_pool():
    threads = []

    def note(**_):
        threads.append(threading.current_thread())

    for signal in (signals.request_started, signals.request_finished):
        signal.connect(note)  # weakly, so it goes with this test
    assert asyncio.run(get(PooledHandler(), "/v1/nothing")).status_code == 404
    [started, finished] = threads
    assert started is finished
    assert started.name.startswith("request")


def test_a_static_file_arrives_whole():
    response = asyncio.run(get(PooledHandler(), "/static/admin/css/base.css"))
    assert response.headers["content-type"].startswith("text/css")
    assert len(response.content) == int(response.headers["content-length"]) > 10_000


def test_clients_that_never_finish_their_bodies_hold_up_no_other():
    async def beside_stalled_uploads(handler):
        scope = {"type": "http", "method": "POST", "path": "/v1/rigs", "headers": []}
        stalled = [
            asyncio.create_task(handler(scope, asyncio.Event().wait, None)) for _ in range(2 * THREADS)
        ]
        response = await asyncio.wait_for(get(handler, "/v1/nothing"), timeout=60)
        assert not any(task.done() for task in stalled)
        return response

    assert asyncio.run(beside_stalled_uploads(PooledHandler())).status_code == 404


def test_syncs_take_turns_and_hold_up_no_other_request():
    handler, syncing, may_end = PooledHandler(), [], threading.Event()

    def respond(request):
        if request.path == reverse("api:feed", args=["rig-c"]):
            syncing.append(threading.current_thread())
            assert may_end.wait(60)
        return HttpResponse()

    async def beside_syncs():
        syncs = asyncio.gather(*(get(handler, "/v1/rigs/rig-c/kb?run=a") for _ in range(THREADS)))
        await asyncio.wait_for(get(handler, "/v1/kb/search"), timeout=30)
        may_end.set()
        await syncs

    handler.get_response = respond
    asyncio.run(beside_syncs())

    assert (len(syncing), len(set(syncing))) == (THREADS, 1)
