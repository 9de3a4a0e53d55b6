"""The Python client and `thermite record`, against a real control."""

import concurrent.futures
import pickle
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import optuna
import pytest
from typer.testing import CliRunner

import thermite
from tests.e2e.control import wait_for
from thermite import python
from thermite.cli.main import app
from thermite.loop import watcher

pytestmark = pytest.mark.e2e


@pytest.fixture
def connect(lab):
    usual = {"campaign": lab.campaign, "run": "sweep", "metric": "loss", "direction": "lower"}
    return lambda **given: thermite.connect(**usual | given)


def gist(kb):
    return [(row["title"], row["outcome"], row["metric"]) for row in kb.tries()]


def test_importing_loads_nothing_and_connecting_no_django():
    code = (
        "import sys, thermite; assert not {'kb', 'httpx2', 'pydantic'} & set(sys.modules);"
        "thermite.connect(campaign='c', token='t'); assert not {'django', 'optuna'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_manuals_examples_run(lab, capsys):
    manual = (Path(__file__).parents[3] / "docs/python.md").read_text()
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, {})
    assert "Above 6 it runs out of memory." in capsys.readouterr().out
    [row] = thermite.connect(campaign="tiny-lm").tries()
    assert (row["run"], row["outcome"], row["metric_name"], row["metric"]) == ("sweep-1", "won", "loss", 0.93)
    assert row["changes"] == [{"setting": "MLP_RATIO", "before": "4", "after": "6"}]
    assert len(thermite.connect(campaign="parabola").tries()) == 4


def test_a_later_run_learns_from_an_earlier_one(connect, lab):
    first = connect()
    assert (first.next(), first.tries(), first.best_settings()) == ([], [], {})
    assert first.check("wider MLP")["advice"]["action"] == "judge"
    for value in (1.0, 1.001):
        first.record("baseline", value=value, changes={"RATIO": 4, "ACT": "relu", "TIED": False})
    assert first.record(
        "wider MLP", value=np.float32(0.75), changes={"RATIO": np.int64(6)}, idea="widen the MLP"
    )
    first.record("tie the embeddings", value=0.9, changes={"TIED": True})
    first.record("gelu", value=float("nan"), changes={"ACT": "gelu"})
    assert gist(first)[-3:] == [
        ("wider MLP", "won", 0.75),
        ("tie the embeddings", "regress", 0.9),
        ("gelu", "broken", None),
    ]
    assert first.best_settings() == {"RATIO": 6, "ACT": "relu", "TIED": False}
    note = first.note("lesson", "Tying costs capacity.", about=first.tries()[-2]["id"])
    assert (note["run"], note["sub"]) == ("sweep", "lesson")

    second = pickle.loads(pickle.dumps(connect(run="second")))
    second.record("baseline", value=1.0, changes={"RATIO": 4})
    assert second.next()[0]["kind"] == "port"
    answer = second.check("more hidden units", also=["wider MLP"])
    assert (answer["advice"]["action"], answer["ideas"][0]["name"]) == ("try", "widen the MLP"), answer[
        "check"
    ]


def test_a_study_is_recorded_whole_and_the_next_starts_from_its_best(connect):
    def objective(trial):
        score = trial.suggest_float("lr", 0, 1) + trial.suggest_int("k", 1, 9)
        trial.suggest_categorical("act", ["relu", "gelu"])
        if trial.number == 2:
            trial.report(99.0, step=1)
            raise optuna.TrialPruned
        return score / (trial.number != 3)

    kb, study = connect(metric="score", direction=None), optuna.create_study(direction="maximize")
    for lr, k, act in [
        (0.1, 2, "gelu"),
        (1 / 3, 2, "gelu"),
        (0.5, 1, "relu"),
        (0.5, 3, "gelu"),
        (0.2, 1, "gelu"),
    ]:
        study.enqueue_trial({"lr": lr, "k": k, "act": act})
    study.optimize(objective, n_trials=5, catch=[ZeroDivisionError], callbacks=[kb.optuna_callback()])
    assert [row[1:] for row in gist(kb)] == [
        ("won", 2 + 1 / 3),
        ("neutral", None),
        ("broken", None),
        ("regress", 1.2),
    ]
    assert gist(kb)[0][0] == "lr 0.1 → 0.3333"
    assert kb.best_settings() == study.best_params


