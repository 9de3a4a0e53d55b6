"""What Tried tells an asker to make of its tries."""

import pytest

from kb.engine.tried import check_text
from kb.engine.tried.sentences import MAX_CHECK
from kb.tried import tried
from tests.cast import created, event
from tests.kb.tries import judged, queued, report_run

WON = "win_confirmed"


def advice(q, **asker):
    return tried(q=q, campaigns=None, **asker)["advice"]["kind"]


@pytest.mark.parametrize(
    ("verdicts", "kind"),
    [
        (["regress", "crash_candidate"], "failed"),
        (["regress", WON], "mixed"),
        ([WON, WON], "won"),
        ([], "new"),
    ],
)
def test_advice_follows_the_tally(rig, verdicts, kind):
    report_run(rig, "r1", "more workers", *(("enable gzip", verdict) for verdict in verdicts))
    assert advice("gzip") == kind


@pytest.mark.parametrize(
    "then",
    [
        [],
        [event("attempt_recorded", "a-1", run="r1", lane="l", hypothesis="enable gzip")],
        [event("experiment_finished", "r1", id="x-1", result="submitted")],
    ],
    ids=["queued", "not judged yet", "left without an attempt"],
)
def test_an_experiment_without_a_result_has_not_failed(rig, then):
    rig.report(created("r1", "api"), queued("r1", 1, "enable gzip"), *then)
    assert advice("gzip", campaign="api") in ("new", "unsure")


def test_a_win_comes_with_a_failure_that_may_be_the_same_idea(rig):
    q, won, failed = "more workers", "workers 4 -> 8", "try 6 workers"
    report_run(rig, "r1", (won, WON))
    report_run(rig, "r2", failed)
    answer = tried(q=q, campaigns=None)
    assert (answer["advice"]["kind"], [one["title"] for one in answer["maybe"]]) == ("won", [failed])
    assert answer["advice"]["sentence"].endswith("A try that may be this idea failed.")


def test_a_failure_is_a_repeat_only_in_its_campaign_and_until_it_wins(rig):
    report_run(rig, "r1", "LR 0.2 -> 0.1", ("LR 0.2 -> 0.3", WON))
    assert advice("LR -> 0.1", campaign="api") == "repeat"
    assert advice("LR -> 0.1", campaign="other") == "failed"
    assert advice("LR -> 0.15", campaign="api") != "repeat"

    rig.report(*judged("r1", 3, "LR 0.3 -> 0.1", WON))
    assert advice("LR -> 0.1", campaign="api") == "mixed"


def test_an_idea_that_holds_a_failed_change_among_others_is_told_which(rig):
    report_run(rig, "r1", "LR 0.2 -> 0.1", "DEPTH 4 -> 8, WIDTH 64 -> 128")
    said = tried(q="LR -> 0.1, HEADS -> 4", campaigns=None, campaign="api")
    assert said["advice"]["action"] == "judge"  # the heads may make it work
    assert [(one["title"], one["why"]) for one in said["maybe"]] == [
        ("LR 0.2 -> 0.1", "one of these changes")
    ]
    assert advice("DEPTH -> 8", campaign="api") != "repeat"  # the width may be why that failed


def test_an_alias_joins_two_names_of_a_setting(rig, owner):
    report_run(rig, "r1", "MATRIX_LR 0.04 -> 0.06")
    assert advice("muon_step -> 0.06", campaign="api") != "repeat"
    owner.put("/v1/campaigns/api/aliases", {"names": ["MATRIX_LR", "muon_step"]}, format="json")
    assert advice("muon_step -> 0.06", campaign="api") == "repeat"


def test_a_description_and_its_diff_join_two_names_of_a_setting(rig):
    diff = "--- a/t.py\n+++ b/t.py\n@@ -1 +1 @@\n-MATRIX_LR = 0.04\n+MATRIX_LR = 0.06\n"
    attempt = event(
        "attempt_recorded", "a-1", run="r1", lane="l", hypothesis="muon pace 0.04 -> 0.06", diff=diff
    )
    rig.report(created("r1", "api"), attempt, event("verdict", "a-1", run="r1", verdict="regress"))
    report_run(rig, "r2", "MATRIX_LR 0.04 -> 0.08")
    assert tried(q="raise the muon pace", campaigns=None)["tally"]["tries"] == 2


def test_check_fits_its_limit_however_long_the_tries_are(rig):
    long = "enable gzip (" + "é and more " * 16 + ")"
    events = [
        each
        for number in range(1, 13)
        for each in judged("r1", number, long, WON if number == 1 else "regress", reason="because " * 60)
    ]
    rig.report(created("r1", "api"), *events)
    text = check_text(tried(q="gzip", campaigns=None, limit=100))
    assert len(text) <= MAX_CHECK == 1500
    assert text.startswith("MIXED: It won 1 of 12")
    assert "\n- won" in text


@pytest.mark.parametrize(("q", "by_words"), [("gzip", True), ("workers 4 -> 8", False), ("paint it", False)])
def test_advice_says_when_only_words_were_matched(rig, q, by_words):
    report_run(rig, "r1", ("enable gzip", WON), ("workers 4 -> 8", WON))
    assert ("Only words were matched" in tried(q=q, campaigns=None)["advice"]["sentence"]) == by_words


def test_a_win_that_lacks_part_of_the_question_is_not_headed_as_won(rig):
    report_run(rig, "r1", ("Constant n-gram table rate of 0.22", WON))
    assert advice("a constant n-gram table rate") == "won"
    assert advice("Per-order table rate, 0.1 for short to 0.26 for long n-grams") == "unsure"
    assert advice("a per-order n-gram table rate with warmup") == "unsure"
