"""What the evidence tells an agent to do: skip, try or judge."""

import pytest

from kb.engine.tried import check_text
from kb.engine.tried.sentences import hook_lines
from kb.tried import tried
from tests.kb.evidence import ask, load, log, run_of
from tests.kb.tries import import_rows

pytestmark = pytest.mark.django_db


def test_a_small_loss_on_other_code_stops_nobody():
    steps = [(2 - n / 100, "keep", f"KNOB_{name} 1 -> 2") for n, name in enumerate("ABCDEFG", 1)]
    log(
        "run-a",
        (2.0, "keep", "baseline"),
        (2.0012, "discard", "HEADS 4 -> 8"),
        *steps,
        (1.99, "discard", "DEPTH 4 -> 8"),
    )
    log("run-b", (2.001, "keep", "baseline"))
    for q in ("HEADS 4 -> 8", "DEPTH 4 -> 8"):
        advice = ask(q, run="run-b")["advice"]
        assert (advice["action"], "nothing kept" in advice["sentence"]) == ("judge", False)
    assert "7 kept changes away from yours" in advice["sentence"]
    assert check_text(ask("DEPTH 4 -> 8", run="run-a")).startswith("REPEAT: Your run made this same change")


def test_a_value_that_nobody_tried_gets_what_the_nearest_gave():
    import_rows("r1", ("discard", "LR 0.1 -> 0.4", 4), ("discard", "LR 0.1 -> 0.8", 8))
    import_rows("r2", ("discard", "gelu"), ("discard", "LR 0.1 -> 0.4", 4))
    small, large = (ask(f"LR 0.1 -> {value}", run="r3")["advice"] for value in (0.12, 0.6))
    assert (small["kind"], small["action"], large["kind"], large["action"]) == (
        "unsure",
        "judge",
        "unsure",
        "skip",
    )
    assert large["sentence"].endswith(
        "No tallied try set it to 0.6. Of the nearest values, 0.4 was 4% worse; 0.8 was 8% worse."
    )


def test_a_clear_win_elsewhere_is_worth_trying_until_the_run_has_tried_it():
    import_rows("r1", ("keep", "WORKERS 2 -> 4", 10), ("keep", "GZIP 1 -> 2, CACHE 1 -> 2", 10))
    import_rows("r2")
    answer = ask("WORKERS 2 -> 4", run="r2")
    assert hook_lines(answer)[0].startswith(
        "WON: It clearly won in the one run that tried it, and yours has not."
    )
    assert ask("GZIP 1 -> 2", run="r2")["advice"]["action"] == "judge"  # the cache may be why that won
    assert hook_lines(ask("WORKERS 4 -> 8", run="r1")) == []
    import_rows("r2", ("discard", "WORKERS 2 -> 3", 0))
    assert ask("WORKERS 2 -> 4", run="r2")["advice"]["action"] == "judge"


def test_a_crash_says_that_the_code_broke_and_a_dead_machine_says_nothing():
    load("infrastructure-crash.tsv")
    import_rows("r1", ("crash", "fuse the kernels"))
    import_rows("r2", ("crash", "fuse the kernels"))
    never, broke = ask("merge nearby short events"), ask("fuse the kernels")
    assert (never["tally"]["tries"], never["related"][0]["role"]) == (0, "unmeasured")
    assert [(one["advice"]["kind"], one["advice"]["action"]) for one in (never, broke)] == [
        ("unsure", "judge")
    ] * 2


def test_a_win_that_names_a_setting_and_cannot_be_read_holds_back_skip_and_the_dead_end(owner):
    for run in ("run-a", "run-b"):
        log(run, (2.0, "keep", "baseline"), (2.2, "discard", "DEPTH 4 -> 8"))

    def claims():
        dead_ends = owner.get("/v1/kb/summary", {"since": "all"}).json()["dead_ends"]
        return tried(q="raise depth", campaigns=None, campaign="api")["advice"], len(dead_ends)

    advice, dead_ends = claims()
    assert (advice["action"], dead_ends) == ("skip", 1)
    log("run-c", (2.0, "keep", "baseline"), (1.9, "keep", "depth 9 aspect_ratio 57 (extra layer)"))
    advice, dead_ends = claims()
    assert (advice["action"], dead_ends) == ("judge", 0)
    assert "may be this idea won: depth 9 aspect_ratio 57" in advice["sentence"]


def test_a_step_to_the_same_value_from_another_one_is_no_repeat():
    log("run-a", (2.0, "keep", "baseline"), (0, "crash", "LR 0.03 -> 0.04"))
    actions = [ask(f"LR {start} -> 0.04", run="run-b")["advice"]["action"] for start in (0.03, 0.02)]
    assert actions == ["skip", "judge"]


def test_a_try_that_sets_a_new_value_beside_its_change_is_no_proof_about_that_change():
    log("r1", (1.0, "keep", "baseline"), (1.1, "discard", "depth 10 with min_child_weight 80"))
    for question in ("depth 10", "depth 10 with min_child_weight 40"):
        assert ask(question, "r1")["advice"]["action"] == "judge"


