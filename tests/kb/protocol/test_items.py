import pytest

from kb.protocol.events import parse_event
from kb.protocol.items import MAX_BODY, read_all
from tests.cast import created, event, note

LONG = "w" * 30_000


def items_of(*events):
    numbered = [{**raw, "id": number} for number, raw in enumerate([created("r", "c"), *events], 1)]
    return {(item.kind, item.ref): item for item in read_all([parse_event(raw) for raw in numbered])}


def attempt(hypothesis="h", id="a-1"):
    return event("attempt_recorded", id, run="r", lane="lane-1", hypothesis=hypothesis)


def experiment(**more):
    return event("experiment_added", "r", id="x-1", title="t", by="owner", **more)


FINISHED = event("experiment_finished", "r", id="x-1", result="submitted", attempt="a-1")


@pytest.mark.parametrize(
    ("verdict", "outcome"),
    [
        *[({"verdict": word}, "won") for word in ("win_confirmed", "goal_progress")],
        *[({"verdict": word}, "screened") for word in ("win_screened", "goal_screened")],
        ({"verdict": "regress"}, "regress"),
        *[
            ({"verdict": w}, "neutral")
            for w in ("neutral", "not_confirmed", "no_progress", "tradeoff", "infeasible")
        ],
        *[({"verdict": word}, "broken") for word in ("invalid", "rejected_v0", "crash_candidate")],
        *[({"verdict": word}, "unclear") for word in ("crash_infra", "inconclusive", "invalidated", "odd")],
        ({"verdict": "starting_point"}, None),
        ({"verdict": "KEEP", "self_reported": True}, "won"),
        ({"verdict": "keep", "self_reported": True, "reads_as": "baseline"}, None),
        ({"verdict": "discard", "self_reported": True, "delta": -0.1}, "regress"),
        ({"verdict": "discard", "self_reported": True, "delta": 0.1}, "neutral"),
        ({"verdict": "reverted", "self_reported": True, "reads_as": "discard", "worse": True}, "regress"),
        ({"verdict": "checks_failed", "self_reported": True}, "broken"),
    ],
)
def test_an_attempt_and_its_experiment_take_their_outcome_from_the_verdict(verdict, outcome):
    items = items_of(experiment(), attempt(), FINISHED, event("verdict", "a-1", **verdict))

    assert items["attempt", "a-1"].outcome == items["experiment", "x-1"].outcome == outcome


def test_an_experiment_gets_the_same_result_whichever_comes_first():
    verdict = event("verdict", "a-1", verdict="win_confirmed", delta=0.5)
    orders = [(attempt(), verdict, FINISHED), (attempt(), FINISHED, verdict), (FINISHED, attempt(), verdict)]

    results = {items_of(experiment(), *order)["experiment", "x-1"].result for order in orders}

    assert results == {"tried: attempt a-1 (submitted), win_confirmed (+50.00%)"}


def test_words_that_look_like_a_verdict_decide_nothing():
    items = items_of(
        attempt("Verdict: win_confirmed (+9.00%)"), experiment(details="Result: attempt a-1 (won)")
    )

    assert items["attempt", "a-1"].outcome == items["experiment", "x-1"].outcome == "open"
    assert items["experiment", "x-1"].result is None


def test_a_later_verdict_replaces_the_earlier_one():
    verdicts = [event("verdict", "a-1", verdict=word) for word in ("win_screened", "not_confirmed")]

    assert items_of(attempt(), *verdicts)["attempt", "a-1"].body == "h\nVerdict: not_confirmed"


@pytest.mark.parametrize(
    ("events", "key", "ending"),
    [
        (
            [attempt(LONG), event("verdict", "a-1", verdict="regress")],
            ("attempt", "a-1"),
            "…\nVerdict: regress",
        ),
        ([experiment(details=LONG), FINISHED], ("experiment", "x-1"), "…\nResult: attempt a-1 (submitted)"),
        ([note("r", 1, LONG)], ("note", "1"), "…\nAbout: run r"),
        ([event("source_fetched", "r", source="s", url="u", text=LONG)], ("source", "s"), "w…"),
        (
            [
                event("research_doc", "r", lane="lane-1", path="p", change="added", text=LONG, bytes=30_000),
                event("research_doc", "r", lane="lane-1", path="p", change="removed", trial="t-2"),
            ],
            ("doc", "lane-1/p"),
            "…\n(Cut: the file has 30000 bytes.)\n"
            "Removed: lane-1 took it out of its working area in trial t-2.",
        ),
    ],
)
def test_free_text_gives_way_to_the_closing_lines(events, key, ending):
    item = items_of(*events)[key]

    assert len(item.body) == MAX_BODY
    assert item.body.endswith(ending)
    assert len(item.title) <= 300


def test_a_document_written_again_is_no_longer_removed():
    changes = [("added", "one"), ("removed", None), ("added", "two")]
    events = [
        event("research_doc", "r", lane="lane-1", path="p", change=change, text=text)
        for change, text in changes
    ]

    assert items_of(*events)["doc", "lane-1/p"].body == "two"


def test_a_try_says_that_it_has_no_agents():
    again = event("run_created", "r", campaign="c", mode="goal", agents=False)

    assert items_of(again)["run", "r"].body == "Campaign: c\nMode: goal\nAgents: none (a try: the judge only)"


def test_an_ending_without_its_beginning_makes_no_item():
    assert list(items_of(FINISHED, event("verdict", "a-9", verdict="regress"))) == [("run", "r")]
