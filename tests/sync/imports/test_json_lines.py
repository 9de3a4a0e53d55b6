import json

import pytest

from kb.protocol.errors import Refusal
from tests.sync.imports.logs import gist, read


def config(name="build_ms", direction="lower"):
    return {"type": "config", "name": "A faster build", "metricName": name, "bestDirection": direction}


def run(metric, status="keep", description="cache the parser", **more):
    return {"run": 1, "metric": metric, "status": status, "description": description, **more}


def log_of(*entries, **flags):
    lines = [entry if isinstance(entry, str) else json.dumps(entry) for entry in entries]
    return read("\n".join(lines), name="log.jsonl", **flags)


def test_hook_lines_are_not_experiments():
    log = log_of(config(), run(10), {"type": "hook", "stage": "after"}, run(8))
    assert ([row.line for row in log.rows], log.warnings) == ([2, 4], [])


def test_each_config_line_starts_a_segment_with_its_own_metric():
    log = log_of(config(), run(10), run(8), config("hits", "higher"), run(50), run(60))
    assert [row.delta for row in log.rows] == [None, 0.2, None, 0.2]
    assert (log.summary()["metric"], log.summary()["direction"]) == ("hits", "higher")


def test_a_segment_field_starts_one_too():
    log = log_of(config(), run(10, segment=0), run(50, segment=1), run(40, segment=1))
    assert [row.delta for row in log.rows] == [None, None, 0.2]


def test_notes_and_other_measurements_are_kept():
    asi = {"learned": "the lexer dominates", "files": ["a.py", "b.py"], "rollback_reason": "slower"}
    row = log_of(config(), run(10, "discard", asi=asi, metrics={"size_kb": 3})).rows[0]
    assert row.details["asi"] == "learned: the lexer dominates\nfiles: a.py, b.py"
    assert (row.details["size_kb"], row.reason) == ("3", "slower")


def test_the_flag_picks_a_second_metric_with_its_own_direction():
    entries = config(), run(10, metrics={"accuracy": 0.5}), run(8, metrics={"accuracy": 0.6})
    assert log_of(*entries, metric="accuracy").rows[1].delta == pytest.approx(0.2)
    assert log_of(*entries, metric="build_ms").rows[1].value == 8


def test_objects_with_other_keys_are_read_like_a_table():
    log = log_of(*({"loss": n, "kept": n < 3, "change": f"try {n}"} for n in (2, 1, 3)))
    assert gist(log)[1:] == [("try 1", "keep", 1, 0.5), ("try 3", "discard", 3, -2)]


def test_a_loss_that_diverged_keeps_its_row():
    assert gist(log_of(config(), run(float("nan"), "crash")))[0][1:3] == ("crash", None)


def test_lines_that_are_not_experiments_are_named():
    log = log_of(config(), run(10), '{"run": 2, "met', "[" * 5000, "7", {"type": "mood"}, run(8))
    assert len(log.rows) == 2
    assert log.warnings == [
        "lines 3, 4, 5: skipped: not one whole JSON object",
        "line 6: skipped: not an experiment",
    ]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("wrap", [lambda rows: rows, lambda rows: {"goal": "speed", "results": rows}])
def test_a_json_array_is_read_like_its_lines(wrap, indent):
    rows = [{"loss": loss, "status": "keep", "description": f"try {loss}"} for loss in (2, 1)]
    log = read(json.dumps(wrap(rows), indent=indent), name="runs.json")
    assert [(row.description, row.delta) for row in log.rows] == [("try 2", None), ("try 1", 0.5)]


def test_a_broken_array_is_refused_with_its_line():
    with pytest.raises(Refusal, match="line 2 is not valid JSON"):
        read('[{"loss": 1},\n{"loss": ]', name="runs.json")


@pytest.mark.parametrize("form", ["{},\n{},\n", "```json\n[\n{},\n{}\n]\n```\n", "// runs\n[{},\n{}]"])
def test_objects_are_read_with_what_comes_along_when_they_are_copied(form):
    rows = [f'{{"loss": {loss}, "status": "keep", "description": "try"}}' for loss in (2, 1)]
    assert [row.value for row in read(form.format(*rows), name="log.json").rows] == [2, 1]


def test_an_entry_of_type_baseline_needs_no_status():
    text = (
        '{"type": "baseline", "description": "as it is", "loss": 2.0}\n'
        '{"type": "experiment", "description": "wider", "loss": 1.5, "status": "keep"}\n'
    )
    rows = read(text, name="log.jsonl").rows
    assert [(row.status, row.delta) for row in rows] == [("baseline", None), ("keep", 0.25)]