def test_a_description_is_a_repeat_only_if_it_moves_nothing_else():
    log(
        "r1",
        (1.0, "keep", "baseline"),
        (0.9, "keep", "min_child_weight=80"),
        (1.1, "discard", "depth 10 with min_child_weight 80"),
    )
    for same in ("depth 10", "depth 10 with min_child_weight 80", "depth 10 for the rare classes"):
        assert ask(same, "r1")["advice"]["kind"] == "repeat"
    for other in ("depth 10 with min_child_weight 40", "depth 10 with a shorter schedule"):
        assert ask(other, "r1")["advice"]["action"] == "judge"


@pytest.mark.parametrize(("first_step", "action"), [((1.9, "keep"), "try"), ((2.2, "discard"), "judge")])
def test_a_run_that_won_part_of_the_way_is_told_to_try_the_step_that_won_elsewhere(first_step, action):
    log("run-a", (2.0, "keep", "baseline"), (2.002, "discard", "rerun"), (1.6, "keep", "LR 0.04 -> 0.02"))
    log("run-b", (2.001, "keep", "baseline"), (*first_step, "LR 0.04 -> 0.03"))
    advice = ask("LR to 0.02", run="run-b")["advice"]
    assert advice["action"] == action
    assert advice["sentence"].startswith("This very step clearly won") == (action == "try")


def test_losses_of_one_choice_do_not_skip_another_whatever_idea_they_are_tagged_with(owner):
    for run in ("run-a", "run-b"):
        log(run, (2.0, "keep", "baseline"), (2.2, "discard", 'WINDOW from "SSSL" to "SSSS"'))
    idea = {"key": "window", "name": "change the window", "also": ['WINDOW from "SSSL" to "SLLL"']}
    tries = [{"id": run_of(run).last.id, "ideas": ["window"]} for run in ("run-a", "run-b")]
    owner.post("/v1/campaigns/api/tags", {"ideas": [idea], "tries": tries}, format="json")
    answers = [ask(f'WINDOW from "SSSL" to "{value}"', run="new") for value in ("SSSS", "SLLL")]
    assert [(one["tally"]["tries"], one["advice"]["action"]) for one in answers] == [
        (2, "skip"),
        (2, "judge"),
    ]


def test_a_question_that_is_an_ideas_name_does_not_take_the_win_of_one_that_resembles_it():
    rows = [
        "1.0\tkeep\tbaseline\t",
        "1.0\trerun\tagain\t",
        "1.3\tdiscard\tbigger steps\traise the learning rate",
    ]
    rows.append("0.9\tkeep\tlinear lr decay\tdecay the learning rate")
    load("r1.tsv", "\n".join(["loss\tstatus\tdescription\tidea", *rows, ""]))
    for answer in (ask("raise the learning rate"), ask("bolder", also=["raise the learning rate"])):
        assert [one["title"] for one in answer["items"]] == ["bigger steps"]
        assert answer["advice"]["action"] == "judge"


def test_a_win_that_ended_where_the_asker_stands_is_no_reason_to_go_on():
    log("r1", (1.0, "keep", "baseline"), (1.0, "rerun", "again"), (0.8, "keep", "gamma 3 -> 1"))
    actions = {step: ask(f"gamma {step}")["advice"]["action"] for step in ("3 -> 1", "2 -> 0.5", "1 -> 0.1")}
    assert actions == {"3 -> 1": "try", "2 -> 0.5": "try", "1 -> 0.1": "judge"}


def test_a_value_that_the_askers_baseline_has_is_not_to_be_tried():
    header = "loss\tstatus\tdescription\tchanges"
    rows = ['1.0\tkeep\tbaseline\t{"gamma": 3}', "1.0\trerun\tagain\t", '0.8\tkeep\tless\t{"gamma": 1}']
    load("r1.tsv", "\n".join([header, *rows, ""]))
    load("r2.tsv", "\n".join([header, '1.0\tkeep\tbaseline\t{"gamma": 1}', ""]))
    change = {"setting": "gamma", "before": None, "after": "1"}
    assert ask("", changes=[change])["advice"]["action"] == "try"
    assert ask("", "r2", changes=[change])["advice"]["action"] == "judge"


def test_a_tagged_dead_end_does_not_skip_a_question_that_adds_to_it():
    for run in ("r1", "r2"):
        rows = ["1.0\tkeep\tbaseline\t", f"1.{run[1]}\tdiscard\tcosine schedule\tuse a cosine schedule"]
        load(f"{run}.tsv", "\n".join(["loss\tstatus\tdescription\tidea", *rows, ""]))
    assert ask("a cosine schedule")["advice"]["action"] == "skip"
    assert ask("cosine schedule with warm restarts")["advice"]["action"] == "judge"