def run_study(kb, trials, **choices):
    """Each trial is its parameters and its value, which is None for a failure."""

    def objective(trial):
        for name, listed in choices.items():
            trial.suggest_categorical(name, listed)
        return trials[trial.number][1] + 0

    study = optuna.create_study()
    for params, _ in trials:
        study.enqueue_trial(params)
    study.optimize(objective, len(trials), catch=[TypeError], callbacks=[kb.optuna_callback()])


def test_a_trial_that_repeats_the_best_is_a_rerun_and_measures_the_noise(connect):
    kb, lr = connect(), 0.123456789
    trials = [(0.5, 1.0), *((lr, value) for value in (0.9, 0.93, 0.87, None, 0.84)), (0.7, 0.86)]
    run_study(kb, [({"lr": one}, value) for one, value in trials], lr=[0.5, lr, 0.7])
    rows = kb.tries()
    assert [row["role"] for row in rows] == ["try", *["rerun"] * 4, "try"]
    assert not any(row["changes"] for row in rows[1:5])
    best = kb._get("best", {})
    assert (len(best["steps"]), bool(best["noise"]), kb.best_settings()) == (1, True, {"lr": lr})


def test_choices_come_back_with_their_types(connect):
    choices = [
        None,
        "none",
        "None",
        "true",
        True,
        "64",
        64,
        "1e-3",
        "",
        " a",
        "n/a",
        "inf",
        '"a"',
        "{'a': 1}",
    ]
    kb = connect()
    run_study(kb, [({"pick": "l2"}, 100)], pick=["l2"])
    for number, choice in enumerate(choices):
        run_study(kb, [({"pick": choice}, 99 - number)], pick=choices)
        assert repr(kb.best_settings()) == repr({"pick": choice})
    changes = {f"s{number}": choice for number, choice in enumerate([*choices, ["a", "b"]])}
    other = connect(run="other")
    other.record("baseline", value=80)
    other.record("all at once", value=79, changes=changes)
    assert repr(sorted(other.best_settings().items())) == repr(sorted(changes.items()))


def test_a_failure_before_the_baseline_keeps_its_exact_values(connect):
    kb = connect()
    trials = [("128,64", 0.123456789, None), ("64x", 0.987654321, 1.0), ("128,64", 0.123456789, 2.0)]
    trials = [({"hidden": hidden, "lr": lr}, value) for hidden, lr, value in trials]
    run_study(kb, trials, hidden=["128,64", "64x"], lr=[0.123456789, 0.987654321])
    assert [change["after"] for change in kb.tries()[0]["changes"]] == ["128,64", "0.123456789"]
    assert kb.best_settings() == trials[1][0]


def test_of_several_objectives_the_first_is_compared_and_no_failure_ends_a_study(connect, caplog):
    kb, study = connect(), optuna.create_study(directions=["minimize", "maximize"])
    for x in (0.5, 0.25):
        study.enqueue_trial({"x": x})

    def optimize(trials):
        study.optimize(
            lambda trial: (trial.suggest_float("x", 0, 1), 7), trials, callbacks=[kb.optuna_callback()]
        )

    optimize(2)
    assert gist(kb) == [("x 0.5 → 0.25", "won", 0.25)]
    rows = kb._recording.folder / "rows.jsonl"
    rows.unlink()
    rows.mkdir()
    optimize(1)
    assert "trial 2 was not recorded" in caplog.text
    rows.rmdir()


def test_results_wait_while_control_is_away_and_arrive_after_the_script_has_ended(lab):
    script = (
        f"import thermite; kb = thermite.connect(campaign='{lab.campaign}', run='r', direction='lower')\n"
        "print([kb.record(f'try {n}', value=2 - n / 10) for n in range(3)])"
    )
    lab.control.kill()
    try:
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    finally:
        lab.control.start()
    assert (done.stdout, done.stderr.count("results wait in")) == ("[False, False, False]\n", 1)
    assert set(lab.attempts(3)) == {"try 0", "try 1", "try 2"}


