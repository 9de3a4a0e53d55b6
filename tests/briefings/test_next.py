"""What to try next, and the recipe of the best."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from kb.protocol.times import stamp
from tests.cast import created, event, note
from tests.kb.evidence import ask, attempt, edit, load, log, run_of
from tests.kb.overview.logs import id_of, retract
from tests.kb.tries import import_rows, judged

FIRST = [
    ("keep", "POOL_SIZE 8 -> 16", 4),
    ("keep", "cache the templates", 3),
    ("keep", "POOL_SIZE 16 -> 32", 4),
    ("discard", "POOL_SIZE 32 -> 64"),
    ("keep", "WORKERS 2 -> 4", 1),
]


@pytest.fixture
def suggested(owner):
    def ask(run, *kinds, **more):
        found = owner.get("/v1/campaigns/api/next", {"run": run, **more}).json()["next"]
        return [one for one in found if one["kind"] in (kinds or ["port"])]

    return ask


def titles(suggestions):
    return [one["title"] for one in suggestions]


def test_small_steps_of_a_setting_are_one_port_with_where_they_ended(suggested):
    import_rows("monday", *FIRST)
    ports = suggested("new")
    assert titles(ports) == ["POOL_SIZE 8 → 32", "cache the templates", "WORKERS 2 → 4"]
    assert ports[0]["tries"] == [id_of("POOL_SIZE 16 -> 32"), id_of("POOL_SIZE 8 -> 16")]
    assert ports[0]["changes"] == [{"setting": "POOL_SIZE", "before": "8", "after": "32"}]
    assert suggested("monday") == []


def test_a_sweep_in_prose_is_named_by_where_it_ended(suggested):
    import_rows("monday", ("keep", "200 trees of 8 leaves", 3), ("keep", "400 trees of 16 leaves", 3))
    assert titles(suggested("new")) == ["400 trees of 16 leaves"]


def test_a_new_runs_ports_follow_each_new_row_and_correction(suggested, owner):
    import_rows("monday", *FIRST[:2])
    assert titles(suggested("new")) == titles(suggested("new")) == ["POOL_SIZE 8 → 16", "cache the templates"]
    import_rows("monday", *FIRST[:3])
    assert titles(suggested("new")) == ["POOL_SIZE 8 → 32", "cache the templates"]
    retract(owner, "cache the templates")
    assert "cache the templates" not in titles(suggested("new"))


@pytest.mark.parametrize(
    ("row", "is_lacking"),
    [
        (("keep", "POOL_SIZE 8 -> 12"), True),
        (("keep", "POOL_SIZE 8 -> 32"), False),
        (("keep", "POOL_SIZE 8 -> 48"), False),
        (("discard", "POOL_SIZE 8 -> 12"), False),
        (("discard", "POOL_SIZE 8 -> 256"), True),
        (("discard", "POOL_SIZE 8 -> 4"), True),
    ],
)
def test_a_run_lacks_a_settings_win_until_it_gets_there_or_loses_on_the_way(suggested, row, is_lacking):
    import_rows("monday", *FIRST)
    import_rows("tuesday", row, ("discard", "cache templates"))
    assert titles(suggested("tuesday")) == ["POOL_SIZE 8 → 32"] * is_lacking + ["WORKERS 2 → 4"]


def test_a_run_that_starts_from_anothers_commit_lacks_only_what_came_after(suggested, db):
    load("night1.tsv")
    load("night2.tsv")
    ports = titles(suggested("night2"))
    assert "HIDDEN 192 → 256" in ports
    assert not any(
        word in title for title in ports for word in ("tanh", "moving average", "unigram", "shuffle")
    )


def test_what_is_running_retracted_suspect_or_in_the_askers_files_is_left_out(suggested, owner, rig):
    import_rows("monday", *FIRST)
    work = {"title": "port it", "changes": [{"setting": "POOL_SIZE", "after": "32"}]}
    now = timezone.now()
    cheat = edit("evaluate.py", "f(x)", "g(x)")
    rig.report(
        created("r1", "api"),
        *attempt("r1", 1, cheat, title="tidy up", verdict="win_confirmed", value=1, delta=0.5),
        event(
            "work_in_progress",
            "r1",
            at=stamp(now),
            running=[work | {"until": stamp(now + timedelta(hours=1))}],
        ),
    )
    assert titles(suggested("new")) == ["cache the templates", "WORKERS 2 → 4"]
    assert titles(suggested("new", has=id_of("cache the templates"))) == ["WORKERS 2 → 4"]
    retract(owner, "WORKERS 2 -> 4")
    assert titles(suggested("new")) == ["cache the templates"]


def test_a_setting_is_extended_only_at_the_edge_of_what_was_tried(suggested):
    import_rows("monday", *FIRST, ("keep", "MOMENTUM 0.8 -> 0.95", 2))
    assert titles(suggested("monday", "extend")) == ["MOMENTUM 0.95 → 0.975", "WORKERS 4 → 8"]


def test_a_near_miss_and_an_unmended_crash_are_retried(suggested, owner):
    load("retracted-base.tsv")
    retract(owner, "cache the evaluation batches", "retracted-base")
    import_rows(
        "monday", ("crash", "fuse the kernels"), ("crash", "HEADS 4 -> 8"), ("discard", "HEADS 4 -> 6")
    )
    retries = suggested("monday", "retry")
    assert titles(retries) == ["longer warmup", "fuse the kernels"]
    assert retries[0]["why"] == "It was measured on top of a retracted result."


def test_it_asks_for_the_rerun_that_would_tell_the_most(suggested, db):
    rows = [(2.0, "keep", "baseline"), (1.999, "keep", "gelu")]
    log("run-a", *rows)
    assert "noise is unknown" in suggested("run-a", "confirm")[0]["why"]
    log("run-a", *rows, (2.01, "discard", "rerun"))
    assert "rests on “gelu”" in suggested("run-a", "confirm")[0]["why"]


def test_a_plateau_is_told_with_how_much_of_it_went_on_one_setting(owner):
    sweep = [("discard", f"LR 0.1 -> 0.{n}") for n in range(2, 9)]
    import_rows("monday", FIRST[0], *sweep, *[("discard", word) for word in ("gelu", "swish", "mish")])
    plateau = owner.get("/v1/campaigns/api/next", {"run": "monday"}).json()["plateau"]
    assert plateau.startswith("Plateau: 10 tries without a clear win, and 7 of them changed LR.")


def test_small_wins_that_add_up_are_no_plateau(owner):
    import_rows("monday", *[("keep", f"KNOB_{name} 1 -> 2", 0.3) for name in "ABCDEFGHIJKL"])
    assert owner.get("/v1/campaigns/api/next", {"run": "monday"}).json()["plateau"] is None


def test_a_port_counts_other_runs_and_says_when_its_run_began_elsewhere(suggested, db):
    log("far", (9.0, "keep", "baseline"), (8.0, "keep", "HEADS 4 -> 16"))
    log("near", (2.0, "keep", "baseline"), (2.2, "discard", "HEADS 4 -> 32"))
    log("mine", (2.0, "keep", "baseline"), (1.9, "keep", "HEADS 4 -> 6"))
    [port] = suggested("mine")
    assert port["why"].endswith("kept in 1 of the 2 other runs that tried it; that run began far from yours.")


def test_the_best_is_of_the_whole_campaign_with_its_steps_and_final_settings(owner):
    import_rows("monday", *FIRST)
    for number in range(6):
        import_rows(f"later-{number}", ("keep", f"TIMEOUT 9 -> {number}"))
    best = owner.get("/v1/campaigns/api/best").json()
    assert (best["run"], best["value"], best["baseline"], len(best["steps"])) == ("monday", 88, 100, 4)
    assert [tuple(one.values()) for one in best["settings"]] == [
        ("POOL_SIZE", "8", "32"),
        ("WORKERS", "2", "4"),
    ]
    assert owner.get("/v1/campaigns/api/best", {"run": "later-1"}).json()["value"] == 99
    assert owner.get("/v1/campaigns/api/best", {"run": "never"}).status_code == 404
    assert "no diff is stored" in owner.get("/v1/campaigns/api/best", {"diff": True}).json()["error"]


def test_the_best_gives_one_diff_and_stops_before_a_suspect_win(owner, rig):
    steps = [
        ("t.py", "A = 1", "A = 2"),
        ("t.py", "A = 2", "A = 3"),
        ("evaluate.py", "N = 9", "N = 1"),
        ("u.py", "f", "g"),
    ]
    rig.report(
        created("r1", "api"), *attempt("r1", 0, None, title="start", verdict="starting_point", value=9)
    )
    for number, step in enumerate(steps, 1):
        rig.report(
            *attempt("r1", number, edit(*step), title="step", verdict="win_confirmed", value=9 - number)
        )
    best = owner.get("/v1/campaigns/api/best", {"diff": True}).json()
    assert (best["value"], best["diff"].splitlines()[-2:]) == (7, ["-A = 1", "+A = 3"])
    assert "It edits evaluate.py" in best["text"]


def test_check_shows_a_note_about_the_idea_or_about_its_try_from_readable_folders_only(owner, rig):
    import_rows("monday", ("discard", "WORKERS 2 -> 4"))
    about = {"kind": "lesson", "text": "The disk is the limit.", "about": id_of("WORKERS 2 -> 4")}
    assert owner.post("/v1/campaigns/api/notes", about, format="json").status_code == 201
    rig.report(
        created("r1", "api"), note("r1", 1, "Label smoothing hurts here."), note("r1", 2, "Labels are noisy.")
    )
    rig.report(created("r2", "secret"), note("r2", 1, "Label smoothing is our secret."))

    def notes(q):
        answer = owner.get("/v1/kb/tried", {"q": q, "campaigns": "api"}).json()
        assert all(one["text"] in answer["check"] for one in answer["notes"])
        return [one["text"] for one in answer["notes"]]

    assert (notes("more workers"), notes("add label smoothing")) == (
        ["The disk is the limit."],
        ["Label smoothing hurts here."],
    )


def test_a_run_at_its_baseline_can_port_the_whole_best_and_then_lacks_none_of_it(owner, rig):
    rig.report(
        created("r1", "api"), *attempt("r1", 0, None, title="start", verdict="starting_point", value=9)
    )
    for number, (old, new) in enumerate(["fg", "gh"], 1):
        step = edit("t.py", f"{old}(x)", f"{new}(x)")
        rig.report(
            *attempt(
                "r1", number, step, title=f"use {new}", verdict="win_confirmed", value=9 - number, delta=0.1
            )
        )
    ids = [one.id for one in run_of("r1").kept]

    def advice():
        return owner.get("/v1/campaigns/api/next", {"run": "r2"}).json()

    assert advice()["shortcut"].endswith(f"`thermite port {ids[0]} {ids[1]}`")
    assert advice()["text"].startswith("To go on from the best, loss 7")
    assert len(advice()["next"]) == 2

    whole, verdict = attempt(
        "r2", 1, edit("t.py", "f(x)", "h(x)"), title="all", verdict="win_confirmed", value=7.1
    )
    whole["body"]["ported_from"] = ids
    rig.report(created("r2", "api"), whole, verdict)
    assert (advice()["shortcut"], advice()["next"]) == (None, [])


def test_a_setting_that_won_on_its_way_down_is_not_offered_to_a_run_that_is_below_it(suggested):
    import_rows("monday", ("keep", "HIDDEN 64 -> 384, DEPTH 1 -> 2", 9), ("keep", "HIDDEN 384 -> 128", 4))
    assert titles(suggested("new")) == ["HIDDEN 64 -> 384, DEPTH 1 -> 2"]


def test_a_win_that_the_run_has_left_far_behind_comes_after_a_smaller_one_near_it(suggested):
    log(
        "run-a",
        (4.0, "keep", "baseline"),
        (3.0, "keep", "use Adam"),
        (1.5, "keep", "DEPTH 1 -> 8"),
        (1.4, "keep", "tie the weights"),
    )
    log("run-b", (4.001, "keep", "baseline"), (1.45, "keep", "DEPTH 1 -> 8"))
    near, behind = suggested("run-b")
    assert (near["title"], behind["title"]) == ("tie the weights", "use Adam")
    assert "it reached only 3, so your code may have it" in behind["why"]
    assert titles(suggested("new"))[1:] == ["use Adam", "tie the weights"]


def test_steps_of_a_setting_are_not_joined_across_a_gap_and_its_lesser_values_count_less(suggested):
    import_rows(
        "monday", ("keep", "WARMDOWN 0.4 -> 0.0", 8), ("keep", "WARMDOWN 0.3 -> 0.5", 5), ("keep", "gzip", 3)
    )
    assert titles(suggested("new")) == ["WARMDOWN 0.4 → 0.0", "gzip", "WARMDOWN 0.3 → 0.5"]


def test_runs_are_counted_by_an_idea_that_is_named_and_never_by_one_part_of_a_try(suggested):
    import_rows("monday", ("keep", "LR 0.1 -> 0.05", 4), ("keep", "RMSprop instead of SGD, WD 0.2 -> 0.1", 3))
    import_rows("tuesday", ("keep", "LR 0.1 -> 0.08", 2), ("keep", "WD 0.2 -> 0.15", 2))
    why = {one["title"][:7]: one["why"] for one in suggested("new")}
    assert "“lower LR” was kept in 2 of the 2 runs" in why["LR 0.1 "]
    assert "kept in" not in why["RMSprop"]


def test_a_setting_is_not_extended_to_where_another_step_began(suggested):
    import_rows("monday", ("keep", "CONTEXT 3 -> 8", 4))
    import_rows("tuesday", ("keep", "CONTEXT 8 -> 5", 4))
    assert suggested("tuesday", "extend") == []


def sweep(run, *points):
    """Each point is a loss and the parameters that it changed."""
    rows = [f"{loss}\tkeep\ttrial {n}\t{json.dumps(changes)}" for n, (loss, changes) in enumerate(points)]
    load(f"{run}.tsv", "\n".join(["loss\tstatus\tdescription\tchanges", *rows, ""]))


def test_settings_that_moved_together_are_one_port_to_where_they_ended(suggested):
    sweep("first", (8, {"lr": 9, "wd": 3}), (4, {"lr": 1, "wd": 2}), (2, {"lr": 3}), (1, {"wd": 1}))
    [port] = suggested("new")
    assert (port["title"], port["why"]) == (
        "lr 9 → 3, wd 3 → 1",
        "Won by 88% over 3 steps in first; noise unknown.",
    )


def test_a_run_is_not_sent_back_to_settings_that_it_began_with_or_has_beaten(suggested):
    sweep("first", (8, {"lr": 9, "wd": 3}), (4, {"lr": 1, "wd": 2}))
    sweep("warm", (4, {"lr": 1, "wd": 2}), (3.9, {"wd": 1}))
    sweep("cold", (20, {"lr": 7, "wd": 7}), (3.8, {"lr": 2, "wd": 0}))
    for run in ("warm", "cold"):
        assert not [port for port in suggested(run) if " in first" in port["why"]]
    assert run_of("first").kept[0].id in [pk for port in suggested("new") for pk in port["tries"]]


def test_a_choice_that_the_askers_own_has_beaten_is_not_to_be_tried(db):
    sweep("first", (1, {"act": "relu"}), (0.8, {"act": "gelu"}), (0.7, {"act": "swiglu"}))
    sweep("second", (1, {"act": "relu"}), (0.8, {"act": "gelu"}))
    sweep("plain", (1, {"act": "relu"}))
    sweep("warm", (0.7, {"act": "swiglu"}))
    changes = [{"setting": "act", "before": None, "after": "gelu"}]
    assert [ask("", run, changes=changes)["advice"]["action"] for run in ("plain", "warm")] == [
        "try",
        "judge",
    ]


def test_a_share_is_not_extended_past_the_whole(suggested):
    import_rows("monday", ("keep", "SUBSAMPLE 0.8 -> 1.0", 5))
    assert suggested("monday", "extend") == []


def test_a_gain_that_the_judge_ruled_out_is_no_near_miss(rig, suggested):
    ruled_out = judged("r1", 1, "more heads", "infeasible", delta=0.3, reason="It exceeds the memory limit.")
    rig.report(created("r1", "api"), *ruled_out, *judged("r1", 2, "gelu", "not_confirmed", delta=0.01))
    assert titles(suggested("new", "retry")) == ["gelu"]
