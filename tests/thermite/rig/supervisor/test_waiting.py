import random
from collections import Counter
from dataclasses import replace

import pytest

from tests.thermite.rig.cast import RUN, files_under, past
from thermite.rig.supervisor.loop import Supervisor
from thermite.rig.supervisor.syncing import Syncer
from thermite.rig.supervisor.waiting import Backoff, FetchedNews


@pytest.fixture
def waiting(links, stand_in):
    """A supervisor that has started, and now waits."""
    supervisor = Supervisor(links)
    turn(supervisor)
    supervisor._waiter.is_waiting = True
    stand_in.reports, stand_in.asked = 0, []
    return supervisor


def turn(supervisor):
    supervisor.poll()
    supervisor.sync_due_runs()


def test_a_waiting_rig_calls_control_only_for_a_new_event_or_for_news(waiting, links, stand_in):
    def calls_after_a_turn():
        turn(waiting)
        return stand_in.reports, len(stand_in.asked)

    assert calls_after_a_turn() == (0, 0)
    links.harness.post("/v1/records", {"kind": "note", "text": "New"}, run=RUN, kind="journal_note")
    assert calls_after_a_turn() == (1, 0)
    waiting._take_news(FetchedNews(changed=False, runs=[RUN], next=""))
    assert calls_after_a_turn() == (1, 1)
    waiting._take_news(FetchedNews(changed=True, runs=[], next=""))
    assert calls_after_a_turn() == (2, 2)
    assert calls_after_a_turn() == (2, 2)


def test_a_revoke_is_followed_even_with_syncing_off(links, stand_in):
    stand_in.items = [past(1)]
    Syncer(links).sync(RUN)
    links.settings, stand_in.readable = replace(links.settings, sync_seconds=0), {RUN: []}
    assert files_under(links.settings.research(RUN) / "knowledge")

    turn(Supervisor(links))

    assert not files_under(links.settings.research(RUN) / "knowledge")


def test_after_an_outage_rigs_return_spread_over_half_a_minute():
    random.seed(1)
    rigs = [Backoff(5) for _ in range(300)]
    rounds = [[rig.pause() for rig in rigs] for _ in range(6)]

    assert max(rounds[0]) <= 5
    assert max(rounds[-1]) <= 30
    assert max(Counter(map(int, rounds[-1])).values()) < 30  # in any one second