def test_a_frozen_control_holds_up_no_result(connect, monkeypatch):
    watched = []
    monkeypatch.setattr(python, "SEND_SECONDS", 0.1)
    monkeypatch.setattr(watcher, "in_background", lambda *arguments: watched.append(arguments))
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        kb = connect(url=f"http://127.0.0.1:{frozen.getsockname()[1]}", token="thm_test")
        assert kb.record("baseline", value=1) is False
    assert len(watched) == 1


def test_results_that_a_wrong_token_left_are_sent_by_the_next_connection(connect, lab, caplog):
    refused = connect(token="thm_wrong")
    assert refused.record("baseline", value=1) is False
    assert "unauthorized" in caplog.text
    with (refused._recording.folder / "rows.jsonl").open("ab") as rows:
        rows.write(b'{"description": "a writer was kil')
    refused.record("after the cut", value=0.9)
    connect(run="another")
    assert set(lab.attempts(2)) == {"baseline", "after the cut"}


def test_writers_share_a_run_and_another_machine_gets_its_own(connect, lab, monkeypatch, tmp_path):
    kb = connect()
    kb.record("baseline", value=1)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: connect().record(f"try {n // 2}", value=2 + n // 2), range(8)))
    wait_for(lambda: kb._recording.is_sent, "every result")
    token = lab.control.owner.post("/v1/tokens", {"role": "loop", "name": "b", "campaign": lab.campaign})[
        "token"
    ]
    for number, given in ((2, {}), (3, {"token": token})):
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / f"machine {number}"))
        other = connect(**given)
        assert [other.record("baseline", value=1), other.record("try 0", value=0.9), other.run] == [
            True,
            True,
            f"sweep-{number}",
        ]
    kb.record("the last", value=0.8)
    assert sorted(row["run"] for row in kb.tries()) == ["sweep"] * 9 + ["sweep-2", "sweep-3"]


def test_a_shell_loop_records_and_mends_its_direction(connect, lab):
    def record(*arguments):
        return CliRunner().invoke(app, ["record", "-c", lab.campaign, "--run", "sweep", *arguments])

    record("baseline", "--value", "1", "--metric", "zorb", "--direction", "Higher", "--change", "LR=0.1")
    assert record("smaller", "steps", "--value", "0.9", "--change", "LR=0.01").stdout.startswith(
        "Recorded in"
    )
    assert gist(connect(run=None)) == [("smaller steps", "regress", 0.9)]
    record("printed nothing", "--value", "", "--direction", "lower")
    assert gist(connect(run=None)) == [("smaller steps", "won", 0.9), ("printed nothing", "broken", None)]
    for arguments, reason in [
        (["--value", "0,9"], "not a number"),
        (["--change", "LR"], "NAME=VALUE"),
        (["--metric", "loss"], "run sweep measures zorb"),
        (["--run", "../up"], "run: must be"),
    ]:
        assert reason in record("bad", *arguments).exception.message


def test_a_shell_loop_may_say_what_a_setting_was_before(connect, lab):
    steps = [
        ("1", "LR=0.2"),
        ("0.9", "LR=0.2->0.3"),
        ("2", "WD = 1e-3 → 0"),
        ("3", "WD=1"),
        ("0.8", "LR=0.3->"),
    ]
    for value, change in steps:
        arguments = ["--metric", "loss", "--value", value, "--change", change]
        CliRunner().invoke(app, ["record", "a step", "-c", lab.campaign, "--run", "sweep", *arguments])
    changes = [change for row in connect().tries() for change in row["changes"]]
    assert [(one["setting"], one["before"], one["after"]) for one in changes] == [
        ("LR", "0.2", "0.3"),
        ("WD", "1e-3", "0"),
        ("WD", "1e-3", "1"),
        ("LR", "0.3", None),
    ]
    assert connect().best_settings() == {"WD": 0.001}


def test_attach_outside_git_points_to_the_other_ways_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    said = CliRunner().invoke(app, ["attach", "--campaign", "c"]).exception.message
    assert "`thermite record`" in said
    assert "`thermite.connect`" in said


def test_the_best_settings_hold_what_the_baseline_stated_and_no_try_changed(connect):
    kb = connect()
    kb.record("baseline", value=0.9, changes={"lr": 0.04, "wd": 0.2})
    kb.record("more decay", value=0.85, changes={"wd": 0.3})
    assert kb.best_settings() == {"lr": 0.04, "wd": 0.3}
