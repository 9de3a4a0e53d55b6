import pytest

from tests.cast import created, event, item
from tests.pages import words


@pytest.mark.parametrize(
    ("kind", "ref", "names", "named_by"),
    [
        ("experiment", "x-0001", ["a-11110003"], []),
        ("attempt", "a-11110003", [], ["1", "x-0001"]),
        ("trial", "t-0001", ["a-11110003"], []),
        ("note", "rn-1", ["s-1"], []),
        ("hypothesis", "h-1", ["c-1"], []),
        ("run", "sum-1", ["a-11110004"], []),
    ],
)
def test_an_item_links_to_the_records_it_names(ui, example_run, kind, ref, names, named_by):
    response = ui.get(f"/ui/items/{item(kind, ref).pk}")
    related = response.context["related"].values()
    assert [sorted(record.ref for record in records) for records in related] == [names, named_by]
    assert all(f'href="/ui/items/{record.pk}"' in response.text for records in related for record in records)


def test_an_item_shows_its_origin_and_history(ui, example_run):
    said = words(ui.get(f"/ui/items/{item('attempt', 'a-11110003').pk}"))
    assert "Folder sum-speed Run sum-1 Rig rig-c" in said
    assert "Attempt recorded by lane-1 2026-10-20 08:10:00 UTC · event 9 Verdict by judge" in said


@pytest.mark.parametrize(
    ("url", "linked"),
    [("HTTPS://example.org/a", True), ("javascript:alert(1)//http://a", False), ("//example.org", False)],
)
def test_only_a_web_address_becomes_a_link(ui, rig, example_run, url, linked):
    rig.report(event("source_fetched", "sum-1", source="s-2", url=url))
    for page in (f"/ui/items/{item('source', 's-2').pk}", "/ui/knowledge"):
        assert (f'href="{url}"' in ui.get(page).text) == linked


def test_tried_tallies_the_close_tries_or_says_there_are_none(ui, example_run):
    said = words(ui.get("/ui/tried", {"q": "unroll the loop"}))
    assert "tried 1 time in 1 run: 0 won, 1 worse Tried once: it was 3.1% worse." in said
    assert "Unroll the loop by 16" in said
    assert "reported by a judge" in said
    assert "nothing like it" in words(ui.get("/ui/tried", {"q": "repaint the bicycle shed"}))


def test_both_halves_of_a_try_show_its_diff_as_text(ui, rig):
    diff = '--- a/t.py\n+++ b/t.py\n@@ -1 +1 @@\n-TAG = "<a>"\n+TAG = "<b>"\n'
    rig.report(
        created("sum-1", "sum"),
        event("experiment_added", "sum-1", id="x-1", title="bold", by="planner"),
        event("attempt_recorded", "a-1", run="sum-1", lane="lane-1", hypothesis="bold", diff=diff),
        event("experiment_finished", "sum-1", id="x-1", attempt="a-1", result="submitted"),
    )
    for half in (item("experiment", "x-1"), item("attempt", "a-1")):
        page = ui.get(f"/ui/items/{half.pk}").text
        assert '<span class="added">+TAG = &quot;&lt;b&gt;&quot;' in page
        assert f"thermite port {half.pk}" in page
