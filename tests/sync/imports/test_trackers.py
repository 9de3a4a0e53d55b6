"""The headers are those that MLflow 3.19 and Optuna 5.1 write."""

import json

import pytest

from kb.protocol.errors import Refusal
from tests.sync.imports.logs import read

MLFLOW = """\
run_id,experiment_id,status,artifact_uri,start_time,end_time,metrics.fit_time,metrics.train_rmse,\
metrics.val_rmse,params.n,params.alpha,tags.mlflow.runName,tags.mlflow.source.type,tags.mlflow.note.content
1a94e94d,1,FINISHED,a,2026-03-01 12:00:00.862+00:00,2026-03-01 12:01:00.977+00:00,5.5,1.0,2.0,10,0.05,\
silent-horse-274,LOCAL,"why, ""so""
line 2"
b8f3b6a6,1,FAILED,a,2026-03-01 11:00:00.753+00:00,2026-03-01 11:01:00.822+00:00,,,,10,0.001,tiny,LOCAL,
c7e2a5b5,1,FINISHED,a,2026-03-01 10:00:00.1+00:00,2026-03-01 10:01:00.2+00:00,1.5,2.0,4.0,10,1,first,LOCAL,
"""
OPTUNA = """\
number,value,datetime_start,datetime_complete,duration,params_lr,params_opt,user_attrs_val_acc,state
0,0.9,2026-03-01 10:00:00.086630,2026-03-01 10:00:00.553380,0 days 00:00:00.466750,0.00465680463,sgd,0.8,COMPLETE
1,0.01,2026-03-01 10:01:00.086630,2026-03-01 10:01:00.553380,0 days 00:00:00.466750,0.5,sgd,0.6,PRUNED
2,0.6,2026-03-01 10:02:00.086630,2026-03-01 10:02:00.553380,0 days 00:00:00.466750,0.00465680463,adam,0.7,COMPLETE
3,,,,,,,,WAITING
"""  # noqa: E501


def gist(log):
    return [(row.description, row.status, row.value) for row in log.rows]


@pytest.mark.parametrize("header", [str, str.upper])
def test_mlflow_runs_go_in_time_order_by_their_held_out_metric(header):
    names, _, rows = MLFLOW.partition("\n")
    assert gist(read(f"{header(names)}\n{rows}", name="runs.csv")) == [
        ("first", "baseline", 4),
        ("tiny", "crash", None),
        (f"silent-horse-274: {header('alpha')} 1 → 0.05", "keep", 2),
    ]


def test_optuna_trials_are_titled_by_their_parameters():
    with pytest.raises(Refusal, match="--direction"):
        read(OPTUNA, name="trials.csv")
    assert gist(read(OPTUNA, name="trials.csv", direction="lower")) == [
        ("lr=0.004657, opt=sgd", "baseline", 0.9),
        ("lr 0.004657 → 0.5", "discard", None),
        ("opt sgd → adam", "keep", 0.6),
        ("Row 4", "pending", None),
    ]


def test_optunas_command_line_export_is_read_too():
    trials = [
        {"number": n, "value": {"loss": value}, "params": {"depth": depth}, "state": "COMPLETE"}
        | {"datetime_start": f"2026-03-01 10:0{n}:00"}
        for n, (value, depth) in enumerate([(2.0, 4), (1.0, 8)])
    ]
    log = read(json.dumps(trials), name="trials.json")
    assert gist(log) == [("depth=4", "baseline", 2), ("depth 4 → 8", "keep", 1)]


@pytest.mark.parametrize(("cell", "after"), [("none", "none"), ("None", "None"), ("", None), ("-", None)])
def test_none_is_a_choice_and_an_empty_cell_is_not(cell, after):
    text = f"number,value,params_penalty,state\n0,2.0,l2,COMPLETE\n1,1.5,{cell},COMPLETE\n"
    row = read(text, name="trials.csv", direction="lower").rows[1]
    assert row.changes == [{"setting": "penalty", "before": "l2", "after": after}]
    assert row.description == f"penalty l2 → {after or 'unset'}"


def trials_of(*trials, **more):
    rows = ({"trial": n, "loss": loss, "params": params} | more for n, (params, loss) in enumerate(trials))
    return read("".join(json.dumps(row) + "\n" for row in rows), name="trials.jsonl").rows


