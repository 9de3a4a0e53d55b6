import json
import os
from pathlib import Path

import pytest

from grants.models import AuditEntry
from kb.models import Event, Item, Run
from kb.protocol.errors import Conflict, Refusal
from sync.imports import action
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from tests import cast
from tests.sync.imports.logs import ROWS, table

pytestmark = pytest.mark.django_db

OTHER_ROWS = [ROWS[0], ("0a1b2c3", "1.9", "4.1", "keep", "another lab's idea")]


def imported(text, name="results.tsv", **options):
    return import_log(
        ImportRequest.from_form(
            name=name, content=text.encode(), campaign="tiny-lm", actor="owner:api", **options
        )
    )


def item(kind, ref, run="results.tsv"):
    return cast.item(kind, ref, run)


def experiments():
    return {item.ref: (item.title, item.outcome) for item in Item.objects.filter(kind="experiment")}


def test_each_row_is_an_experiment_with_its_attempt():
    assert imported(table()).as_json() == {
        "campaign": "tiny-lm",
        "run": "results.tsv",
        "rows": 7,
        "added": 7,
        "statuses": {"keep": 3, "discard": 3, "crash": 1},
        "metric": "val_loss",
        "direction": "lower",
        "best": {"row": 6, "value": 1.2},
        "best_measurement": {"row": 6, "value": 1.2},
        "columns": {
            "description": "description",
            "status": "status",
            "metric": "val_loss",
            "time": None,
            "commit": "commit",
            "group": None,
            "settings": [],
        },
        "warnings": [],
        "remaining": 0,
        "updated": 0,
        "retracted": 0,
        "diffs": 0,
    }
    outcomes = [None, "won", "regress", "broken", "neutral", "won", "regress"]
    assert [item("experiment", f"x-{n}").outcome for n in range(1, 8)] == outcomes
    assert [item("attempt", f"a-{n}").outcome for n in range(1, 8)] == outcomes
    assert item("attempt", "a-2").body == "tie the embeddings\nVerdict: keep (+25.00%)"
    assert item("attempt", "a-2").facts["verdict"]["self_reported"] is True
    assert "metric" not in item("attempt", "a-4").facts["verdict"]
    assert "commit: b2c3d4e\nmemory_gb: 4.1" in item("experiment", "x-2").body
    assert "Best so far: attempt a-6 (champion 2)" in item("run", "results.tsv").body
    assert AuditEntry.objects.get(action="kb_import").details["added"] == 7


def test_the_verdict_keeps_the_logs_own_word():
    imported(table().replace("discard", "Reverted"))
    attempt = item("attempt", "a-3")
    assert (attempt.body.splitlines()[-1], attempt.outcome) == ("Verdict: Reverted (-20.00%)", "regress")


def test_a_long_description_is_kept_whole():
    imported(table().replace("no dropout", "words " * 100 + "zebra"))
    assert "zebra" in item("experiment", "x-7").body


def test_importing_again_adds_only_new_rows():
    imported(table(ROWS[:3]))
    seq = item("experiment", "x-3").seq
    assert imported(table()).added == 4
    events = Event.objects.count()
    assert imported(table(separator=";").replace("000", "")).added == 0
    assert (Event.objects.count(), item("experiment", "x-3").seq) == (events, seq)


@pytest.mark.parametrize("origin", [None, "lab/results.tsv"])
@pytest.mark.parametrize(
    ("old", "new"), [("1.8000", "1.7"), ("wider", "taller"), ("4.4\tdiscard", "4.4\tkeep")]
)
def test_a_rewritten_log_is_refused_until_it_gets_its_own_run(old, new, origin):
    imported(table(ROWS[:4]), origin=origin)
    events, rewritten = Event.objects.count(), table().replace(old, new)
    with pytest.raises(Conflict, match=r"line 4: row 3 .* --run"):
        imported(rewritten, origin=origin)
    assert Event.objects.count() == events
    assert imported(rewritten, run="second").added == 5  # rows 2 and 4 are there already


def test_another_direction_is_not_mixed_into_a_run():
    imported(table(ROWS[:4]))
    with pytest.raises(Conflict, match=r"val_loss \(lower is better\), not val_loss \(higher"):
        imported(table(), direction="higher")


def test_a_shorter_copy_changes_nothing_and_says_so():
    imported(table())
    result = imported(table(ROWS[:6]))
    assert (result.added, len(experiments())) == (0, 7)
    assert "holds 1 more" in result.warnings[-1]


