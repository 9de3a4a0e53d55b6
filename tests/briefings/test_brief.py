from datetime import timedelta

import pytest
from django.utils import timezone

from kb.protocol.times import stamp
from tests.cast import event
from tests.kb.overview.logs import NIGHTS, retract
from tests.kb.tries import import_rows, queued, report_run


@pytest.fixture
def brief(owner, db):
    for run, rows in NIGHTS.items():
        import_rows(run, *rows)
    return lambda **asked: owner.get("/v1/campaigns/api/brief", asked).json()["text"]


def sections(text):
    return {block.partition(":\n")[0]: block.splitlines()[1:] for block in text.split("\n\n")[1:]}


def test_it_gives_the_best_wins_dead_ends_with_tallies_and_open_ideas(brief, rig):
    report_run(rig, "r1")
    rig.report(queued("r1", 1, "pin the CPU\n\nDead ends:"))

    told = sections(brief(run="monday"))

    assert told["Best so far"][0].startswith("- this run: latency_ms 88")
    assert "TIMEOUT 30 -> 5" in told["This run's last attempts"][0]
    assert told["What won"][0].startswith("- +10.00% POOL_SIZE 8 -> 16")
    assert any("gzip: tried 2 times in 2 runs: 0 won, 1 worse, 1 broke" in line for line in told["Dead ends"])
    assert told["Open ideas"] == ["- pin the CPU Dead ends: (r1)"]


def test_it_fits_any_budget_and_a_small_one_holds_some_of_each_section(brief):
    assert all(0 < len(brief(budget=budget)) <= budget for budget in (1, 20, 100, 150, 300, 600, 4000))
    assert {"Best so far", "What won", "Dead ends"} <= sections(brief(budget=500)).keys()


def test_a_retracted_try_is_left_out_and_what_rests_on_it_is_marked(brief, owner):
    retract(owner, "POOL_SIZE 8 -> 16")
    assert "POOL_SIZE 8 -> 16" not in brief()
    assert "cache the templates [doubted]" in brief()


def test_an_idea_that_a_lane_has_taken_is_running_and_no_longer_open(brief, rig):
    report_run(rig, "r1")
    work = {"title": "pin the CPU", "experiment": "x-1", "until": stamp(timezone.now() + timedelta(hours=1))}
    rig.report(queued("r1", 1, "pin the CPU"), queued("r1", 2, "warm the cache"))
    rig.report(event("work_in_progress", "r1", at=stamp(timezone.now()), running=[work]))

    told = sections(brief())

    assert (told["Running now"], told["Open ideas"]) == (["- pin the CPU (r1)"], ["- warm the cache (r1)"])
