"""Markdown journals, in the shapes that public ones have."""

import pytest

from kb.models import Item
from kb.protocol.errors import Refusal
from tests.sync.imports.logs import read
from tests.sync.imports.test_action import imported

FIRST = "# Experiments\n\n## Experiment 1: wider head\n\n- Result: val_loss 2.0\n- Verdict: kept\n\n"


def entries(text, name="EXPERIMENTS.md"):
    return [(row.description, row.status, row.value) for row in read(text, name=name).rows]


@pytest.mark.parametrize(
    "entry",
    [
        "## Exp 2 — no dropout\n**Result:** val_loss 2.0 → 2.5 **Decision:** ❌",
        "## 2026-03-02: no dropout\nVal loss rose to 2.5, so we reverted it.",
        "## E02. no dropout ❌ geen succes\n- val_loss: 2.5",
        "## no dropout\n- **Date:** 2 March 2026\n- val_loss = 2.5\n\nThe hypothesis is refuted.",
        "## Versuch 2: no dropout\n- Ergebnis: val_loss 2,5\n- Entscheidung: verworfen",
        "## 实验 2：no dropout\n- 结果：val_loss 2.5\n- 结论：回滚",
        "## Run 2: no dropout\n### Results\n| Setup | val_loss |\n|-|-|\n| baseline | 2.0 |\n| ours | 2.5 |\n"
        "### Verdict\nNot kept.",
        "## Run 2: no dropout\n| Metric | Before | After |\n|-|-|-|\n| val_loss | 2.0 | 2.5 |\n\nREJECTED",
    ],
)
def test_an_entry_is_read_however_its_fields_are_written(entry):
    assert entries(FIRST + entry) == [("wider head", "keep", 2.0), ("no dropout", "discard", 2.5)]


@pytest.mark.parametrize(
    ("heading", "title"),
    [
        ("Experiment 2: thresholds (5/10/20%)", "thresholds (5/10/20%)"),
        ("WRN-28-10 at full size", "WRN-28-10 at full size"),
        ("EXPERIMENT_2026_NOISE", "EXPERIMENT_2026_NOISE"),
        ("Experiment 2: a sweep (two GPUs, 2026-03-02)", "a sweep (two GPUs)"),
        ("A sweep (July 10-11)", "A sweep (July 10-11)"),
        ("A sweep (July 5, 22:20)", "A sweep (July 5, 22:20)"),
    ],
)
def test_a_title_loses_only_its_number_and_its_date(heading, title):
    assert entries(f"{FIRST}## {heading}\n- Result: val_loss 1.5\n- Verdict: kept")[1] == (title, "keep", 1.5)


@pytest.mark.parametrize(
    "aside",
    [
        "## Experiment 9: [its name]\n- Date: YYYY-MM-DD\n- Verdict: kept",
        "## How to add one\n```\n## Experiment 9: a name\n- Verdict: kept\n```",
        "## What we learned\n### 1. More data helps\nval_loss 1.2 was confirmed.",
        "## Sizes\n| Model | Parameters |\n|-|-|\n| small | 12 |\n| large | 48 |",
    ],
)
def test_templates_lessons_and_side_tables_are_left_out_with_a_warning(aside):
    three = "".join(FIRST.replace("# Experiments", "").replace("1:", f"{n}:") for n in (1, 2, 3))
    log = read(f"# Experiments\n{three}{aside}", name="EXPERIMENTS.md")
    assert (len(log.rows), "left out" in " ".join(log.warnings)) == (3, True)


@pytest.mark.parametrize(("verdict", "value"), [("kept", 1.5), ("reverted", None)])
def test_the_bold_row_of_a_sweep_is_its_result_only_if_it_was_kept(verdict, value):
    sweep = "| Setup | val_loss |\n|-|-|\n| a=1 | 1.9 |\n| a=2 | **1.5** |\n| a=3 | 1.7 |\n"
    assert entries(f"{FIRST}## Experiment 2: sweep a\n{sweep}\nVerdict: {verdict}")[1][2] == value


def test_numbers_decide_nothing_where_the_other_entries_have_verdicts():
    survey = "## Experiment 2: another data set\n- Result: val_loss 9.0\n"
    kept = "## Experiment 3: tune for it\n- Result: val_loss 8.0\n- Verdict: kept\n"
    rows = read(FIRST + survey + kept, name="EXPERIMENTS.md").rows
    assert [row.status for row in rows] == ["keep", "unclear", "keep"]
    assert rows[2].delta is None