def test_a_null_parameter_is_a_choice_but_no_part_of_what_a_row_is_known_by():
    row = trials_of(({"k": 1, "penalty": "l2"}, 2.0), ({"k": 1, "penalty": None}, 1.5))[1]
    assert (row.description, row.written) == ("penalty l2 → None", "[('k', '1')]")


def test_equal_parameters_make_a_rerun_only_where_the_callback_wrote_them():
    trials = [({"lr": 0.123456789}, 2.0), ({"lr": 0.123456789}, 1.5)]
    assert trials_of(*trials, recorded_by="optuna_callback")[1].role == "rerun"
    first, row = trials_of(*trials)
    assert first.changes == [{"setting": "lr", "before": None, "after": "0.123456789"}]
    assert (row.role, row.status, row.description) == (None, "keep", "same settings as the best")


def test_a_charts_export_is_refused():
    with pytest.raises(Refusal, match="export the table of runs"):
        read("Step,a - loss,a - loss__MIN,a - loss__MAX\n1,2.0,2.0,2.0\n2,1.5,1.5,1.5\n", name="wandb.csv")


def test_a_kernels_name_may_differ_in_case():
    log = read(
        "kernel_type\ttflops\tus\tcorrectness\tdescription\nConv\t1\t9\tPASS\ta\nconv\t2\t4\tPASS\tb\n"
    )
    assert [(row.status, row.delta) for row in log.rows] == [("baseline", None), ("keep", 1)]


def test_a_study_with_several_objectives_offers_each():
    trials = [
        {"number": n, "values": values, "params": {"depth": n}, "state": "COMPLETE"}
        | {"datetime_start": f"2026-03-01 10:0{n}:00"}
        for n, values in enumerate([[0.5, 3.0], [0.4, 9.0]])
    ]
    with pytest.raises(Refusal, match=r"one of values_0, values_1, params\.depth"):
        read(json.dumps(trials), name="trials.json")
    log = read(json.dumps(trials), name="trials.json", metric="values_1", direction="higher")
    assert (gist(log)[1], log.rows[1].others) == (("depth 0 → 1", "keep", 9), {"values_0": 0.4})


def test_dvcs_drawn_table_goes_oldest_first():
    rows = ["workspace|-|0.3|0.01", "main|07:34 AM|0.5|0.1", "├── eaafd65 [third]|07:36 AM|0.3|0.01"]
    rows += ["└── 5655769 [second]|07:35 AM|0.6|0.05"]
    text = "".join(f"|{row}|\n" for row in ["Experiment|Created|loss|train.lr", "-|-|-|-", *rows])
    log = read(text, name="results.md")
    assert gist(log) == [("main", "baseline", 0.5), ("second", "discard", 0.6), ("third", "keep", 0.3)]


RAY = """\
,wobble,timestamp,done,training_iteration,trial_id,date,time_total_s,pid,config/lr,logdir
0,1.5,1780000060,True,1,ab12c_00000,2026-05-28_20-27-40,1.2,11,0.1,ab12c_00000
1,1.2,1780000090,False,2,ab12c_00001,2026-05-28_20-28-10,2.2,12,0.01,ab12c_00001
"""


def test_rays_own_columns_are_neither_metric_nor_title():
    assert gist(read(RAY, name="r.csv", direction="lower")) == [
        ("lr=0.1", "baseline", 1.5),
        ("lr 0.1 → 0.01", "keep", 1.2),
    ]
    with pytest.raises(Refusal, match="a row for each step"):
        read(RAY.replace("_00001", "_00000"), name="progress.csv")


@pytest.mark.parametrize("separator", [";", "\t"])
def test_settings_have_decimal_commas_where_the_metric_has(separator):
    text = RAY.replace(",", separator).replace("0.01", "0.001").replace(".", ",")
    assert gist(read(text, name="r.csv", direction="lower"))[1] == ("lr 0.1 → 0.001", "keep", 1.2)


def test_a_list_stays_one_beside_a_metric_with_decimal_points():
    text = RAY.replace(",", ";").replace("config/lr", "config/gpus").replace(";0.01;", ";0,1;")
    assert gist(read(text.replace(";0.1;", ";0;"), name="r.csv", direction="lower"))[1][0] == "gpus 0 → 0,1"


def test_parameters_are_known_under_a_header_that_was_retyped_as_words():
    log = read("number,loss,Params Lr,Params Penalty,state\n0,1.5,0.01,l2,COMPLETE\n1,1.2,0.01,l1,COMPLETE\n")
    assert log.rows[1].changes == [{"setting": "Penalty", "before": "l2", "after": "l1"}]
