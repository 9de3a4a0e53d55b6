"""The map of ideas, and an idea's page."""

import pytest

from kb.pages.overview.ideas import ROWS_ON_A_PAGE
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from tests.cast import created, event
from tests.kb.pages.research import id_of, import_night, section
from tests.pages import words

pytestmark = pytest.mark.usefixtures("research")

MAP = "/ui/overview/lm/ideas"


def signs(ui, url=MAP, **asked):
    """From the oldest run on."""
    rows = ui.get(url, asked).context["page"]
    return {row.idea.name: " ".join(cell.sign for cell in reversed(row.cells)) for row in rows}


def test_each_state_has_a_sign_of_its_own_and_the_largest_wins_come_first(ui):
    shown = signs(ui)
    assert shown == {
        "use rotary": "▲ ○",
        "raise DEPTH": "▲ ▼",
        "raise DECAY": "≈ (▼)",
        "tie weights": "▼ ▼",
        "widen": "✕ ·",
        "raise WARMUP": "· (▼)",
        "drop the mask": "· !",
    }
    assert list(shown)[:2] == ["use rotary", "raise DEPTH"]


def test_a_small_win_of_unknown_noise_is_not_one_that_others_lack(ui):
    import_night("a", "2|keep|baseline|\n1.999|keep|x|tiny\n1.5|keep|y|large", campaign="far")
    import_night("b", "3|keep|baseline|\n3.1|discard|z|other", campaign="far")
    assert signs(ui, "/ui/overview/far/ideas") == {"large": "▲ ○", "tiny": "△ ·", "other": "· ▼"}


@pytest.mark.parametrize(
    ("asked", "names"),
    [
        ({"show": "wins that a run lacks"}, ["use rotary"]),
        ({"lacks": "two"}, ["use rotary"]),
        ({"lacks": "one"}, []),
        ({"show": "ideas that won and lost"}, ["raise DEPTH"]),
        ({"show": "ideas that only lost"}, ["tie weights"]),
        ({"q": "RAISE de", "sort": "name"}, ["raise DECAY", "raise DEPTH"]),
        ({"show": "ideas that won", "sort": "tried in most runs"}, ["raise DEPTH", "use rotary"]),
    ],
)
def test_it_filters_and_sorts(ui, asked, names):
    assert list(signs(ui, **asked)) == names


def test_many_ideas_come_in_pages(ui):
    rows = [f"2.5|discard|try {n}|idea number {n}" for n in range(ROWS_ON_A_PAGE)]
    import_night("many", "\n".join(["2|keep|baseline|", *rows]))
    assert (len(signs(ui)), len(signs(ui, page=2))) == (ROWS_ON_A_PAGE, 7)


def test_an_ideas_page_has_its_tries_values_diffs_and_notes(ui, owner, rig):
    diff = "--- a/train.py\n+++ b/train.py\n@@ -1 +1 @@\n-DEPTH = 4\n+DEPTH = 5\n"
    about = {"type": "attempt", "id": "a-1"}
    rig.report(
        created("r", "lm"),
        event("attempt_recorded", "a-1", run="r", lane="lane-1", hypothesis="one more", diff=diff),
        event("verdict", "a-1", run="r", verdict="regress"),
        event("journal_note", "r", id=1, by="lane-1", kind="surprise", text="It ran slowly.", about=about),
    )
    note = {"kind": "lesson", "text": "Eight is too many.", "about": id_of("DEPTH 4 -> 8")}
    owner.post("/v1/campaigns/lm/notes", note)

    page = ui.get(f"{MAP}/depth-up")
    assert "Tried 3 times in 3 runs: 1 won, 2 worse." in words(page)
    assert all(f"DEPTH 4 → {value}" in section(page, "list") for value in (5, 6, 8))
    assert "+DEPTH = 5" in section(page, "list")
    assert all(text in section(page, "notes") for text in ("Eight is too many.", "It ran slowly."))
    assert "two won elsewhere, no known try here" in section(ui.get(f"{MAP}/use-rotary"), "by-run")


def test_after_a_merge_the_page_is_that_of_the_idea_that_stayed(ui):
    page = f"http://testserver{MAP}/widen"
    merged = {"idea": "widen", "into": "use rotary"}
    after = ui.post("/ui/campaigns/lm/merge-ideas", merged, headers={"Referer": page}, follow=True)
    assert after.request["PATH_INFO"] == f"{MAP}/use-rotary"
    assert "Tried 2 times in 1 run: 1 won, 1 broke." in words(after)
    assert ui.get(f"{MAP}/nothing").status_code == 404


def test_a_win_with_other_changes_is_not_hidden_by_a_loss(ui):
    rows = "4|keep|baseline|\n3|keep|LR 0.1 -> 0.5, DEPTH 4 -> 6|\n3.5|discard|LR 0.5 -> 2|"
    import_night("a", rows, campaign="far")
    assert signs(ui, "/ui/overview/far/ideas")["raise LR"] == "(▲)"
    assert signs(ui, "/ui/overview/far/ideas", show="ideas that only lost") == {}


def test_a_run_lacks_no_win_whose_value_it_already_had(ui):
    import_night("a", "4|keep|baseline|\n3|keep|DEPTH 4 -> 6|", campaign="far")
    import_night("b", "3|keep|baseline|\n3.5|discard|DEPTH 6 -> 5|", campaign="far")
    import_night("c", "4|keep|baseline|\n4.5|discard|DEPTH 4 -> 3|", campaign="far")
    assert signs(ui, "/ui/overview/far/ideas")["raise DEPTH"] == "▲ ✓ ○"


def test_a_run_that_went_on_from_another_holds_only_the_wins_before_that(ui):
    logs = {
        "a": ["aaaaaa1|4|keep|baseline", "aaaaaa2|3|keep|LR 1 -> 2", "aaaaaa3|2.5|keep|DEPTH 4 -> 6"],
        "b": ["aaaaaa2|3|keep|baseline", "bbbbbb1|2|keep|WIDTH 8 -> 9"],
    }
    for run, rows in logs.items():
        log = "\n".join(["commit|val_loss|status|description", *rows, ""]).replace("|", "\t").encode()
        import_log(ImportRequest(name="results.tsv", content=log, campaign="far", run=run, actor="test"))
    shown = signs(ui, "/ui/overview/far/ideas")
    assert (shown["raise LR"], shown["raise DEPTH"]) == ("▲ ✓", "▲ ○")
    best = section(ui.get("/ui/overview/far"), "best")
    assert "It began from the code of a, which already held 1 kept step." in best