@pytest.mark.parametrize("name", ["README.md", "about.md"])
def test_a_readme_is_refused_though_it_quotes_results(name):
    text = "# Tiny\n## Install\npip install tiny\n## Usage\n- run it\n" + FIRST
    with pytest.raises(Refusal, match="README"):
        read(text, name=name)


def test_remarks_in_a_list_of_ideas_are_not_ideas():
    log = read("# Ideas\n- __slots__ on nodes\n## Observations\n- the cache is cold\n", name="ideas.md")
    assert [idea.title for idea in log.ideas] == ["__slots__ on nodes"]


@pytest.mark.django_db
def test_an_edited_entry_is_updated_and_a_long_one_stays_whole():
    planned = FIRST + "## Experiment 2: no dropout\n- Status: running\n"
    imported(planned, "EXPERIMENTS.md")
    done = planned.replace("running", "reverted") + "filler " * 5000 + "okapi"
    assert imported(done, "EXPERIMENTS.md").updated == 1
    outcomes = Item.objects.filter(kind="experiment").order_by("ref").values_list("outcome", flat=True)
    assert list(outcomes) == ["won", "neutral"]
    assert Item.objects.filter(body__contains="okapi").exists()


def test_headings_may_be_bare_numbers_with_the_newest_first():
    text = "# Experiments\n## Ideas\n- skip-grams\n" + "".join(
        f"## {n}\n590c262c5fc9\n{title}\nACC {value}\n"
        for n, title, value in [(3, "bigrams", 0.5), (2, "skip - if short", 0.4), (1, "unigrams", 0.3)]
    )
    assert entries(text) == [
        ("unigrams", "baseline", 0.3),
        ("skip - if short", "keep", 0.4),
        ("bigrams", "keep", 0.5),
    ]


def test_a_table_that_is_sorted_by_score_is_compared_with_its_baseline():
    text = "# Experiments\n## Round\n| Experiment | Sharpe |\n|-|-|\n| combo | 2.4 |\n| baseline | 1.8 |\n"
    assert entries(text + "| new reward | 1.3 |") == [
        ("baseline", "baseline", 1.8),
        ("combo", "keep", 2.4),
        ("new reward", "discard", 1.3),
    ]


def test_a_session_files_bullet_may_open_with_its_verdict():
    text = (
        "# Autoresearch\n## What's Been Tried\n- **Kept — cache the parser:** it is built once.\n"
        "- **Kept and checked — skip converters:** an earlier form regressed and was discarded.\n"
        "- **Current best:** 12 ms.\n- Next: a mask for each block.\n"
    )
    assert entries(text, "prompt.md") == [
        ("cache the parser", "keep", None),
        ("skip converters", "keep", None),
    ]


@pytest.mark.parametrize(
    ("bullet", "status"),
    [("**Exp 4 (KEPT)**: cap the bonus", "keep"), ("experiment: cap the bonus\n  lesson: small", "unclear")],
)
def test_a_bullets_label_is_not_its_title(bullet, status):
    assert entries(f"## What's Been Tried\n- {bullet}\n", "autoresearch.md") == [
        ("cap the bonus", status, None)
    ]


def test_rows_of_one_name_are_told_apart_by_the_next_column():
    rows = "| forest | dates | about 0.8 |\n| forest | dates and text | 0.9 |\n"
    assert entries(f"# Experiments\n## Runs\n| Version | Features | Accuracy |\n|-|-|-|\n{rows}") == [
        ("forest: dates", "baseline", 0.8),
        ("forest: dates and text", "keep", 0.9),
    ]


def test_every_day_of_a_diary_counts_when_several_have_results():
    days = [f"## 2026-03-0{n}: day {n}\n{'- Result: loss 1.5' if n < 3 else 'Prose.'}\n" for n in range(1, 7)]
    assert len(entries("# Experiments\n" + "".join(days))) == 6


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ("- Verdict: Better on short inputs, but it lags on the rest.", "unclear"),
        ("- Verdict: The same loss as before with a somewhat better tail.", "unclear"),
        ("- Verdict: Better.", "keep"),
        ("- Verdict: Kept, but it is slow.", "keep"),
        (
            "- Conclusion: The idea that a smaller model needs no dropout at all is not\n  supported.",
            "discard",
        ),
        ("- Conclusion: None kept.", "unclear"),
        ("- Data CONFIRMED: the files are whole.", "unclear"),
        ("- Side sweep: NEGATIVE.\n- Conclusion: Two real gains came of it.", "unclear"),
    ],
)
def test_words_that_decide_nothing_are_no_verdict(said, status):
    assert entries(f"{FIRST}## Experiment 2: no dropout\n{said}")[1][1] == status


