import pytest

from kb.engine.tried import answer_lines
from kb.protocol.errors import Refusal
from kb.tried import tried
from tests.cast import created, event, item, note
from tests.kb.tries import judged, queued, report_run


def ask(q, campaigns=None, **more):
    return tried(q=q, campaigns=campaigns, **more)


def titles(entries):
    return [entry["title"] for entry in entries]


def test_the_tally_counts_one_idea_across_its_spellings_and_beyond_the_limit(rig):
    report_run(rig, "r1", "raise POOL_SIZE from 8 to 16", "enable gzip")
    report_run(rig, "r2", "pool size 8->32")
    report_run(rig, "r3", "poolSize=64 (was 16)")
    report_run(rig, "r4", "Double the pool size, since requests queue")
    report_run(rig, "r5", ("connection pool size 1e1 to 2e1", "crash_candidate"))

    answer = ask("increase the pool size to 32", limit=2)

    assert answer["tally"]["sentence"] == "tried 5 times in 5 runs: 0 won, 4 worse, 1 broke"
    assert answer["tally"]["outcomes"]["regress"] == 4
    assert len(answer["items"]) == 2
    assert answer["items"][0]["title"] == "pool size 8->32"


@pytest.mark.parametrize(
    ("q", "same", "opposite"),
    [
        ("raise the timeout", "timeout 5 -> 30", "timeout 30 -> 5"),
        ("smaller buffer", "halve the buffer", "BUFFER 4k to 8k"),
        ("remove the mutex", "no mutex", "mutex around the queue"),
        ("spinlock instead of mutex", "replace mutex with spinlock", "replace spinlock with mutex"),
        ("把学习率降低到0.01", "学习率从0.1降到0.05", "提高学习率"),
    ],
)
def test_the_other_direction_is_related_and_not_tallied(rig, q, same, opposite):
    report_run(rig, "r1", same, opposite)
    answer = ask(q)
    assert (answer["tally"]["tries"], titles(answer["items"])) == (1, [same])
    assert [(one["title"], one["relation"]) for one in answer["related"]] == [(opposite, "opposite")]


def test_a_bare_value_moves_from_what_its_run_last_kept(rig):
    report_run(rig, "r1", ("workers 4->8", "win_confirmed"), "workers=6", "workers=12", "workers=8 gzip=1")
    answer = ask("more workers")
    assert set(titles(answer["items"])) == {"workers 4->8", "workers=12"}
    assert titles(answer["related"]) == ["workers=6"]


@pytest.mark.parametrize(
    ("q", "past"),
    [
        ("tune garbage collection", "GC tuning"),
        ("GC", "Run garbage collection between requests"),
        ("Would prefetching help performance?", "Prefetch two lines ahead"),
        ("有人试过修复数据竞争吗", "修复了缓存里的数据竞争"),
    ],
)
def test_an_idea_is_found_in_a_store_of_one_try(rig, q, past):
    report_run(rig, "r1", past)
    assert titles(ask(q)["items"]) == [past]


@pytest.mark.parametrize(
    "q", ["write timeout 5 -> 60", "write timeout 10 -> 30", "quantize the loop counter"]
)
def test_a_try_that_only_shares_a_word_is_not_tallied(rig, q):
    report_run(rig, "r1", "read timeout 10 -> 20", "Unroll the loop by 16", "Use vector loads")
    answer = ask(q)
    assert (answer["tally"]["sentence"], answer["advice"]["kind"]) == ("no sure match", "unsure")
    assert (answer["items"], len(answer["maybe"])) == ([], 1)


@pytest.mark.parametrize("q", ["paint it green", "to be", '%_"*'])
def test_an_idea_that_nobody_tried_gets_nothing_like_it(rig, q):
    report_run(rig, "r1", "read timeout 10 -> 20", "Unroll the loop by 16", "Use vector loads")
    answer = ask(q)
    assert (answer["tally"]["sentence"], answer["items"], answer["related"]) == ("nothing like it", [], [])


