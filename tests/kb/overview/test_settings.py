import pytest

from tests.kb.overview.logs import id_of, retract
from tests.kb.tries import import_rows
from tests.pages import words


def setting(owner, q):
    return owner.get("/v1/kb/settings", {"q": q}).json()["settings"][0]


def test_a_setting_has_every_value_of_each_run_under_any_spelling(owner, nights):
    found = setting(owner, "poolSize")

    assert sorted((one["run"], one["before"], one["after"], one["outcome"]) for one in found["tries"]) == [
        ("monday", "16", "64", "regress"),
        ("monday", "8", "16", "won"),
        ("tuesday", "8", "32", "won"),
    ]
    assert {one["run"]: one["value"] for one in found["kept"]} == {"monday": "16", "tuesday": "32"}
    assert (found["name"], found["aliases"]) == ("POOL_SIZE", ["pool size"])


def test_the_owners_aliases_join_two_settings(owner, nights):
    import_rows("wednesday", ("discard", "CONNECTIONS 8 -> 2"))
    assert setting(owner, "POOL_SIZE")["count"] == 3
    owner.put("/v1/campaigns/api/aliases", {"names": ["POOL_SIZE", "CONNECTIONS"]})
    assert setting(owner, "POOL_SIZE")["count"] == 4


def test_its_page_plots_and_lists_the_values_in_order(ui, nights):
    page = ui.get("/ui/tried/setting", {"name": "POOL_SIZE"})

    lanes = {
        lane.run.last.run: [value.written for _, value in lane.dots] for lane in page.context["plot"].lanes
    }
    assert lanes == {"monday": ["8", "16", "64"], "tuesday": ["8", "32"]}
    assert "16 kept" in words(page)
    assert "32 kept" in words(page)


@pytest.mark.parametrize("values", [("0", "0"), ("-5", "1e30"), ("1e-30", "9" * 30), ("adam", "lion")])
def test_any_values_can_be_shown(ui, db, values):
    import_rows("r1", ("keep", "KNOB {} -> {}".format(*values)), ("discard", f"KNOB={values[0]}"))
    page = ui.get("/ui/tried/setting", {"name": "KNOB"})
    assert values[0] in words(page)
    assert "nan" not in page.text.partition("<main")[2]


def test_a_retracted_try_is_left_out_and_what_rests_on_it_is_marked(owner, ui, nights):
    retract(owner, "POOL_SIZE 8 -> 16")

    tries = {one["id"]: bool(one["doubted"]) for one in setting(owner, "POOL_SIZE")["tries"]}

    assert tries == {id_of("POOL_SIZE 16 -> 64"): True, id_of("pool size 8 -> 32", "tuesday"): False}
    assert "doubted" in words(ui.get("/ui/tried/setting", {"name": "POOL_SIZE"}))
