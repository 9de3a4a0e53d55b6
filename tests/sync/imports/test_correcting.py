"""Reading a log again, knowing its rows under another name, and what must stay out."""

import json

import pytest

from kb.models import Event, Item, Run
from kb.protocol.errors import Conflict
from kb.protocol.items.item import MAX_TITLE
from sync import corrections
from sync.verify import differences
from tests.sync.imports.logs import ROWS, table
from tests.sync.imports.test_action import OTHER_ROWS, experiments, imported, item

pytestmark = pytest.mark.django_db

KEY = "ghp_" + "a1B2c3" * 6


def in_use():
    return sorted(Item.objects.in_use().filter(kind="experiment").values_list("run__name", "ref"))


def everything_stored():
    texts = [*Event.objects.values_list("data", flat=True), *Item.objects.all().as_json()]
    return json.dumps(texts, default=str)


def test_a_log_that_was_read_upside_down_is_replaced_in_its_run():
    imported(table(), direction="higher")
    assert "-25.00%" in item("attempt", "a-2").body
    with pytest.raises(Conflict, match="--replace"):
        imported(table(), direction="lower")
    events = Event.objects.count()
    assert imported(table(), direction="lower", replace=True, dry_run=True).updated == 7
    assert Event.objects.count() == events

    result = imported(table(), direction="lower", replace=True)
    assert (result.run, result.updated, "+25.00%" in item("attempt", "a-2").body) == (
        "results.tsv",
        7,
        True,
    )
    assert (len(experiments()), imported(table()).added, list(differences())) == (7, 0, [])


def test_rows_that_a_replacement_lacks_are_retracted_until_they_are_back():
    imported(table())
    assert imported(table(ROWS[:5]), replace=True).retracted == 2
    assert (len(in_use()), item("attempt", "a-6").retracted["why"]) == (5, "the log no longer has this row")
    assert imported(table(ROWS[:5]), replace=True).retracted == 0
    imported(table())
    assert (len(in_use()), list(differences())) == (7, [])


def test_a_replacement_leaves_the_owners_retraction():
    imported(table())
    corrections.retract(ids=[item("attempt", "a-2").pk], why="a broken benchmark", actor="owner:api")
    imported(table(), metric="memory_gb", direction="lower", replace=True)
    assert item("experiment", "x-2").retracted["why"] == "a broken benchmark"


@pytest.mark.parametrize("elsewhere", [{"name": "copy.csv"}, {"run": "second"}, {"origin": "gpu-2:/log"}])
def test_the_same_rows_count_once_under_any_name(elsewhere):
    imported(table(ROWS[:5]), origin="gpu-1:/log")
    assert "already there" in imported(table(ROWS[:5], separator=";"), **elsewhere).warnings[-1]
    assert len(in_use()) == 5
    imported(table(), **elsewhere)
    titles = Item.objects.filter(kind="experiment").exclude(title="baseline").values_list("title", flat=True)
    assert sorted(titles) == sorted(row[4] for row in ROWS[1:])


def test_a_longer_copy_from_another_folder_is_not_said_to_be_there_already():
    imported(table(ROWS[:5]), origin="gpu-1:/a/results.tsv")
    longer = imported(table(ROWS[:6]), origin="gpu-1:/b/results.tsv")
    assert (longer.added, longer.warnings) == (
        1,
        ["this is the log of run results.tsv: rows that are already there do not count twice"],
    )


def test_logs_that_share_only_a_baseline_are_two_logs():
    imported(table())
    other = imported(table(OTHER_ROWS), "other.tsv")
    assert (other.run, other.added, len(in_use())) == ("other.tsv", 2, 9)


def test_a_moved_run_continues_in_its_new_folder():
    imported(table(ROWS[:5]))
    corrections.move_run(run=Run.objects.get(), to="elsewhere", actor="owner:api")
    result = imported(table())
    assert (result.campaign, result.added) == ("elsewhere", 2)


@pytest.mark.parametrize("lead", ["", "x" * (MAX_TITLE - 30)], ids=["short", "cut by the title's end"])
def test_a_secret_is_not_stored_and_the_writer_is_told(lead):
    log = table([*ROWS, ("0a1b2c3", "1.1", "4", "keep", f"{lead} push with {KEY}")])
    preview = imported(log, dry_run=True)
    assert "secrets will be replaced before they are stored: GitHub token" in preview.warnings
    assert "secrets were replaced before they were stored: GitHub token" in imported(log).warnings
    assert KEY[:12] not in everything_stored() + json.dumps(preview.as_json())
    assert imported(log).added == 0


@pytest.mark.parametrize("text", ["the patient Ada Quill", None])
def test_no_import_brings_redacted_text_back(text):
    rows = [*ROWS, ("0a1b2c3", "1.1", "4", "keep", "drop the patient Ada Quill from the set")]
    imported(table(rows))
    corrections.redact(pk=item("experiment", "x-8").pk, text=text, why="a name", actor="owner:api")
    imported(table(rows))
    imported(table(rows), metric="memory_gb", direction="lower", replace=True)
    imported(table([ROWS[0], ("1a1b2c3", "1.3", "4", "keep", rows[-1][4])]), "other.tsv")
    assert "Ada Quill" not in everything_stored()


def test_importing_into_a_retracted_run_says_so():
    assert "retracted" not in " ".join(imported(table(ROWS[:5])).warnings)
    corrections.retract_run(run=Run.objects.get(), why="a broken benchmark", actor="owner:api")
    assert "run results.tsv is retracted" in " ".join(imported(table()).warnings)
    assert len(in_use()) == 0
    imported(table(), run="second")
    assert len(in_use()) == 7
