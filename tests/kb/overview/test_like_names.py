"""A log may call one setting by a shorter or a longer name. Nothing is claimed that this would make false."""

import pytest

from tests.cast import created, event
from tests.kb.pages.research import section
from tests.kb.tries import import_rows
from tests.pages import words

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("later", "kept"),
    [
        ("halve the pool to 16", None),
        ("pool 32 -> 16", None),
        ("shared worker pool 32 -> 16", None),
        ("remove the pool", None),
        ("pool 4 -> 2", "32"),
        ("TIMEOUT 32 -> 16", "32"),
    ],
)
def test_a_value_is_not_kept_if_a_later_win_may_have_replaced_it(owner, later, kept):
    import_rows("r1", ("keep", "worker pool size 64 -> 32"), ("keep", later))
    found = owner.get("/v1/kb/settings", {"q": "worker pool size"}).json()["settings"][0]
    assert [one["value"] for one in found["kept"]] == [kept]
    final = {one["setting"]: one["after"] for one in owner.get("/v1/campaigns/api/best").json()["settings"]}
    assert final.get("worker pool size") == kept


def test_the_recipe_gives_no_starting_value_that_an_unread_step_may_have_set(owner):
    import_rows("r1", ("keep", "shrink the init scale a little"), ("keep", "init scale 0.7 to 0.68"))
    text = owner.get("/v1/campaigns/api/best").json()["text"]
    assert text.endswith(
        "Final settings, as far as they could be read (one may be here under two names):\n- init scale → 0.68"
    )


def test_a_settings_page_links_to_like_names_and_claims_no_range_from_descriptions(ui):
    import_rows("r1", ("keep", "worker pool size 64 -> 32"), ("keep", "TIMEOUT 30 -> 5"))
    import_rows("r2", ("keep", "pool 512 -> 256"))
    page = ui.get("/ui/tried/setting", {"name": "worker pool size"})
    assert section(page, "akin").startswith("Settings with like names: pool 1 Their tries are not counted")
    assert "The values that could be read lie between 32 and 64." in words(page)


def test_diffs_give_the_whole_range(ui, rig):
    diff = "--- a/train.py\n+++ b/train.py\n@@ -1 +1 @@\n-DEPTH = 4\n+DEPTH = 5\n"
    rig.report(
        created("r", "lm"),
        event("attempt_recorded", "a-1", run="r", lane="lane-1", hypothesis="one more", diff=diff),
        event("verdict", "a-1", run="r", verdict="regress"),
    )
    assert "No try has gone below 4 or above 5." in words(ui.get("/ui/tried/setting", {"name": "DEPTH"}))


@pytest.mark.parametrize(
    ("win", "is_claimed"),
    [
        ("pool 128 -> 64", False),
        ("Hypothesis: smaller pool (2^7→2^6) = fewer locks", False),
        ("pool 32 -> 64", True),
        ("smaller timeout", True),
    ],
)
def test_an_idea_has_not_only_lost_where_it_may_have_won_by_another_name(owner, win, is_claimed):
    def claimed(part):
        return "lower WORKER_POOL_SIZE" in [one["title"] for one in owner.get("/v1/kb/summary").json()[part]]

    losses = [("discard", f"WORKER_POOL_SIZE 64 -> {value}", 5) for value in (32, 16)]
    import_rows("r1", ("keep", win, 5), *losses)
    assert claimed("dead_ends") == is_claimed
    import_rows("r2", ("keep", "WORKER_POOL_SIZE 64 -> 48", 5))
    assert claimed("conflicts") == is_claimed