@pytest.mark.parametrize("q", ["unroll the loop", "sixteen accumulators to hide latency"])
def test_an_experiment_and_its_attempt_are_one_try(rig, q):
    events = judged("r1", 1, "Unroll the loop", hypothesis="Sixteen accumulators hide latency", delta=-0.031)
    about = {"type": "experiment", "id": "x-1"}
    rig.report(
        created("r1", "api"),
        *events,
        note("r1", 1, "It waits on memory.", about=about),
        note("r1", 2, "Would 4 do?", kind="question", about=about),
    )
    answer = ask(q)
    assert answer["items"][0]["id"] == item("experiment", "x-1", "r1").pk
    assert answer_lines(answer) == [
        "tried 1 time in 1 run: 0 won, 1 worse",
        f"- worse (-3.10%), judged: Unroll the loop [#{answer['items'][0]['id']} of run r1, api] "
        "Reason: It waits on memory.",
    ]


def test_a_reason_comes_from_a_note_a_drop_or_the_verdict(rig, example_run):
    rig.report(*judged("sum-1", 9, "Align the array", "discard", self_reported=True, reason="It already was"))
    unrolled, dropped, aligned = (ask(q)["items"][0] for q in ("unroll", "prefetch", "align the array"))
    assert unrolled["reason"].startswith("Unrolling past 8 stops paying")
    assert (dropped["reason"], dropped["reported_by"]) == ("The hardware prefetcher already does it", None)
    assert (aligned["reason"], aligned["reported_by"]) == ("It already was", "agent")


def test_runs_of_one_name_on_two_rigs_stay_apart(rig, other_rig):
    report_run(rig, "r1", "enable gzip")
    report_run(other_rig, "r1", "enable gzip")
    rig.report(note("r1", 1, "Too slow.", about={"type": "attempt", "id": "a-1"}))
    answer = ask("gzip")
    assert answer["tally"]["runs"] == 2
    assert {one["rig"]: one["reason"] for one in answer["items"]} == {"rig-c": "Too slow.", "rig-d": None}


def test_a_queued_idea_and_a_starting_point_are_not_tries(rig):
    report_run(rig, "r1", ("gzip as shipped", "starting_point"))
    rig.report(queued("r1", 2, "enable gzip"))
    answer = ask("gzip")
    assert answer["tally"]["sentence"] == "nothing like it"
    assert [(one["ref"], one["relation"]) for one in answer["related"]] == [("x-2", "queued")]


def test_an_attempt_without_an_experiment_or_a_verdict_is_a_try(rig):
    rig.report(created("r1", "api"), event("attempt_recorded", "a-1", run="r1", lane="l", hypothesis="gzip"))
    assert ask("gzip")["tally"]["sentence"] == "tried 1 time in 1 run: 0 won, 1 no result yet"


def test_the_labels_of_an_items_text_match_nothing(example_run):
    assert not any(ask(q)["items"] for q in ("direction", "declared flaws", "regress", "submitted"))


def test_other_folders_leave_no_trace_in_an_answer(rig):
    report_run(rig, "r1", "enable gzip for responses")
    alone = ask("gzip the large responses", ["api"])
    report_run(rig, "r2", *["gzip large responses"] * 5, campaign="secret")
    assert alone["maybe"]
    assert ask("gzip the large responses", ["api"]) == alone
    assert ask("gzip responses", [])["tally"]["tries"] == 0
    assert ask("gzip responses", None)["tally"]["tries"] == 6


@pytest.mark.parametrize(
    ("q", "limit", "message"), [(" ", 10, "q is required"), ("x", 0, "limit"), ("x", 101, "limit")]
)
def test_a_bad_question_is_refused(db, q, limit, message):
    with pytest.raises(Refusal, match=message):
        ask(q, limit=limit)
