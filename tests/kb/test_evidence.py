"""What a result is worth: its role, the noise, and reasons to distrust it."""

import pytest

from benchmarks.made_up import figures
from kb import try_store
from kb.engine.overview.recipe import recipe_of
from kb.engine.tried.sentences import hook_lines
from kb.models import Campaign, Item, StoredTry
from kb.tried import past
from tests.cast import created, event
from tests.kb.evidence import ask, attempt, edit, load, log, run_of
from tests.kb.tries import import_rows, judged, weighed
from tests.sync.follower import Follower
from tests.thermite.rig.cast import RUN, DirectRig, joined
from thermite.rig.harness.tried import asker_of

pytestmark = pytest.mark.django_db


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


def test_a_noise_holds_only_near_the_level_where_it_was_measured():
    start = [(4.5, "keep", "baseline"), (4.4, "discard", "rerun"), (1.6, "keep", "add n-grams")]
    log("run-a", *start, (1.5, "keep", "one pass"))
    run = run_of("run-a")
    assert ([one.strength for one in run.kept], run.noise) == (["clear", "unknown"], None)

    log("run-b", *start, (1.5, "keep", "one pass"), (1.504, "discard", "rerun"), (1.497, "discard", "rerun"))
    assert run_of("run-b").kept[-1].strength == "clear"
    assert run_of("run-b").noise.sd < 0.005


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


@pytest.mark.parametrize("losses", [(0.8, 0.95), (0.95, 0.8)])
def test_of_two_lanes_that_win_from_one_base_the_better_is_the_best_and_the_only_step(losses):
    def verdict(loss):
        return {"metric": {"name": "loss", "value": loss, "direction": "lower"}, "against": "a-1", "base": 1}

    wins = (("won", verdict(loss) | {"delta": 1 - loss}) for loss in losses)
    run = weighed((None, {"metric": verdict(1)["metric"]}), *wins)
    recipe = recipe_of(None, run)
    assert (recipe.best.value, [step.value for step in recipe.steps]) == (0.8, [0.8])


def test_large_steps_do_not_hide_wins_of_many_deviations():
    losses = [round(0.95**step, 4) for step in range(1, 12)]
    reruns = [(loss, "rerun", "again") for loss in (1.001, 0.999)]
    log("r1", (1.0, "keep", "baseline"), *reruns, *((loss, "keep", f"idea {loss}") for loss in losses))
    assert {one.strength for one in run_of("r1").kept} == {"clear"}
