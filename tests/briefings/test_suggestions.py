import pytest

from briefings.campaigns import save_campaign
from briefings.entries import briefing_text
from briefings.suggestions import suggest
from grants.models import Grant
from kb.models import Campaign
from kb.protocol.errors import NotFound, Refusal
from tests.cast import created, event, note
from tests.kb.tries import judged, report_run


def reasons(goal="", **more):
    return {one.item.title: one.why for one in suggest(campaign="api", goal=goal, **more)}


def grant(reads):
    Grant.objects.create(campaign=Campaign.objects.require("api"), reads=Campaign.objects.require(reads))


def test_it_proposes_wins_repeated_dead_ends_lessons_and_verified_findings(rig):
    report_run(rig, "r1", "raise POOL_SIZE from 8 to 16", "one failure alone")
    report_run(rig, "r2", ("pool size 8->32", "crash_candidate"))
    rig.report(
        *judged("r2", 2, "pool size 8->4", "win_confirmed", delta=0.05),
        note("r2", 1, "Warm the cache before timing."),
        note("r2", 2, "The fan is loud.", kind="observation"),
        event("finding_added", "r2", finding="f-1", statement="Locks dominate.", claims=2),
        event("finding_added", "r2", finding="f-2", statement="Disks dominate.", claims=2, supported=False),
        event("claim_added", "r2", claim="c-1", text="A handshake takes two trips.", verified=True),
        event("claim_added", "r2", claim="c-2", text="Nobody checked this.", verified=False),
    )
    assert reasons() == {
        "pool size 8->4": "A win (+5.00%), confirmed by a judge.",
        "pool size 8->32": "A repeated dead end, tried 2 times in 2 runs: 0 won, 1 worse, 1 broke.",
        "Warm the cache before timing.": "A lesson that lane-1 noted.",
        "Locks dominate.": "A finding whose claims are all verified.",
        "A handshake takes two trips.": "A claim verified against its source.",
    }


def test_an_idea_that_won_once_is_no_dead_end_and_comes_once(rig):
    report_run(rig, "r1", "enable gzip", "add gzip")
    rig.report(
        *judged("r1", 3, "gzip", "win_confirmed", delta=0.01),
        *judged("r1", 4, "use gzip", "win_confirmed", delta=0.02),
    )
    why = "A win (+2.00%), confirmed by a judge. The idea was tried 4 times in 1 run: 2 won, 2 worse."
    assert reasons() == {"use gzip": why}


def test_lessons_that_say_the_same_come_once(rig):
    texts = [
        "Warm the cache before timing a change.",
        "Always warm the caches before timing changes!",
        "Pin the CPU.",
    ]
    rig.report(created("r1", "api"), *(note("r1", number, text) for number, text in enumerate(texts)))
    assert len(reasons()) == 2
    assert "Pin the CPU." in reasons()


@pytest.mark.parametrize("budget", [0, 30, 200, 8000])
def test_the_briefing_texts_fit_the_budget(example_run, budget):
    chosen = suggest(campaign="sum-speed", goal="a faster sum", budget=budget)
    assert [one.text for one in chosen] == [briefing_text(one.item) for one in chosen]
    assert sum(len(one.text) for one in chosen) <= budget
    assert chosen or budget < 200


def test_it_proposes_no_more_than_a_briefing_takes(rig):
    rig.report(created("r1", "api"), *(note("r1", number, f"Lesson {number}") for number in range(210)))
    assert len(reasons(budget=100_000)) == 200


def test_the_goal_or_else_the_saved_one_decides_what_comes_first(rig):
    rig.report(
        created("r1", "api"), note("r1", 1, "Indexes speed up queries."), note("r1", 2, "Images need a CDN.")
    )
    assert list(reasons("faster queries", budget=30)) == ["Indexes speed up queries."]
    assert list(reasons("lighter images", budget=30)) == ["Images need a CDN."]
    save_campaign(name="api", mode="goal", actor="test", goal="faster queries")
    assert list(reasons(" ", budget=30)) == ["Indexes speed up queries."]


def test_only_granted_folders_count(rig):
    report_run(rig, "r1", "enable gzip")
    report_run(rig, "r2", "enable gzip", ("more workers", "win_confirmed"), campaign="web")
    rig.report(note("r2", 1, "Pin the CPU."))
    assert reasons() == {}
    grant("web")
    assert set(reasons()) == {"enable gzip", "more workers", "Pin the CPU."}


def test_a_granted_folder_on_another_subject_is_left_out(rig):
    report_run(rig, "r1", ("cache the queries", "win_confirmed"))
    report_run(rig, "r2", ("a hotter oven", "win_confirmed"), campaign="bread")
    grant("bread")
    assert list(reasons("faster queries")) == ["cache the queries"]
    assert len(reasons("words that nothing holds")) == 2


def test_an_unknown_campaign_and_a_negative_budget_are_refused(example_run):
    with pytest.raises(NotFound, match="no campaign api"):
        reasons()
    with pytest.raises(Refusal, match="budget"):
        suggest(campaign="sum-speed", goal="", budget=-1)
