from datetime import timedelta

import pytest
from django.utils import timezone

from briefings.campaigns import save_campaign
from kb.protocol.times import stamp
from tests.cast import event, note
from tests.kb.overview.logs import NIGHTS, id_of, retract
from tests.kb.tries import import_rows, queued, report_run


@pytest.fixture
def brief(owner, db):
    for run, rows in NIGHTS.items():
        import_rows(run, *rows)
    return lambda **asked: owner.get("/v1/campaigns/api/brief", asked).json()["text"]


def sections(text):
    return {block.partition(":\n")[0]: block.splitlines()[1:] for block in text.split("\n\n")[1:]}


def test_it_tells_a_run_what_its_own_log_does_not(brief, owner, rig):
    save_campaign(name="api", mode="hill_climb", actor="test", goal="Answer in under 50 ms")
    report_run(rig, "r1")
    rig.report(queued("r1", 1, "pin the CPU\n\nSkip:"), note("r1", 1, "Warm the cache before timing."))
    import_rows("wednesday", ("discard", "bigger buffers"))

    told = sections(text := brief(run="wednesday"))

    assert told["Where it stands"][:3] == [
        "- Best: latency_ms 88 (lower is better) in monday, 12.00% better than 100, by 2 kept steps.",
        "- Goal: Answer in under 50 ms",
        "- Your run: latency_ms 100.",
    ]
    assert told["Try next"][0].startswith(
        f"- port #{id_of('POOL_SIZE 8 -> 16')}: POOL_SIZE 8 → 16. Won by 10%"
    )
    assert any("pin the CPU Skip:. An open idea of r1." in line for line in told["Try next"])
    assert told["Skip"][0].startswith(
        "- lower TIMEOUT (to 5): tried at least 2 times in 2 runs: 0 won, 2 worse"
    )
    assert told["Lessons"] == ["- Warm the cache before timing."]
    assert "buffers" not in text


def test_it_fits_any_budget_and_a_small_one_holds_some_of_each_section(brief):
    assert all(0 < len(brief(budget=budget)) <= budget for budget in (1, 20, 100, 150, 300, 600, 4000))
    assert {"Where it stands", "Try next", "Skip"} <= sections(brief(budget=500)).keys()


def test_a_small_campaign_gets_a_small_brief(owner):
    import_rows("monday", ("keep", "POOL_SIZE 8 -> 16", 10), ("discard", "enable gzip"))
    assert len(owner.get("/v1/campaigns/api/brief").json()["text"]) < 500


def test_a_retracted_try_is_left_out_and_what_rests_on_it_is_marked(brief, owner):
    retract(owner, "POOL_SIZE 8 -> 16")
    assert "POOL_SIZE 8 → 16" not in brief()
    assert "latency_ms 88 (lower is better) (doubted" in brief()


def test_an_idea_that_a_lane_has_taken_is_running_and_no_longer_open(brief, rig):
    report_run(rig, "r1")
    work = {"title": "pin the CPU", "experiment": "x-1", "until": stamp(timezone.now() + timedelta(hours=1))}
    rig.report(queued("r1", 1, "pin the CPU"), queued("r1", 2, "warm the cache"))
    rig.report(event("work_in_progress", "r1", at=stamp(timezone.now()), running=[work]))

    told = sections(brief())

    assert told["Running now"] == ["- pin the CPU (r1)"]
    assert [line.partition(": ")[2] for line in told["Try next"] if "queued" in line] == [
        "warm the cache. An open idea of r1."
    ]
