"""What a row says beside its measurement."""

import json

import pytest

from sync.imports.events import Recorder, verdict_of
from tests.sync.imports.logs import read
from tests.sync.imports.test_rows import log_of


def bodies(log, kind):
    recorder = Recorder(run="r", actor="test")
    for row in log.rows:
        recorder.row(row, champion=0)
    return [event["body"] for event in recorder.events if event["kind"] == kind]


def json_log(*entries):
    return read("\n".join(map(json.dumps, entries)), name="log.jsonl")


def test_an_attempt_names_its_commit_and_its_ideas():
    rows = "a1b2c3d|2|keep|-|baseline", "b2c3d4e|1|keep|widen the MLP; drop biases|ratio 6, no bias"
    tried = bodies(log_of(*rows, header="commit|loss|status|idea|description"), "attempt_recorded")
    assert [(body["commit"], body.get("ideas")) for body in tried] == [
        ("a1b2c3d", None),
        ("b2c3d4e", ["widen the MLP", "drop biases"]),
    ]


def test_a_loop_that_commits_only_its_keeps_gives_a_discard_no_commit():
    runs = [{"commit": "c0ffe01", "metric": 2, "status": status} for status in ("keep", "discard")]
    log = json_log({"type": "config", "metricName": "loss"}, *runs)
    assert [body.get("commit") for body in bodies(log, "attempt_recorded")] == ["c0ffe01", None]


@pytest.mark.parametrize(
    ("more", "samples"),
    [
        ({"samples": [1.9, 2.1]}, [1.9, 2.1]),
        ({"loss_runs": "1.9; 2.1"}, [1.9, 2.1]),
        ({"seed_1": 1.9, "seed_2": 2.1}, [1.9, 2.1]),
        ({"seeds": [7, 8]}, None),
        ({"seeds": [1, 2, 3]}, None),
    ],
)
def test_samples_are_those_of_the_rows_own_measurement(more, samples):
    row = json_log({"loss": 2.05, "status": "keep", "description": "baseline", **more}).rows[0]
    assert verdict_of(row).get("samples") == samples


def test_other_metrics_are_named_but_not_settings_or_changes():
    log = log_of("2|0.7|0.1|0.01|keep|baseline", header="loss|holdout_acc|delta|lr|status|description")
    assert verdict_of(log.rows[0])["others"] == {"holdout_acc": 0.7}


@pytest.mark.parametrize(
    ("row", "role"),
    [("0|crash_infra", "unmeasured"), ("0|crash", None), ("1.9|rerun", "rerun"), ("0|skip", "note")],
)
def test_a_status_may_give_the_role(row, role):
    log = log_of("2|keep|baseline", f"{row}|wider")
    assert (verdict_of(log.rows[1]).get("role"), log.summary()["best"]["row"]) == (role, 1)


def test_a_flag_outweighs_a_keep():
    rows = "2|false|keep|baseline", "0.5|true|keep|search longer", "1.5|false|keep|cache"
    log = log_of(*rows, header="loss|timed_out|status|description")
    assert [(row.status, row.against and row.against.number) for row in log.rows][1:] == [
        ("crash", 1),
        ("keep", 1),
    ]


def test_scores_out_of_another_total_are_not_compared():
    rows = "2/5|keep|baseline", "4/5|keep|retry", "15/30|keep|plan", "0/0|crash|a", "18/29|keep|test first"
    log = log_of(*rows, header="accuracy|status|description")
    assert [row.against and row.against.number for row in log.rows] == [None, 1, None, None, 3]


def test_a_first_row_is_the_start_whatever_it_is_called():
    log = log_of("0|crash|a huge model", "2|keep|a small model", "1|keep|cache")
    assert [row.status for row in log.rows] == ["crash", "baseline", "keep"]


def test_comments_and_note_rows_become_notes():
    rows = (
        "2|keep|baseline",
        "# the cache was cold tonight",
        "# 1|keep|hidden",
        "-|lesson|8 layers do not fit",
    )
    log = log_of(*rows, header="# goal: a smaller loss on the held-out set\nloss|status|description")
    assert {note.description for note in log.notes.values()} == {
        "the cache was cold tonight",
        "8 layers do not fit",
    }
    log = json_log({"loss": 2, "status": "keep"}, {"type": "note", "text": "the disk is slow"})
    assert [note.description for note in log.notes.values()] == ["the disk is slow"]
