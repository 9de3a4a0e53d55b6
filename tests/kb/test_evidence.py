"""What a result is worth: its role, the noise, reasons to distrust it, and what an agent is told to do."""

from pathlib import Path

import pytest

from benchmarks.made_up import figures
from kb import try_store
from kb.engine.overview.recipe import recipe_of
from kb.engine.tried import check_text
from kb.engine.tried.sentences import hook_lines
from kb.models import Campaign, Item, StoredTry
from kb.tried import past, tried
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from tests.cast import created, event
from tests.kb.tries import import_rows, judged, weighed
from tests.sync.follower import Follower
from tests.thermite.rig.cast import RUN, DirectRig, joined
from thermite.rig.harness.tried import asker_of

MISJUDGED = Path(__file__).parents[1] / "misjudged"
pytestmark = pytest.mark.django_db


def load(name, content=None):
    # Several of the files share their first rows, hashes and all, and would be taken for copies.
    content = (content or (MISJUDGED / name).read_text().replace("\na0000", f"\n{len(name):05x}")).encode()
    import_log(ImportRequest(name=name, content=content, campaign="api", run=Path(name).stem, actor="test"))


def log(run, *rows):
    """Each row is a value, a status and a description, and may start with its commit."""
    lines = [
        "\t".join(map(str, row if len(row) == 4 else (f"{run[-1]}{n:06x}", *row)))
        for n, row in enumerate(rows)
    ]
    load(f"{run}.tsv", "\n".join(["commit\tloss\tstatus\tdescription", *lines, ""]))


def run_of(name):
    return past(["api"]).folder("api").run_named(name)


def ask(q, run=None, **more):
    return tried(q=q, campaigns=["api"], campaign="api", run=run, **more)


@pytest.fixture(params=["on control", "on a rig"])
def weigh(request, rig, tmp_path):
    """Gives the runs of the campaign by name, as control or a rig that follows it has weighed them."""

    def on_a_rig():
        follower, direct = (
            Follower(rig, rig.start("asking", "api")),
            DirectRig(joined(tmp_path)).assign(campaign="api"),
        )
        try:
            direct.receive(*follower.sync(), folders=["api"])
            with asker_of(direct.harness, RUN) as asker:
                return {run.name: run for run in asker.past.runs.values()}
        finally:
            direct.harness.close()

    return (
        on_a_rig if "rig" in request.param else lambda: {run.name: run for run in past(["api"]).runs.values()}
    )


def test_the_misjudged_logs_get_their_right_roles_noise_and_suspicions(owner, weigh):
    for name in ("confirmation-runs", "kept-notes-are-wins", "win-within-noise", "holdout-got-worse"):
        load(f"{name}.jsonl")
    for name in (
        "infrastructure-crash",
        "seed-change-is-a-win",
        "kept-zero",
        "retracted-base",
        "night1",
        "night2",
    ):
        load(f"{name}.tsv")
    cheat = Item.objects.get(kind="experiment", title="cache the evaluation batches")
    owner.post(f"/v1/kb/items/{cheat.pk}/retract", {"why": "It skips the evaluation."})
    runs = weigh()

    def column(run, field):
        return [getattr(one, field) for one in runs[run].tries]

    assert column("confirmation-runs", "role") == ["baseline", "rerun", "try", "rerun", "rerun"]
    assert runs["confirmation-runs"].outcomes == {"won": 1}
    assert column("kept-notes-are-wins", "role") == ["baseline", "try", "note", "note", "note"]
    assert runs["kept-notes-are-wins"].kept_course.best.of.number == 2
    assert column("infrastructure-crash", "role") == ["baseline", "try", "unmeasured", "try", "unmeasured"]
    assert column("seed-change-is-a-win", "role")[3] == "rerun"
    assert [win.title for win in runs["seed-change-is-a-win"].wins] == ["warmup 100 -> 300"]
    assert column("win-within-noise", "strength")[3] == "within_noise"
    assert column("holdout-got-worse", "suspect") == [
        (),
        [],
        ["holdout_accuracy got worse beside it: 0.73 → 0.52."],
    ]
    assert column("kept-zero", "suspect")[3] == ["val_loss fell to 0, which is too good to be true."]
    assert (runs["kept-zero"].kept_course.best.value, column("kept-zero", "outcome")[4]) == (1.9, "neutral")
    assert column("retracted-base", "delta")[2:] == pytest.approx([0.1 / 1.9, -0.05 / 1.9])
    assert column("night1", "role")[15:17] == ["rerun", "rerun"]
    assert runs["night1"].noise.sd == pytest.approx(0.01, abs=0.001)
    assert column("night1", "strength")[21:24] == ["clear", "within_noise", "within_noise"]
    assert runs["night2"].noise == runs["night1"].noise  # it starts from one of night1's commits


