"""Kinds of fault that public logs showed, each in a few lines written for the test."""

import json

import pytest

from kb.protocol.errors import Refusal
from kb.protocol.outcomes import outcome_of
from sync.imports.events import verdict_of
from tests.sync.imports.logs import read
from tests.sync.imports.test_journal import FIRST, entries
from tests.sync.imports.test_rows import log_of

COMMITS = "commit|loss|status|description"


def outcomes(log):
    return [outcome_of(verdict_of(row)) for row in log.rows]


@pytest.mark.parametrize(
    ("description", "outcome"),
    [
        ("halve the sequence length", "won"),
        ("quantise with STEP=4, verify the export", "won"),
        ("[labels: noise, loader] guard against empty shards", "won"),
        ("Confirmation run, loss=1.4", None),
        ("wider head", None),
    ],
)
def test_a_repeated_commit_is_a_rerun_only_where_the_row_says_so(description, outcome):
    start = ["a1b2c3d|2.0|keep|baseline", "f1b2c3d|1.8|keep|more data", "b2c3d4e|1.5|keep|wider head"]
    log = log_of(*start, f"b2c3d4e|1.4|keep|{description}", header=COMMITS)
    assert outcomes(log) == [None, "won", "won", outcome]
    assert log.warnings[-1].startswith("line 5: the same commit as the last kept row")


def test_a_log_that_seldom_commits_is_not_warned_of_reruns():
    rows = [f"{'ab'[n // 4]}1b2c3d|{9 - n}|keep|idea {name}" for n, name in enumerate("abcdefgh")]
    log = log_of(*rows, header=COMMITS)
    assert (outcomes(log), log.warnings) == ([None] + ["won"] * 7, [])


def test_a_row_that_lacks_a_cell_keeps_its_last_sentence_as_its_description():
    log = log_of("2.0|keep|a.log|baseline", "|crash|a much wider model", header="loss|status|log|notes")
    assert [row.description for row in log.rows] == ["baseline", "a much wider model"]


def test_a_broken_limit_is_no_best():
    log = log_of("2.0|keep|baseline", "1.0|size_violation|twice the layers")
    assert (outcomes(log), log.summary()["best_measurement"]["value"]) == ([None, "broken"], 2.0)


def test_a_keep_that_says_nothing_is_no_win():
    log = log_of("a|2.0|keep|baseline", "b||keep|", "c|1.5|keep|", "d||keep|a simpler loader", header=COMMITS)
    assert outcomes(log) == [None, "unclear", "won", "won"]
    assert "line 3: kept, but with no description and no measurement: taken as no win" in log.warnings


def test_a_measurement_may_say_how_it_was_taken():
    rows = ["100 agg_tps@6streams|9|keep|baseline", "150.5 agg_tps@6streams|6|keep|fuse the kernels"]
    log = log_of(*rows, header="primary_metric|step_ms|status|description")
    assert [(row.metric.name, row.value) for row in log.rows] == [
        ("primary_metric", 100),
        ("primary_metric", 150.5),
    ]


def test_two_numbers_in_the_metrics_cells_are_named_as_the_cause():
    rows = ["1.08/1.09|44|500|keep|baseline", "1.07/1.08|45|510|keep|longer warmup"]
    header = "val_metric|memory_gb num_steps|status|description"
    with pytest.raises(Refusal, match=r"val_metric holds values such as “1\.08/1\.09”"):
        log_of(*rows, header=header)
    log = log_of(*rows, header=header, metric="none")
    assert (outcomes(log), len(log.warnings)) == ([None, "won"], 1)
    assert log.warnings[0].startswith("line 1: the header has spaces where the rows have tabs")


def test_a_column_of_decisions_goes_before_one_of_checks():
    rows = ["kept|20|PASS|baseline", "revert|21|PASS|larger blocks", "kept|30|PASS|more stages"]
    log = log_of(*rows, header="tag|tflops|correctness|description")
    assert outcomes(log) == [None, "neutral", "won"]


def test_results_may_be_nested_in_json():
    tries = [("baseline", 0.5, True), ("more context", 0.6, True), ("shorter chunks", 0.4, False)]
    text = json.dumps([{"idea": idea, "scores": {"recall": n}, "kept": kept} for idea, n, kept in tries])
    log = read(text, name="log.json")
    assert (log.summary()["metric"], outcomes(log)) == ("scores.recall", [None, "won", "regress"])


def test_a_dictionary_of_parameters_gives_each_its_change():
    text = "number,params,value\n0,\"{'lr': 0.1, 'depth': 3}\",0.8\n1,\"{'lr': 0.1, 'depth': 5}\",0.9\n"
    row = read(text, name="trials.csv", direction="higher").rows[1]
    assert row.changes == [{"setting": "depth", "before": "3", "after": "5"}]


def test_a_table_of_assumptions_is_read_and_a_chapter_of_ideas_is_not():
    text = (
        "# Log\n\n## 1. Drivers\n| # | Assumption | Status |\n|-|-|-|\n| A1 | roads matter | CONFIRMED |\n"
        "| A2 | rain matters | REJECTED |\n| A3 | clip it | PLANNED (free win) |\n\n"
        "## 2. Untested ideas\n- Row order may leak. DEAD END.\n"
    )
    assert [entry[:2] for entry in entries(text)] == [
        ("roads matter", "keep"),
        ("rain matters", "discard"),
        ("clip it", "pending"),
    ]


def test_a_summary_row_that_repeats_an_entrys_measurement_is_left_out():
    text = FIRST.replace("2.0", "2.0125")
    text += "## Summary\n| Change | acc | val_loss |\n|-|-|-|\n| head | 9% | 2.0125 |\n"
    assert entries(text) == [("wider head", "keep", 2.0125)]


def test_a_journal_may_give_each_run_one_line():
    text = (
        "# Worklog\n## Future ideas\n- a new allocator\n## Log\nRun 1: inline the handlers (kept)\n"
        "Runs 2-3: unroll the loop (worse)\n- Run 4: fewer references\n"
    )
    log = read(text, name="worklog.md")
    assert [(row.description, row.status) for row in log.rows] == [
        ("inline the handlers", "keep"),
        ("unroll the loop", "discard"),
        ("fewer references", "unclear"),
    ]
    assert "there is no metric" in " ".join(log.warnings)


@pytest.mark.parametrize("heading", ["Metodología", "Future ideas"])
def test_a_manual_is_no_list_of_ideas_for_one_heading(heading):
    text = f"# Guide\nHow we work.\n## Models\n- small\n- medium\n- large\n## {heading}\n- a judge\n"
    with pytest.raises(Refusal, match="found no experiments"):
        read(text, name="guide.md")
