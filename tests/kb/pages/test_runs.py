import pytest

from briefings.models import Command
from kb.models import Run
from tests.cast import created, event, note
from tests.pages import words


def test_a_run_shows_its_chart_experiments_and_attempts(ui, example_run):
    overview = ui.get(f"/ui/runs/{example_run.pk}")
    assert overview.text.count("<circle") == 2
    assert "Best so far about 1.23 a-11110004" in words(overview)
    assert "Prefetch two lines ahead by lane-2 dropped: The hardware prefetcher" in words(overview)
    assert "Reports and findings Final report" in words(overview)
    assert "won +1.23%" in words(ui.get(f"/ui/runs/{example_run.pk}/attempts"))


@pytest.mark.parametrize(
    ("fields", "kind", "reason"),
    [
        ({"do": "pause"}, "pause_run", "the owner paused it"),
        ({"do": "resume"}, "resume_run", None),
        ({"do": "close", "reason": "done"}, "close_run", "done"),
    ],
)
def test_steering_sends_the_rig_a_command(ui, rig, fields, kind, reason):
    run = rig.start("r", "c")
    assert "waits for the rig" in words(ui.post(f"/ui/runs/{run.pk}/steer", fields, follow=True))
    envelope = rig.pending()[-1]["envelope"]
    assert (envelope["kind"], envelope["issued_by"], envelope["payload"].get("reason")) == (
        kind,
        "owner:ui",
        reason,
    )


def test_a_run_from_before_a_reset_cannot_steer_its_namesake(ui, rig):
    earlier = rig.start("r", "c")
    rig.reset()
    rig.report(created("r", "c"))
    said = words(ui.post(f"/ui/runs/{earlier.pk}/steer", {"do": "close"}, follow=True))
    assert "Not changed. No rig is at work on r." in said
    assert not Command.objects.filter(kind="close_run").exists()


def test_the_journal_shows_the_newest_500_and_filters_reach_older_notes(ui, rig):
    run = rig.start("r", "c")
    rig.report(note("r", 1, "oldest", "decision", "planner"), *(note("r", n, f"n{n}") for n in range(2, 503)))

    def shown(**filters):
        return [one["text"] for one in ui.get(f"/ui/runs/{run.pk}/journal", filters).context["notes"]]

    assert shown() == [f"n{n}" for n in range(502, 2, -1)]
    assert shown(page=2) == ["n2", "oldest"]
    assert "started the run" in words(ui.get(f"/ui/runs/{run.pk}/live?page=3"))
    assert shown(writer="planner") == shown(kind="decision") == ["oldest"]
    assert shown(writer="planner", kind="lesson") == []


def test_research_notes_are_in_the_notes_card(ui, example_run):
    field_notes, _, card = words(ui.get(f"/ui/runs/{example_run.pk}/journal")).rpartition(" Notes ")
    assert "Bandwidth bounds the sum." in card
    assert "Bandwidth" not in field_notes


def test_live_lines_word_notes_and_their_problems(ui, rig):
    run = rig.start("r", "c")
    rig.report(
        note("r", 1, "x" * 400),
        note("r", 2, "Warm up first", by="teachers:teacher-a"),
        event("journal_note", "r", text="malformed"),
        event("field_notes_problems", "r", by="planner", problems=["one", "two"]),
        event("field_notes_problems", "r", by="auditor:a", problems=["three"]),
        event("field_notes_problems", "r", problems=7),
    )
    assert [line.text for line in ui.get(f"/ui/runs/{run.pk}/live").context["lines"]] == [
        "the field notes of auditor:a: three",
        "field notes: one; two",
        "teachers:teacher-a noted (lesson): Warm up first",
        ("noted (lesson): " + "x" * 400)[:299] + "…",
        "started the run (hill climb)",
    ]


def test_a_run_shows_the_briefing_it_started_with(ui, rig):
    origin = {"campaign": "old", "run": "old-1", "kind": "note", "ref": "4"}
    rig.assign("r", "c", briefing=[{"text": "Use a fresh input.", "from": origin}])
    rig.report(created("r", "c"))
    said = words(ui.get(f"/ui/runs/{Run.objects.get().pk}/briefing"))
    assert "- From note 4 of run old-1 (campaign old): Use a fresh input." in said


def test_a_run_in_no_folder_says_so_and_keeps_its_journal(ui, rig):
    rig.assign("assigned", "c")
    rig.report(created("stray", "c"), note("stray", 1, "still here"))
    said = words(ui.get(f"/ui/runs/{Run.objects.get().pk}/journal"))
    assert "This run is in no folder" in said
    assert "still here" in said


def test_a_pending_command_is_cancelled_once(ui, rig):
    url = f"/ui/commands/{rig.assign('r', 'c').uid}/cancel"
    assert "Assign campaign: r to rig-c by the owner, over REST cancelled" in words(ui.post(url, follow=True))
    assert rig.pending() == []
    assert "Not changed. Only a pending command can be cancelled" in words(ui.post(url, follow=True))


def test_a_runs_chips_leave_out_another_rigs_run_of_that_name(ui, rig, other_rig):
    for reporter in (rig, other_rig):
        reporter.report(created("r", "c"), note("r", 1, f"from {reporter.name}"))
    run = Run.objects.require(rig="rig-c", run="r")
    chip = f"/ui/runs/{run.pk}/items?kind=note"
    assert f'href="{chip}"' in ui.get(f"/ui/runs/{run.pk}").text
    assert [item.title for item in ui.get(chip).context["page"]] == ["from rig-c"]