@pytest.mark.parametrize(
    ("title", "role"),
    [
        ("rerun", "rerun"),
        ("Re-run the current best", "rerun"),
        ("noise check", "rerun"),
        ("different seed", "rerun"),
        ("SEED=7", "rerun"),
        ("NUM_SEEDS 1 -> 3", "try"),
        ("add noise to the inputs", "try"),
        ("repeat each sample twice", "try"),
        ("confirm entries with volume", "try"),
        ("retest rope on the best", "try"),
        ("rerun with LR 0.1 -> 0.2", "try"),
    ],
)
def test_plain_wording_makes_a_rerun_only_where_it_names_the_same_code(title, role):
    log("run-a", (2.0, "keep", "baseline"), (1.9, "keep", "wider layers"), (1.91, "discard", title))
    assert run_of("run-a").last.role == role


def test_a_repeated_commit_is_a_rerun_only_in_a_log_that_gives_each_try_its_own():
    for run, third in (("run-a", "3"), ("run-b", "2")):
        commits = [run[-1] * 6 + number for number in ("1", "2", third, "2")]
        rows = [
            (2.0, "keep", "baseline"),
            (1.9, "keep", "wider"),
            (1.95, "discard", "gelu"),
            (1.91, "discard", "look"),
        ]
        log(run, *((commit, *row) for commit, row in zip(commits, rows, strict=True)))
    assert [run_of(name).last.role for name in ("run-a", "run-b")] == ["rerun", "try"]


def attempt(run, number, diff, *, title, verdict, value, delta=None):
    metric = {"name": "loss", "value": value, "direction": "lower"}
    return [
        event("attempt_recorded", f"a-{number}", run=run, lane="l", hypothesis=title, diff=diff),
        event("verdict", f"a-{number}", run=run, verdict=verdict, metric=metric, delta=delta),
    ]


def edit(path, old, new):
    return f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-{old}\n+{new}\n"


def test_a_diff_decides_the_role_whatever_the_words(rig):
    rig.report(
        created("r1", "api"),
        *attempt("r1", 1, None, title="start", verdict="starting_point", value=2),
        *attempt("r1", 2, edit("t.py", "f(x)", "g(x)"), title="rerun", verdict="regress", value=2.1),
        *attempt(
            "r1", 3, edit("t.py", "SEED = 1", "SEED = 2"), title="a bold move", verdict="regress", value=2.1
        ),
        *attempt("r1", 4, edit("NOTES.md", "a", "b"), title="deeper", verdict="regress", value=2.1),
    )
    assert [one.role for one in run_of("r1").tries] == ["baseline", "try", "rerun", "rerun"]


