import asyncio
import json
import threading
from types import SimpleNamespace

import pytest
from django.db import connection

from kb import wakeups
from kb.models import Rig
from sync import waiting
from sync.news import News, brought_up_to_date
from tests.cast import note

pytestmark = pytest.mark.django_db(transaction=True)


def up_to_date(rig):
    pk = Rig.objects.get(name=rig.name).pk
    return News(pk, brought_up_to_date([News(pk)])[0].seen)


async def body(room, news, seconds=60):
    return b"".join([part async for part in room.answer(news, seconds=seconds)])


async def elsewhere(work, *arguments):
    def with_its_own_connection():
        try:
            return work(*arguments)
        finally:
            connection.close()

    return await asyncio.to_thread(with_its_own_connection)


def in_a_room(scene):
    async def play():
        room = waiting.WaitingRoom()
        async with room.running(), asyncio.timeout(30):
            return await scene(room)

    return asyncio.run(play())


@pytest.fixture
def reader(rig, other_rig):
    rig.start("reader", "alpha")
    other_rig.start("writer", "alpha")
    return up_to_date(rig)


async def looked_up(room, waits):
    """Returns once the room has looked up the news for so many waits."""
    while sum(wait.looked_up for wait in room._waits) < waits:
        await asyncio.sleep(0.01)


async def never():
    await asyncio.Event().wait()
    yield


@pytest.mark.parametrize("wakeups_are_lost", [False, True])
def test_a_report_ends_the_wait_even_if_its_wakeup_is_lost(reader, other_rig, monkeypatch, wakeups_are_lost):
    monkeypatch.setattr(waiting, "RECHECK_SECONDS", 0.2 if wakeups_are_lost else 3600)
    if wakeups_are_lost:
        monkeypatch.setattr(wakeups, "changes", never)

    async def scene(room):
        answer = asyncio.create_task(body(room, reader))
        await looked_up(room, 1)
        assert not any(wait.over.is_set() for wait in room._waits)
        await elsewhere(other_rig.report, note("writer", 1, "news"))
        return await answer

    assert json.loads(in_a_room(scene))["runs"] == ["reader"]


def test_a_quiet_wait_sends_spaces_and_holds_no_thread(reader, monkeypatch):
    monkeypatch.setattr(waiting, "HEARTBEAT_SECONDS", 0.1)

    async def scene(room):
        waits = [room.answer(reader, seconds=60) for _ in range(200)]
        assert set(await asyncio.gather(*map(anext, waits))) == {b" "}
        await looked_up(room, 200)
        assert threading.active_count() < threads_before + 10
        await asyncio.gather(*(wait.aclose() for wait in waits))
        return await body(room, reader, seconds=0.2), len(room)

    threads_before = threading.active_count()
    answer, left = in_a_room(scene)

    assert (json.loads(answer), left) == (reader.answer(), 0)


def test_a_waiting_rig_counts_as_seen(reader, monkeypatch):
    monkeypatch.setattr(waiting, "RECHECK_SECONDS", 0.1)
    monkeypatch.setattr(waiting, "SEEN_EVERY", waiting.SEEN_EVERY / 300)
    Rig.objects.update(last_seen_at=None)

    async def scene(room):
        answer = asyncio.create_task(body(room, reader))
        while await elsewhere(lambda: Rig.objects.get(name="rig-c").is_away):
            await asyncio.sleep(0.05)
        answer.cancel()

    in_a_room(scene)
    assert [rig.name for rig in Rig.objects.away()] == ["rig-d"]


def test_after_a_burst_items_wait_their_turn_and_commands_do_not(reader, other_rig, monkeypatch):
    monkeypatch.setattr(waiting, "BURST", 2)
    monkeypatch.setattr(waiting, "ANSWERS_A_SECOND", 0)
    other_rig.report(note("writer", 1, "news for five"))
    commanded = up_to_date(other_rig)
    other_rig.assign("next", "alpha")

    async def scene(room):
        answers = [asyncio.create_task(body(room, reader)) for _ in range(5)]
        assert json.loads(await body(room, commanded))["changed"]
        await asyncio.wait(answers[:2])
        await looked_up(room, 3)
        assert [wait.over.is_set() for wait in room._waits] == [False] * 3
        monkeypatch.setattr(waiting, "ANSWERS_A_SECOND", 1000)
        return await asyncio.gather(*answers)

    assert [json.loads(answer)["runs"] for answer in in_a_room(scene)] == [["reader"]] * 5


@pytest.mark.parametrize(("share_of_a_core", "answered"), [(0, 20), (0.3, 12), (1, 3)])
def test_a_busy_process_answers_fewer_rigs_a_second_and_never_none(monkeypatch, share_of_a_core, answered):
    clocks = SimpleNamespace(monotonic=lambda: 1.0, process_time=lambda: share_of_a_core)
    monkeypatch.setattr(waiting, "time", clocks)
    room = waiting.WaitingRoom()
    room._answers_left = 0
    room._waits = dict.fromkeys(waiting._Wait(News(rig, runs=frozenset("r"))) for rig in range(30))

    assert room._release()
    assert sum(wait.over.is_set() for wait in room._waits) == answered
