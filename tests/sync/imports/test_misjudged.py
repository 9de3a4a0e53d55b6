"""The files of tests/misjudged/ that were imported wrongly. Its expected.json says what is right."""

from pathlib import Path

import pytest

from kb.models import Item
from sync.imports.action import import_log
from sync.imports.folders import read_folder, record_folders_in
from sync.imports.request import ImportRequest

pytestmark = pytest.mark.django_db

FILES = Path(__file__).parents[2] / "misjudged"

# The metric, its direction, the best row with its value, and each row's outcome. A dash is the start.
RIGHT = {
    "counter-as-metric.tsv": ("score", "lower", (4, 0.1), "- won won won"),
    "coral-attempts.json": (
        "score",
        "higher",
        (3, 0.6),
        f"- regress won neutral broken {'regress ' * 6}neutral",
    ),
    "pandas-index-header.csv": ("best_accuracy", "higher", (3, 0.74), "- regress won regress"),
    "fail-verdict-with-measurement.tsv": ("error", "lower", (3, 0.12), "- regress won regress"),
    "best-tag.md": ("coverage", "higher", (4, 81), "- won regress won"),
    "some-entries-have-a-time.md": ("auc", "higher", (2, 0.76), "- won regress regress"),
    "settings-dict-titles.md": ("val_f1", "higher", (5, 0.86), "- regress won regress won"),
    "dvc-newest-first.csv": ("val.loss", "lower", (4, 0.3), "- won won won"),
    "mlruns": ("val_accuracy", "higher", (2, 0.82), "- won regress"),
    "checkpoint_2": ("combined_score", "higher", (2, 0.5), "- won regress"),
    "kept-zero.tsv": ("val_loss", "lower", (2, 1.9), "- won regress won neutral"),
    "timeout-flag-scores-zero.jsonl": ("combined_score", "higher", (4, -2), "- won broken won"),
    "eval-size-changes.tsv": ("pass_rate", "higher", (4, 0.6), "- won - won regress"),
    "one-line-runs.md": (None, None, None, "unclear neutral unclear unclear unclear"),  # an agent reads more
}


def imported(file, **options):
    path = FILES / file
    name, content = read_folder(*record_folders_in(path)) if path.is_dir() else (file, path.read_bytes())
    options = {"direction": "higher" if "timeout" in file else None, **options}
    return import_log(
        ImportRequest.from_form(name=name, content=content, campaign="lab", actor="owner:api", **options)
    )


def tries(kind="experiment"):
    return list(Item.objects.filter(kind=kind).order_by("pk"))


@pytest.mark.parametrize("file", RIGHT)
def test_it_is_read_rightly_and_stored_once(file):
    result = imported(file)
    outcomes = " ".join(item.outcome or "-" for item in tries())
    best = result.best and (result.best["row"], result.best["value"])
    assert (result.metric, result.direction, best, outcomes) == RIGHT[file]
    assert imported(file).added == 0


def test_a_frames_words_are_settings():
    assert imported("pandas-index-header.csv").columns["settings"] == ["pooling", "scheduler", "head"]


def test_dvcs_experiments_go_by_their_time_and_the_workspace_is_none():
    imported("dvc-newest-first.csv")
    assert [item.title for item in tries()] == ["main", "warm-reef", "bold-moth", "calm-fern"]


def test_entries_with_and_without_a_time_keep_the_files_order():
    imported("some-entries-have-a-time.md")
    assert [item.at for item in tries()] == sorted(item.at for item in tries())


def test_headings_that_list_settings_are_different_changes():
    imported("settings-dict-titles.md")
    assert len({item.title for item in tries()}) == 5


def test_an_evolved_program_has_its_diff_from_its_parent():
    imported("checkpoint_2")
    changes = Item.objects.filter(kind="attempt", ref="a-3").as_json()
    assert next(iter(changes))["changes"] == [{"setting": "N", "before": "1", "after": "2"}]


def test_a_kept_zero_is_warned_of():
    assert imported("kept-zero.tsv").warnings[0].startswith("line 5: too good to be true")


def test_rows_of_one_size_are_measured_against_each_other():
    preview = imported("eval-size-changes.tsv", dry_run=True).preview
    assert [row["delta"] and round(row["delta"], 3) for row in preview] == [None, 1, None, 0.2, -0.083]