def test_a_win_that_edits_the_evaluation_is_suspect_until_the_owner_names_other_files(rig):
    diff = edit("evaluate.py", "EVAL_ROWS = 50000", "EVAL_ROWS = 50")
    rig.report(
        created("r1", "api"),
        *attempt("r1", 1, None, title="start", verdict="starting_point", value=2),
        *attempt("r1", 2, diff, title="tidy the data path", verdict="win_confirmed", value=0.9, delta=0.55),
    )
    assert run_of("r1").last.suspect == ["It edits evaluate.py, which measures the result."]
    assert run_of("r1").kept_course.best.value == 2
    assert ask("", run="r2", diff=diff)["advice"]["action"] == "judge"
    assert hook_lines(ask("", run="r2", diff=diff))[0].startswith("SUSPECT: this change edits evaluate.py")
    assert hook_lines(ask("anything else", run="r1"))[0].startswith("SUSPECT: your win “tidy the data path")

    Campaign.objects.require("api").change_guide(evaluation=["judge/"])
    assert (run_of("r1").last.suspect, run_of("r1").kept_course.best.value) == ([], 0.9)


def test_baselines_are_pooled_only_when_runs_start_alike_on_one_machine(rig):
    for name, start in {"run-a": 1.000, "run-b": 1.002, "run-c": 1.38}.items():
        log(name, (start, "keep", "baseline"))
    for name, value in {"gpu-1": 5.0, "gpu-2": 5.01}.items():
        start = attempt(name, 1, None, title="start", verdict="starting_point", value=value)
        rig.report(
            event("run_created", name, campaign="api", mode="hill_climb", machine={"host": name}), *start
        )
    assert run_of("run-a").noise[:2] == pytest.approx((0.002 / 2**0.5, 2))
    assert [run_of(name).noise for name in ("run-c", "gpu-1", "gpu-2")] == [None] * 3


def test_a_deterministic_metric_has_no_noise_and_the_owners_figure_comes_first(owner):
    log("run-a", (2.1, "keep", "baseline"), (2.1, "discard", "rerun"), (2.0999, "keep", "gelu"))
    [run] = owner.get("/v1/kb/summary").json()["runs"]
    assert (run["noise"], run["best"]["strength"]) == (
        {"sd": 0, "measurements": 2, "source": "reruns"},
        "clear",
    )

    Campaign.objects.require("api").change_guide(noise=0.01)
    assert (run_of("run-a").noise.sd, run_of("run-a").last.strength) == (0.01, "within_noise")


def test_reruns_of_a_win_move_its_estimate_and_can_undo_it():
    rows = [
        (2.0, "keep", "baseline"),
        (2.002, "discard", "rerun"),
        (1.998, "discard", "rerun"),
        (1.9, "keep", "gelu"),
    ]
    log("run-a", *rows)
    assert (run_of("run-a").kept[0].strength, run_of("run-a").kept[0].estimate) == ("clear", None)
    log("run-a", *rows, (2.04, "discard", "rerun"), (2.03, "discard", "rerun"))
    win = run_of("run-a").kept[0]
    assert (win.strength, win.delta, win.estimate) == (
        "within_noise",
        pytest.approx(0.05),
        pytest.approx(0.005),
    )


def test_on_made_up_runs_clear_wins_are_real_and_large_real_wins_are_clear():
    found = figures(runs=300, seed=1)
    # The benchmark gives 0.11 and 0.59. So few runs leave room for chance.
    assert found["clear wins that are not real"] <= 0.13 < found["wins that are not real"]
    assert found["real wins of three deviations that are clear"] >= 0.55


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


def test_a_try_has_its_evidence_in_the_export_and_as_an_item(owner):
    load("win-within-noise.jsonl")
    lines = owner.get("/v1/kb/tries.csv").text.splitlines()
    assert lines[0].endswith("role,strength,estimate,suspect,ideas")
    assert [line.split(",")[-5] for line in lines[1:]] == ["rerun", "rerun", "try", "try"]
    for half in Item.objects.filter(title="sort the imports"):
        assert owner.get(f"/v1/kb/items/{half.pk}").json()["strength"] == "within_noise"


