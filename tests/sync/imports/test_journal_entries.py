"""Which headings and rows of a journal are experiments, and when their numbers are compared."""

import pytest

from tests.sync.imports.test_journal import FIRST, entries


def titles(text):
    return [title for title, _, _ in entries(text)]


def statuses(text):
    return [status for _, status, _ in entries(text)]


def test_a_goal_above_dated_entries_does_not_hide_them():
    days = "".join(f"## 2026-03-0{n}: size {n}\n- Verdict: kept\n" for n in (1, 2))
    assert titles(f"# Log\n## Goal\nA small model.\n{days}") == ["size 1", "size 2"]


@pytest.mark.parametrize("time", ["T120000Z", "_120000", "-1200"])
def test_a_time_without_separators_dates_a_heading(time):
    text = "".join(f"## 2026030{n}{time}: seed 20260401, size {n}\n- Result: MAE 3.{n}\n" for n in (1, 2))
    assert titles(f"# Log\n{text}") == ["seed 20260401, size 1", "seed 20260401, size 2"]


def test_a_dated_entry_with_a_result_stays_beside_one_nested_under_it():
    text = "# Log\n## 2026-03-01: ridge\n- Result: MAE 3.5\n### 2026-03-02: trees\n- Result: MAE 3.1\n"
    assert titles(text) == ["ridge", "trees"]


def test_the_numbered_steps_of_an_experiment_are_part_of_it():
    steps = "### 1. short inputs\n- Result: val_loss 2.2\n### 2. long inputs\n- Result: val_loss 2.4\n"
    assert titles(f"{FIRST}## Experiment 2: no dropout\n{steps}") == ["wider head", "no dropout"]


@pytest.mark.parametrize(
    "section",
    ["## Batch 2: bolder ideas\nThe aim is to beat val_loss 1.9.", "## Current overall best\nStatus:\nkeep"],
)
def test_an_introduction_or_a_standing_is_no_experiment(section):
    assert titles(FIRST + section) == ["wider head"]


def test_a_day_without_fields_only_introduces_the_days_that_have_them():
    days = "".join(f"## 2026-03-0{n}: size {n}\n- Verdict: kept\n" for n in (2, 3, 4))
    assert len(titles(f"# Log\n## 2026-03-01: three sizes\nOne more was REJECTED.\n{days}")) == 3


def test_a_loops_heading_gives_its_metric_and_its_first_keep_is_the_baseline():
    runs = [("baseline model", 7, "KEEP"), ("a wider beam", 9, "KEEP"), ("no cache", 8, "DISCARD")]
    text = "".join(f"### Run {n}: {t} — hits={v} ({word})\n" for n, (t, v, word) in enumerate(runs, 1))
    assert entries(text) == [
        ("baseline model", "baseline", 7),
        ("a wider beam", "keep", 9),
        ("no cache", "discard", 8),
    ]


def test_the_metric_is_the_one_with_which_results_open():
    results = [
        "val_bpb 0.9, load CV 0.2",
        "val_bpb 0.8, load CV 0.3",
        "val_bpb 0.7, load CV 0.1",
        "stopped, CV 0.9",
    ]
    text = "".join(f"## Run {n}: size {n}\n- Result: {said}\n" for n, said in enumerate(results, 1))
    assert [value for _, _, value in entries(text)] == [0.9, 0.8, 0.7, None]


@pytest.mark.parametrize("label", ["Result (dev, seed=3)", "Results and next steps"])
def test_a_label_may_go_on(label):
    assert entries(f"{FIRST}## Experiment 2: a\n- {label}: val_loss 1.5\n- Note: val_loss 9.0")[1][2] == 1.5


@pytest.mark.parametrize(
    "table",
    [
        "| Variant | Against V1 | Verdict |\n|-|-|-|\n| V2 | a cache | kept |\n| V3 | a pool | no |",
        "| # | Optimization | Status |\n|-|-|-|\n| 1 | a cache | kept |\n| 2 | a pool | reverted |",
        "| 序号 | 修改内容 | MAE |\n|-|-|-|\n| 1 | a cache | 0.5 |\n| 2 | a pool | 0.6 |",
    ],
)
def test_a_table_of_tries_is_known_by_more_headers(table):
    assert titles(f"# Log\n## Tries\n{table}") == ["a cache", "a pool"]


def test_chapters_that_discuss_a_table_of_tries_are_not_tries():
    table = "| Change | Verdict |\n|-|-|\n| a cache | kept |\n| a pool | reverted |\n"
    text = f"# Log\n## 1.1 History\n{table}## 1.2 Discussion\nThe pool was slow, so we reverted it."
    assert titles(text) == ["a cache", "a pool"]


def test_a_second_table_of_the_same_setups_adds_none():
    tables = "".join(
        f"## {m}\n| Model | {m} |\n|-|-|\n| small | {n}.5 |\n| large | {n}.2 |\n"
        for n, m in enumerate(["MAE", "RMSE"])
    )
    assert titles(f"# Experiments\n{tables}") == ["small", "large"]


@pytest.mark.parametrize(
    "text",
    [
        "## All\n| # | Change | F1 |\n|-|-|-|\n| 2 | a | 0.9 |\n| 3 | b | 0.8 |\n| 1 | c | 0.7 |",
        "## 2026-03-01: news\n- F1: 0.5\n## 2026-03-02: law\n- F1: 0.9\n## 2026-03-03: chat\n- F1: 0.7",
        "## Text\n| Change | F1 |\n|-|-|\n|a|0.5|\n|b|0.6|\n## Audio\n| Change | F1 |\n|-|-|\n|c|2|\n|d|3|",
    ],
)
def test_numbers_decide_nothing_unless_the_entries_are_one_series(text):
    assert statuses(f"# Experiments\n{text}") in (["unclear"] * 3, ["unclear"] * 4)


def test_tries_count_under_a_heading_that_is_named_like_a_field():
    tries = "### a cache\n- Decision: kept\n### a pool\n- Decision: reverted\n"
    assert titles(f"# Log\n## Benchmarks\n{tries}") == ["a cache", "a pool"]