def test_logs_of_one_name_get_a_run_each_and_find_it_again():
    assert imported(table(), origin="a/results.tsv").run == "results.tsv"
    assert imported(table(OTHER_ROWS), origin="b/results.tsv").run == "results.tsv-2"
    for origin in ("b/results.tsv", "moved/results.tsv", None):
        again = imported(table(OTHER_ROWS), origin=origin)
        assert (again.run, again.added) == ("results.tsv-2", 0)


def test_an_upload_with_no_row_in_common_is_another_log():
    imported(table(ROWS[1:]))
    result = imported(table(OTHER_ROWS))
    assert result.run == "results.tsv-2"
    assert "run results.tsv holds another log, so this one is run results.tsv-2" in result.warnings


def test_a_running_row_is_open_until_the_log_fills_it_in():
    imported(table([*ROWS[:2], ("c3d4e5f", "-", "-", "running", ROWS[2][4])]))
    assert item("experiment", "x-3").outcome == "open"
    assert imported(table(ROWS[:3])).added == 1
    assert item("experiment", "x-3").outcome == "regress"


def test_a_long_log_goes_in_batches_and_can_be_taken_in_parts(monkeypatch):
    monkeypatch.setattr(action, "BATCH", 2)
    first, second = imported(table(), limit=3), imported(table())
    assert (first.added, first.remaining, second.added, second.remaining) == (3, 4, 4, 0)
    assert Event.objects.filter(kind="verdict").count() == 7


def test_an_edited_ideas_file_updates_its_experiments():
    first = imported("- **Pool**: saves copies\n- Threads\n- SIMD\n- Mmap\n", "ideas.md")
    assert (first.rows, first.statuses, first.metric) == (4, {"open": 4}, None)
    edited = "- Arenas\n- SIMD\n- Threads\n\n## Dead ends\n- Pool: no gain\n"
    second = imported(edited, "ideas.md")
    assert experiments() == {
        "x-1": ("Pool", "dropped"),
        "x-2": ("Threads", "open"),
        "x-3": ("SIMD", "open"),
        "x-4": ("Mmap", "open"),
        "x-5": ("Arenas", "open"),
    }
    assert item("experiment", "x-1", "ideas.md").body == "saves copies\nDropped: no gain"
    assert (second.added, imported(edited, "ideas.md").added) == (2, 0)
    assert "holds 1 more" in second.warnings[0]


def test_a_dead_end_that_is_taken_up_again_is_a_new_experiment():
    imported("## Dead ends\n- Pool: no gain\n", "ideas.md")
    assert [imported("- Pool\n", "ideas.md").added for _ in range(2)] == [1, 0]
    assert experiments() == {"x-1": ("Pool", "dropped"), "x-2": ("Pool", "open")}


def test_ideas_and_results_do_not_share_a_run():
    imported(table(), run="night")
    with pytest.raises(Conflict, match="holds results, not ideas"):
        imported("- Pool\n", "ideas.md", run="night")


def test_escapes_that_no_database_holds_are_stored_cleanly():
    result = imported('{"loss": 1, "status": "keep\\ud800", "description": "a\\u0000b"}', "log.jsonl")
    assert (result.statuses, experiments()["x-1"][0]) == ({"keep\ufffd": 1}, "a\ufffdb")


@pytest.mark.parametrize("option", ["run", "direction"])
def test_a_bad_option_is_named(option):
    with pytest.raises(Refusal, match=f"^{option}: "):
        imported(table(), **{option: "Side Ways"})


@pytest.mark.skipif("THERMITE_TEST_DATA" not in os.environ, reason="needs THERMITE_TEST_DATA")
def test_real_logs_give_their_expected_results():
    data = Path(os.environ["THERMITE_TEST_DATA"])
    for name, expected in json.loads((data / "logs-expected.json").read_text()).items():
        result = imported((data / "logs" / name).read_text(), name).as_json()
        del expected["watch_for"]
        wanted = {"statuses": expected["ideas"]} if "ideas" in expected else expected
        assert {field: result[field] for field in wanted} == wanted, name
        assert Item.objects.filter(run__name=result["run"], kind="experiment").count() == result["rows"]


@pytest.mark.parametrize("follow", [False, True])
def test_a_guessed_direction_is_revised_as_rows_arrive(follow):
    rows = [("5", "keep", "baseline"), ("4", "keep", "simpler")]
    header, options = ("score", "status", "description"), {"follow": follow, "origin": "here"}
    assert imported(table(rows, header), **options).direction == "lower"
    rows += [(str(score), "keep", f"step {score}") for score in range(6, 12)]
    result = imported(table(rows, header), **options)
    assert (result.direction, result.best, Run.objects.count()) == ("higher", {"row": 8, "value": 11}, 1)
    assert "-20.00%" in item("attempt", "a-2", result.run).body