def test_a_better_number_is_no_win_where_the_entry_speaks_of_a_loss():
    steps = ["", "- Cost check: five times the price ❌\n", ""]
    text = "".join(f"## Run {n}: size {n}\n- F1: 0.{n}\n{said}" for n, said in enumerate(steps, 1))
    log = read(text, name="EXPERIMENTS.md")
    assert [row.status for row in log.rows] == ["baseline", "unclear", "keep"]
    assert any(warning.startswith("lines 1, 6: the log does not say") for warning in log.warnings)


def test_what_came_from_prose_is_counted_and_placed():
    text = FIRST + "## Experiment 2: no dropout\nVal loss rose to 2.5, so we reverted it."
    assert [warning for warning in read(text, name="EXPERIMENTS.md").warnings if "prose" in warning] == [
        f"line 8: the {what} of 1 entry is guessed from prose, not read from a labelled field: "
        "check it with --dry-run"
        for what in ("verdict", "measurement")
    ]


@pytest.mark.parametrize(
    "section",
    [
        "## Phase 1 Summary\n- Kept: 5, Discarded: 6\n- Best: loss 2.1",
        "## What worked and what did not\n### ✅ Effective\nA wider head.",
        "## Phase 2 in review\nOur best had an accuracy of 94.4% in the end.",
    ],
)
def test_a_look_back_is_no_experiment(section):
    assert len(entries(FIRST + section)) == 1


def test_numbered_lines_count_and_not_the_weeks_that_gather_them():
    lines = "".join(f"- Exp {n}: depth {n} — F2 0.{n} — KEPT\n" for n in (1, 2, 3))
    text = f"# Research log\n## Week 1\n**Goal:** a first model\n\n**Results:**\n{lines}"
    assert entries(text) == [(f"depth {n}", "keep", n / 10) for n in (1, 2, 3)]


def test_a_table_of_worded_results_goes_on_below_a_remark():
    text = (
        "# Research log\n| # | Date | Change | Result |\n|-|-|-|-|\n| 1 | 2026-03-01 | ridge | no edge |\n"
        "## Halfway\nNothing so far.\n\n| 2 | 2026-03-02 | trees | costs eat it |\n"
    )
    assert entries(text) == [("ridge", "unclear", None), ("trees", "unclear", None)]


@pytest.mark.parametrize(
    ("columns", "cells"), [("Target (AUC)", "0.9"), ("Target (AUC) | AUC", "0.99 | 0.9")]
)
def test_a_target_is_the_metric_unless_a_result_stands_beside_it(columns, cells):
    planned = "".join(f"| {n} | idea {n} | - |\n" for n in range(2, 6))
    text = f"# Log\n| Exp # | Description | {columns} |\n|-|-|-|\n| 1 | baseline | {cells} |\n{planned}"
    assert entries(text)[0] == ("baseline", "baseline", 0.9)


def test_training_the_baseline_further_is_a_try():
    text = "## Exp 1: 30M baseline\n- loss: 5.2\n## Exp 2: 30M Baseline Continue To 100M\n- loss: 4.3\n"
    assert [status for _, status, _ in entries(text)] == ["baseline", "keep"]


def test_a_difference_from_the_baseline_is_not_what_a_try_started_from():
    table = "| Metric | Value | Δ vs baseline |\n|-|-|-|\n| RMSE | 0.60 | -0.01 |\n"
    text = f"## Exp 0: baseline\n- RMSE: 0.61\n## Exp 1: more words\n{table}"
    assert entries(text)[1] == ("more words", "keep", 0.6)


def test_a_session_files_wins_and_dead_ends_count_outside_what_was_tried():
    text = "## Off Limits\n- tests\n## Key Wins\n- a cache\n## What Didn't Work\n- threads: too broad\n"
    assert entries(text, "autoresearch.md") == [("a cache", "keep", None), ("threads", "discard", None)]


def test_line_ends_count_towards_a_journals_limit():
    journal = "## Experiment 1: wider\nResult: keep\n" * 60_000

    with pytest.raises(Refusal, match="at most 2,000,000 characters"):
        read(journal[:2_000_001], name="journal.md")