def test_the_table_follows_the_items_however_their_events_are_split(rig):
    rig.report(created("r1", "api"))
    for one in [*judged("r1", 1, "enable gzip"), event("experiment_dropped", "r1", id="x-1", why="moot")]:
        rig.report(one)
        assert list(try_store.differences()) == []
        assert len(past(["api"]).catalog.by_id) == StoredTry.objects.count()
    assert sorted(one.outcome for one in run_of("r1").tries) == ["dropped", "regress"]


def test_tries_of_another_version_are_derived_anew(monkeypatch):
    import_rows("r1", ("keep", "enable gzip"))
    assert not try_store.rebuild_if_outdated()
    monkeypatch.setattr(try_store, "VERSION", try_store.VERSION + 1)
    assert (try_store.rebuild_if_outdated(), StoredTry.objects.count(), list(try_store.differences())) == (
        True,
        2,
        [],
    )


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


def test_a_noise_holds_only_near_the_level_where_it_was_measured():
    start = [(4.5, "keep", "baseline"), (4.4, "discard", "rerun"), (1.6, "keep", "add n-grams")]
    log("run-a", *start, (1.5, "keep", "one pass"))
    run = run_of("run-a")
    assert ([one.strength for one in run.kept], run.noise) == (["clear", "unknown"], None)

    log("run-b", *start, (1.5, "keep", "one pass"), (1.504, "discard", "rerun"), (1.497, "discard", "rerun"))
    assert run_of("run-b").kept[-1].strength == "clear"
    assert run_of("run-b").noise.sd < 0.005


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


def test_a_repeated_commit_is_no_rerun_in_a_loop_that_does_not_commit_each_try():
    log(
        "run-a",
        ("aaaaaa1", 2.0, "keep", "baseline"),
        ("aaaaaa2", 2.1, "discard", "dropout"),
        ("aaaaaa3", 2.2, "discard", "mixup"),
        ("aaaaaa4", 1.9, "keep", "wider model"),
        ("aaaaaa4", 1.91, "discard", "sanity"),
        ("aaaaaa4", 3.5, "discard", "two stage pipeline with a small classifier"),
        ("aaaaaa4", 2.3, "discard", "SGD"),
        ("aaaaaa4", 1.905, "discard", "rerun"),
    )
    assert [one.role for one in run_of("run-a").tries[4:]] == ["rerun", "try", "try", "rerun"]
    assert run_of("run-a").noise.sd == pytest.approx(0.005)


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


@pytest.mark.parametrize("losses", [(0.8, 0.95), (0.95, 0.8)])
def test_of_two_lanes_that_win_from_one_base_the_better_is_the_best_and_the_only_step(losses):
    def verdict(loss):
        return {"metric": {"name": "loss", "value": loss, "direction": "lower"}, "against": "a-1", "base": 1}

    wins = (("won", verdict(loss) | {"delta": 1 - loss}) for loss in losses)
    run = weighed((None, {"metric": verdict(1)["metric"]}), *wins)
    recipe = recipe_of(None, run)
    assert (recipe.best.value, [step.value for step in recipe.steps]) == (0.8, [0.8])


def test_a_tagged_dead_end_does_not_skip_a_question_that_adds_to_it():
    for run in ("r1", "r2"):
        rows = ["1.0\tkeep\tbaseline\t", f"1.{run[1]}\tdiscard\tcosine schedule\tuse a cosine schedule"]
        load(f"{run}.tsv", "\n".join(["loss\tstatus\tdescription\tidea", *rows, ""]))
    assert ask("a cosine schedule")["advice"]["action"] == "skip"
    assert ask("cosine schedule with warm restarts")["advice"]["action"] == "judge"


def test_large_steps_do_not_hide_wins_of_many_deviations():
    losses = [round(0.95**step, 4) for step in range(1, 12)]
    reruns = [(loss, "rerun", "again") for loss in (1.001, 0.999)]
    log("r1", (1.0, "keep", "baseline"), *reruns, *((loss, "keep", f"idea {loss}") for loss in losses))
    assert {one.strength for one in run_of("r1").kept} == {"clear"}
