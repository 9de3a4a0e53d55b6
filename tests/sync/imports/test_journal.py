"""Markdown journals, in the shapes that public ones have."""

import re

import pytest

from kb.models import Item
from kb.protocol.errors import Refusal
from sync.imports.formats import fields, journal
from sync.imports.formats.entries import VerdictTag
from sync.imports.log import Sheet
from tests.sync.imports.logs import read
from tests.sync.imports.test_action import imported

FIRST = "# Experiments\n\n## Experiment 1: wider head\n\n- Result: val_loss 2.0\n- Verdict: kept\n\n"


def entries(text, name="EXPERIMENTS.md"):
    return [(row.description, row.status, row.value) for row in read(text, name=name).rows]


@pytest.mark.parametrize(
    "entry",
    [
        "## Exp 2 — no dropout\n**Result:** val_loss 2.0 → 2.5 **Decision:** ❌",
        "## E02. no dropout ❌ geen succes\n- val_loss: 2.5",
        "## no dropout\n- **Date:** 2 March 2026\n- val_loss = 2.5\n- Conclusion: Hypothesis refuted.",
        "## Versuch 2: no dropout\n- Ergebnis: val_loss 2,5\n- Entscheidung: verworfen",
        "## 实验 2：no dropout\n- 结果：val_loss 2.5\n- 结论：回滚",
        "## Run 2: no dropout\n### Results\n| Metric | Value |\n|-|-|\n| val_loss | 2.5 |\n"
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
def test_templates_lessons_and_side_tables_are_kept_as_a_document(aside):
    three = "".join(FIRST.replace("# Experiments", "").replace("1:", f"{n}:") for n in (1, 2, 3))
    log = read(f"# Experiments\n{three}{aside}", name="EXPERIMENTS.md")
    assert (len(log.rows), log.sheet.document) == (3, f"# Experiments\n\n{aside}")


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


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ("- Verdict: Better on short inputs, but it lags on the rest.", "unclear"),
        ("- Verdict: The same loss as before with a somewhat better tail.", "unclear"),
        ("- Verdict: Better.", "keep"),
        ("- Verdict: Kept, but it is slow.", "keep"),
        (
            "- Conclusion: The idea that a smaller model needs no dropout at all is not\n  supported.",
            "unclear",
        ),
        ("- Conclusion: None kept.", "unclear"),
        ("- Data CONFIRMED: the files are whole.", "unclear"),
        ("- Side sweep: NEGATIVE.\n- Conclusion: Two real gains came of it.", "unclear"),
    ],
)
def test_words_that_decide_nothing_are_no_verdict(said, status):
    assert entries(f"{FIRST}## Experiment 2: no dropout\n{said}")[1][1] == status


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


def test_training_the_baseline_further_is_a_try():
    text = "## Exp 1: 30M baseline\n- loss: 5.2\n## Exp 2: 30M Baseline Continue To 100M\n- loss: 4.3\n"
    assert [status for _, status, _ in entries(text)] == ["baseline", "unclear"]


def test_a_difference_from_the_baseline_is_not_what_a_try_started_from():
    table = "| Metric | Value | Δ vs baseline |\n|-|-|-|\n| RMSE | 0.60 | -0.01 |\n"
    text = f"## Exp 0: baseline\n- RMSE: 0.61\n## Exp 1: more words\n{table}"
    assert entries(text)[1] == ("more words", "unclear", 0.6)


def test_a_session_files_wins_and_dead_ends_count_outside_what_was_tried():
    text = "## Off Limits\n- tests\n## Key Wins\n- a cache\n## What Didn't Work\n- threads: too broad\n"
    assert entries(text, "autoresearch.md") == [("a cache", "keep", None), ("threads", "discard", None)]


def test_line_ends_count_towards_a_journals_limit():
    journal = "## Experiment 1: wider\nResult: keep\n" * 60_000

    with pytest.raises(Refusal, match="at most 2,000,000 characters"):
        read(journal[:2_000_001], name="journal.md")


@pytest.mark.django_db
@pytest.mark.parametrize("entries_above", [FIRST, "# Experiments\n"])
def test_text_that_is_no_entry_can_be_searched_and_is_stored_once(entries_above):
    text = f"{entries_above}## Thoughts\nThe okapi cache seems to leak.\n"
    runs = {imported(text, "EXPERIMENTS.md").run for _ in range(2)}
    assert (runs, Item.objects.get(body__contains="okapi").kind) == ({"experiments.md"}, "doc")


@pytest.mark.django_db
def test_a_run_that_earlier_rules_read_keeps_its_reading_until_it_is_replaced(monkeypatch):
    text = f"{FIRST}## Experiment 2: no dropout\nIt helped, so we kept it.\n"
    with monkeypatch.context() as earlier:
        earlier.setattr(journal, "Sheet", lambda **_: Sheet(editable=True))
        earlier.setattr(fields, "_ALONE", re.compile("It helped.*"))
        earlier.setattr(
            fields, "tag_in", lambda text, **_: VerdictTag("kept", "keep") if "kept" in text else None
        )
        imported(text, "EXPERIMENTS.md", origin="here")
    outcomes = Item.objects.filter(kind="experiment").order_by("ref").values_list("outcome", flat=True)
    again = imported(f"{text}## Experiment 3: a cache (DISCARD)\n", "EXPERIMENTS.md", origin="here")
    assert (list(outcomes.all()), "--replace" in " ".join(again.warnings)) == (
        ["won", "won", "neutral"],
        True,
    )
    imported(text, "EXPERIMENTS.md", origin="here", replace=True)
    assert list(outcomes.all())[:2] == ["won", "unclear"]


def test_an_entry_that_was_pasted_again_counts_once():
    again = "## Experiment 2: no dropout (DISCARD)\n- val_loss: 2.5\n\n"
    assert len(entries(f"{FIRST}{again}## Experiment 3: a cache\n{again}")) == 3
