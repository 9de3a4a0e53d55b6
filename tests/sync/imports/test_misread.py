"""Each file of misread/ stands for a kind of fault in public logs. Its expected.json says what is right."""

import json
from pathlib import Path

import pytest

from kb.models import Item
from kb.tried import tried
from sync.imports.action import import_log
from sync.imports.request import ImportRequest

pytestmark = pytest.mark.django_db

FILES = Path(__file__).with_name("misread")

# For each row: its title, outcome, measurement, and change in per cent.
START = ("baseline", None)
JOURNAL = ("clip the outliers", "regress", 11.4, -9)
ROWS = {
    "array.json": [
        (*START, 2, None),
        ("double the warmup", "won", 1.8, 10),
        ("drop the bias terms", "regress", 1.9, -6),
    ],
    "autoresearch.md": [
        ("Reuse the scratch buffer", "won", 150, 25),
        ("Decode in strips", "neutral", None, None),
    ],
    "correctness-column-ignored.tsv": [
        (*START, 10, None),
        ("wider tiles", "won", 20, 100),
        ("skip the edge masks", "broken", 50, 150),
        ("prefetch the next tile", "won", 24, 20),
        ("unroll by two", "neutral", 24.1, 0),
    ],
    "dates.csv": [
        (*START, 1200, None),
        ("cache the parser", "won", 1100, 8),
        ("bigger pool", "regress", 1150, -5),
    ],
    "fraction-scores.tsv": [
        (*START, 0.62, None),
        ("larger headings", "won", 0.76, 23),
        ("darker footer", "regress", 0.7, -8),
    ],
    "ideas-as-headings.md": [
        ("Cache the parsed templates", "open", None, None),
        ("Batch the database writes", "open", None, None),
        ("Compress the logs", "dropped", None, None),
    ],
    "journal-headings.md": [("add a weekday feature", "won", 10.5, 12), JOURNAL],
    "journal-table-per-experiment.md": [("add a weekday feature", "won", 10.5, None), JOURNAL],
    "measure-status.jsonl": [
        (*START, 30, None),
        ("run the linters in one process", "regress", 36, -20),
        ("cache the parsed config", "won", 24, 20),
    ],
    "mlflow-newest-first.csv": [
        ("ridge-heavy", None, 4, None),
        ("ridge-medium", "won", 3, 25),
        ("ridge-light", "won", 2, 33),
    ],
    "noise-rerun-is-a-win.tsv": [
        (*START, 1.1, None),
        ("noise floor: same code again", None, 1.0997, None),
        ("double the warmup", "won", 1.08, 2),
    ],
    "old-score-taken-as-metric.tsv": [
        ("first look", None, 50, None),
        ("add worked examples", "won", 55, 10),
        ("name the failure cases", "won", 61, 11),
        ("shorten the intro", "won", 64, 5),
        ("add a checklist", "won", 72, 12),
    ],
    "optuna-trials.csv": [
        ("max_leaves=16, subsample=0.5", None, 0.71, None),
        ("max_leaves 16 → 64, subsample 0.5 → 0.8", "won", 0.78, 10),
        ("max_leaves 64 → 128, subsample 0.8 → 0.9", "regress", 0.74, -5),
    ],
    "refine-pivot-rows.tsv": [(*START, 90, None), ("shard the lookup table", "regress", 95, -6)],
    "renamed-copy.tsv": [(*START, 2, None), ("use the okapi cache", "regress", 2.1, -5)],
    "segment-missing-on-first-row.jsonl": [
        (*START, 200, None),
        ("decode in strips", "regress", 260, -30),
        ("reuse the scratch buffer", "won", 150, 25),
    ],
    "several-tables.md": [
        (*START, 0.9, None),
        ("add a skip connection", "won", 0.8, 11),
        ("wider head", "won", 0.75, 6),
        ("longer warmup", "regress", 0.78, -4),
    ],
    "two-targets-one-log.tsv": [
        (*START, 40, None),
        ("wider tiles", "won", 60, 50),
        ("first scan kernel", None, 2, None),
        ("scan in two passes", "won", 3, 50),
    ],
    "wandb-notes-as-title.csv": [
        ("dropout-low", None, 0.9, None),
        ("dropout-mid", "won", 0.7, 22),
        ("dropout-high", "regress", 0.8, -14),
    ],
    "wandb-setting-as-metric.csv": [
        ("mlp-relu", None, 0.61, None),
        ("mlp-gelu", "won", 0.69, 13),
        ("mlp-tanh", "regress", 0.55, -20),
    ],
}


def imported(file, **options):
    options = {"name": file, "direction": "higher" if "optuna" in file else None, **options}
    return import_log(
        ImportRequest.from_form(
            content=(FILES / file).read_bytes(), campaign="lab", actor="owner:api", **options
        )
    )


def experiments():
    return Item.objects.filter(kind="experiment").order_by("pk")


@pytest.mark.parametrize("file", json.loads((FILES / "expected.json").read_text()))
def test_it_is_previewed_and_stored_as_expected(file):
    preview = imported(file, dry_run=True).preview
    assert not Item.objects.exists()
    assert [
        (row["title"], row["outcome"], row["value"], row["delta"] and round(100 * row["delta"]))
        for row in preview
    ] == ROWS[file]
    assert [imported(file).added, imported(file).added] == [len(preview), 0]
    assert list(experiments().values_list("title", "outcome")) == [row[:2] for row in ROWS[file]]


@pytest.mark.parametrize(
    ("file", "metric", "best"),
    [
        ("correctness-column-ignored.tsv", "throughput_tflops", {"row": 4, "value": 24}),
        ("old-score-taken-as-metric.tsv", "new_score", {"row": 5, "value": 72}),
        ("several-tables.md", "val_loss", {"row": 3, "value": 0.75}),
        ("wandb-setting-as-metric.csv", "best_val_acc", {"row": 2, "value": 0.69}),
    ],
)
def test_the_answer_names_the_metric_and_the_best(file, metric, best):
    result = imported(file, dry_run=True)
    assert (result.columns["metric"], result.best) == (metric, best)


def test_rows_keep_their_dates():
    imported("dates.csv")
    assert [f"{item.at:%Y-%m-%d}" for item in experiments()] == ["2026-03-01", "2026-03-02", "2026-03-13"]


def test_refine_and_pivot_rows_are_notes_and_no_tries():
    imported("refine-pivot-rows.tsv")
    assert Item.objects.filter(kind="note").count() == 2
    assert len(tried(q="shard the lookup table", campaigns=None)["items"]) == 1


def test_a_copy_under_another_name_counts_once():
    imported("renamed-copy.tsv")
    copy = imported("renamed-copy.tsv", name="copy.tsv")
    assert (copy.added, "already there" in copy.warnings[0]) == (0, True)
    assert len(tried(q="okapi cache", campaigns=None)["items"]) == 1


def test_a_trackers_parameters_are_the_changes_against_the_best_before():
    imported("mlflow-newest-first.csv")
    last = Item.objects.filter(kind="attempt", ref="a-3").as_json()
    assert next(iter(last))["changes"] == [{"setting": "alpha", "before": "0.1", "after": "0.01"}]
