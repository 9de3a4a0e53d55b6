"""What is retracted or doubted says so on each page that shows it."""

import pytest
from django.db.models import QuerySet

from briefings.start import Picks, start_run
from kb.models import Item, Run
from sync import corrections
from sync.backfill import backfill
from tests.cast import created, event, note
from tests.pages import words
from tests.sync.corrections.conftest import pk, tried


def retract(*items):
    corrections.retract(ids=[pk(*item) for item in items], why="the timer was broken", actor="test")


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("runs/{}", ["memory bound doubted", "worse doubted", "a-3 doubted", "1 retracted experiment"]),
        ("runs/{}/attempts", ["worse doubted", "1 retracted attempt"]),
        ("runs/{}/items", ["unroll the loop retracted", "wider doubted"]),
        ("runs/{}/journal", ["the timer is coarse retracted"]),
        ("runs/{}/live", ["unroll the loop retracted", "found: memory bound doubted"]),
        ("knowledge?retracted=on", ["unroll the loop retracted", "memory bound doubted"]),
        ("campaigns/sum", ["prefetch the input worse doubted"]),
        ("overview?since=all", ["widen the loads doubted"]),
        ("tried?q=prefetch+the+input", ["doubted"]),
    ],
)
def test_a_page_marks_its_items(ui, rig, run, page, expected):
    rig.report(*tried("sum-1", 3, "widen the loads", "win_confirmed", delta=0.1, against="a-1"))
    url = f"/ui/{page.format(run.pk)}"
    assert not any(mark in words(ui.get(url)) for mark in expected)

    retract(("attempt", "a-1"), ("source", "s-1"), ("note", "1"))

    said = words(ui.get(url))
    assert [mark for mark in expected if mark not in said] == []


def test_a_runs_briefing_lists_what_was_retracted_or_doubted_since(ui, rig, other_rig, run):
    picks = Picks(past=[pk("experiment", "x-1"), pk("finding", "f-1"), pk("note", "1")])
    start_run(campaign="sum", rig="rig-d", run="night-2", picks=picks, actor="test")
    other_rig.report(created("night-2", "sum"))
    url = f"/ui/runs/{Run.objects.get(name='night-2').pk}/briefing"
    assert "retracted" not in words(ui.get(url))

    retract(("attempt", "a-1"), ("source", "s-1"))

    assert [item.ref for item in ui.get(url).context["marked"]] == ["x-1", "f-1"]
    assert "unroll the loop retracted" in words(ui.get(url))


def test_a_retracted_champion_is_not_called_the_best(ui, rig, run):
    rig.report(event("champion_promoted", "sum-1", attempt="a-1", seq=1))
    assert words(ui.get(f"/ui/runs/{run.pk}")).count("Best so far") == 1
    retract(("attempt", "a-1"))
    assert "Best so far" not in words(ui.get(f"/ui/runs/{run.pk}"))


def test_the_audit_log_shows_a_correction(ui, run):
    retract(("note", "1"))
    assert "why the timer was broken" in words(ui.get("/ui/audit"))


def test_a_campaigns_page_counts_the_secrets_that_were_kept_out(ui, rig, run):
    rig.report(note("sum-1", 2, "it is at postgres://bob:hunter2hunter2@db.example.org/x"))
    assert "1 secret was kept out of this folder" in words(ui.get("/ui/campaigns/sum"))


def test_a_runs_item_does_not_call_a_retracted_win_its_best(ui, owner, rig, run):
    rig.report(event("champion_promoted", "sum-1", attempt="a-1", seq=1))
    own = pk("run", "sum-1")
    pages = [f"/ui/items/{own}", "/ui/knowledge?kind=run&q=sum"]
    assert all("Best so far" in words(ui.get(page)) for page in pages)

    retract(("attempt", "a-1"))

    assert not any("Best so far" in words(ui.get(page)) for page in pages)
    assert "started the run (hill climb) doubted" not in words(ui.get(f"/ui/runs/{run.pk}/live"))
    assert pk("attempt", "a-1") in owner.get(f"/v1/kb/items/{own}").json()["doubted"]
    QuerySet(Item).filter(pk=own).update(doubted=None)  # as an earlier version left it
    backfill()
    assert Item.objects.get(pk=own).doubted
    rig.report(event("champion_promoted", "sum-1", attempt="a-2", seq=2))
    assert "Best so far: attempt a-2" in words(ui.get(pages[0]))


def test_a_runs_own_item_stands_for_the_whole_run(ui, owner, run):
    own = pk("run", "sum-1")
    assert "Retract this run" in words(ui.get(f"/ui/items/{own}/retract"))
    for action, tries in [("retract", 0), ("reinstate", 2)]:
        said = owner.post(f"/v1/kb/items/{own}/{action}", {"why": "a reason"}).json()["said"]
        assert said.startswith("All of run sum-1")
        assert owner.get("/v1/kb/summary").json()["tries"] == tries
        assert bool(Run.objects.get().retracted) == (not tries)


def test_an_items_history_shows_its_corrections(ui, run):
    retract(("attempt", "a-1"))
    corrections.reinstate(ids=[pk("attempt", "a-1")], why="it was sound", actor="owner:ui")
    history = words(ui.get(f"/ui/items/{pk('experiment', 'x-1')}")).partition("History")[2]
    assert history.index("Item retracted by test") < history.index("Item reinstated by the owner")


def test_only_the_verdict_is_reworded_and_never_an_agents_text(ui, rig, run):
    rig.report(*tried("sum-1", 3, "is win_confirmed logged?", "win_confirmed", delta=0.1))
    text = words(ui.get(f"/ui/items/{pk('attempt', 'a-3')}")).partition("Text")[2]
    assert "is win_confirmed logged? Verdict: win confirmed (+10.00%)" in text
