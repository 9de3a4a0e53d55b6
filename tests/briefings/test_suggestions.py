from itertools import product

import pytest

from briefings.campaigns import save_campaign
from briefings.start import Picks, queue_and_briefing
from briefings.suggestions import suggest
from grants.models import Grant
from kb.models import Campaign
from kb.protocol.errors import NotFound, Refusal
from kb.tried import tried
from tests.cast import created, event, item, note
from tests.kb.tries import import_rows, judged, report_run


def reasons(goal="", **more):
    return {one.item.title: one.why for one in suggest(campaign="api", goal=goal, **more)}


def handed(chosen, campaign="api"):
    """What the new run's agents are told."""
    parts = queue_and_briefing(campaign=campaign, picks=Picks(background=[one.item.pk for one in chosen]))
    return [entry["text"] for entry in parts.get("briefing", [])]


def grant(reads):
    Grant.objects.create(campaign=Campaign.objects.require("api"), reads=Campaign.objects.require(reads))


def test_it_proposes_wins_repeated_dead_ends_lessons_and_verified_findings(rig):
    report_run(rig, "r1", "raise POOL_SIZE from 8 to 16", "one failure alone")
    report_run(rig, "r2", "pool size 8->32")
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
        "pool size 8->32": "A repeated dead end, tried 2 times in 2 runs: 0 won, 2 worse.",
        "Warm the cache before timing.": "A lesson that lane-1 noted.",
        "Locks dominate.": "A finding whose claims are all verified.",
        "A handshake takes two trips.": "A claim verified against its source.",
    }


def test_an_idea_that_won_once_is_no_dead_end_and_comes_once(rig):
    report_run(rig, "r1", "GZIP_LEVEL 1 -> 9", "GZIP_LEVEL 1 -> 8")
    rig.report(
        *judged("r1", 3, "GZIP_LEVEL 1 -> 2", "win_confirmed", delta=0.01),
        *judged("r1", 4, "GZIP_LEVEL 2 -> 4", "win_confirmed", delta=0.02),
    )
    why = "A win (+2.00%), confirmed by a judge. The idea was tried 4 times in 1 run: 2 won, 2 worse."
    assert reasons() == {"GZIP_LEVEL 2 -> 4": why}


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
    assert [one.text for one in chosen] == handed(chosen, "sum-speed")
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
    report_run(rig, "r2", *["TIMEOUT 9 -> 5"] * 2, ("more workers", "win_confirmed"), campaign="web")
    rig.report(note("r2", 1, "Pin the CPU."))
    assert reasons() == {}
    grant("web")
    assert set(reasons()) == {"TIMEOUT 9 -> 5", "more workers", "Pin the CPU."}


def test_a_granted_folder_on_another_subject_is_left_out(rig):
    report_run(rig, "r1", ("cache the queries", "win_confirmed"))
    report_run(rig, "r2", ("a hotter oven", "win_confirmed"), campaign="bread")
    grant("bread")
    assert list(reasons("faster queries")) == ["cache the queries"]
    assert len(reasons("words that nothing holds")) == 2


def test_old_wins_keep_an_idea_from_being_a_dead_end(db):
    old = [("keep", "GZIP_LEVEL 1 -> 2", 0.001)]
    others = [
        ("keep", f"enable {fake}", 0.1) for fake in map("".join, product("bdkmt", "aou", ["zzo", "rix"]))
    ]
    import_rows("r1", *old, *others, ("discard", "GZIP_LEVEL 2 -> 8"), ("discard", "GZIP_LEVEL 2 -> 9"))
    told = reasons(budget=100_000)
    assert len(told) >= 20
    assert not any("dead end" in why for why in told.values())


def test_a_tally_counts_every_try_agrees_with_tried_and_reaches_the_agent(db):
    import_rows("r1", *[("discard", "GZIP_LEVEL 1 -> 9")] * 12, ("discard", "WORKERS 2 -> 4"))
    import_rows("r2", ("crash", "GZIP_LEVEL 1 -> 5"), ("keep", "WORKERS 2 -> 8"))
    chosen = suggest(campaign="api", goal="")
    sentences = [tried(q=one.item.title, campaigns=["api"])["tally"]["sentence"] for one in chosen]
    assert sorted(sentences) == [
        "tried 13 times in 2 runs: 0 won, 12 worse, 1 broke",
        "tried 2 times in 2 runs: 1 won, 1 worse",
    ]
    for one, text, sentence in zip(chosen, handed(chosen), sentences, strict=True):
        assert sentence in one.why
        assert text.endswith(f"The idea was {sentence}.")


def test_an_attempt_in_a_briefing_has_its_tally_too(rig):
    report_run(rig, "r1", "GZIP_LEVEL 1 -> 9", "GZIP_LEVEL 1 -> 5")
    (entry,) = queue_and_briefing(campaign="api", picks=Picks(background=[item("attempt", "a-1", "r1").pk]))[
        "briefing"
    ]
    assert entry["text"].endswith("The idea was tried 2 times in 1 run: 0 won, 2 worse.")


@pytest.mark.parametrize(
    ("goal", "said"), [("tune the learning rate", "LR"), ("tune the LR", "learning rate")]
)
def test_a_folder_that_spells_the_goal_differently_is_on_its_subject(rig, goal, said):
    report_run(rig, "r1", (goal, "win_confirmed"))
    import_rows("r2", ("keep", f"{said} 0.2 -> 0.1"), ("keep", "enable gzip"), campaign="tries")
    rig.report(created("r3", "notes"), note("r3", 1, f"A high {said} diverges."))
    grant("tries")
    grant("notes")
    assert {"enable gzip", f"A high {said} diverges."} <= set(reasons(goal))


def test_the_name_of_a_column_matches_no_row(db):
    import_rows("r1", ("keep", "enable gzip (for latency_ms)"), ("keep", "cache the queries"))
    import_rows("r2", ("keep", "a hotter oven"), campaign="bread")
    grant("bread")
    told = reasons("lower latency_ms of queries")
    assert {title: "shares words" in why for title, why in told.items()} == {
        "cache the queries": True,
        "enable gzip (for latency_ms)": False,
    }


def test_what_is_retracted_is_left_out(rig, owner):
    report_run(rig, "r1", "enable gzip", "add gzip", ("more workers", "win_confirmed"))
    rig.report(note("r1", 1, "Pin the CPU."), note("r1", 2, "Warm the cache."))
    for one in suggest(campaign="api", goal=""):
        if one.item.title != "Warm the cache.":
            assert owner.post(f"/v1/kb/items/{one.item.pk}/retract", {"why": "wrong"}).status_code == 200
    assert list(reasons()) == ["Warm the cache."]


@pytest.mark.parametrize("goal", ["", "?!", "the", "0.5", "学习率", "word " * 4000], ids=len)
def test_any_goal_gets_the_campaigns_own_wins(db, goal):
    import_rows("r1", ("keep", "enable gzip"))
    assert list(reasons(goal)) == ["enable gzip"]


def test_an_unknown_campaign_and_a_negative_budget_are_refused(example_run):
    with pytest.raises(NotFound, match="no campaign api"):
        reasons()
    with pytest.raises(Refusal, match="budget"):
        suggest(campaign="sum-speed", goal="", budget=-1)
