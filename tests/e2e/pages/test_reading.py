import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.cast import created, event, note
from tests.e2e.browser import DESKTOP, PHONE, press
from tests.kb.pages.research import NIGHTS, log_of_night
from tests.kb.tries import log_of
from tests.pages import LONG_NAME

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]

NARROW = (900, 1000)  # a little above the least widths that keep the sidebar, and a table's columns


@pytest.fixture(scope="module")
def research(control, tmp_path_factory):
    """Two noisy nights, and one with a long name and an idea of one long word."""
    folder = tmp_path_factory.mktemp("nights")
    for run, rows in {**NIGHTS, LONG_NAME: f"2.001|keep|baseline|\n1.9|keep|{'W' * 200}|{'W' * 90}"}.items():
        (folder / f"{run}.tsv").write_bytes(log_of_night(rows))
    control.cli("import", *folder.glob("*.tsv"), "--campaign", "lm")


def test_results_have_pages_one_row_for_a_try_and_the_true_reason_for_none(visit, rig):
    rig.report(created("many-1", "many"), *(note("many-1", n, f"pebble {n}") for n in range(1, 103)))
    with visit() as page:
        page.goto("/ui/knowledge?q=a+pebble")
        expect(page.get_by_text("Not searched for: “a”.")).to_be_visible()
        page.get_by_role("link", name="Next").click()
        expect(page.locator(".hit .title")).to_have_text(["pebble 2", "pebble 1"])

        page.goto("/ui/knowledge?q=sixteen+accumulators&outcome=regress")
        expect(page.locator(".hit")).to_have_count(1)
        page.get_by_label("Words").fill("pebble")
        press(page, "Search")
        expect(page.get_by_text("Without them there are 102.")).to_be_visible()
        page.get_by_label("Only worse").uncheck()
        press(page, "Search")
        expect(page.locator(".hit")).to_have_count(100)


def test_a_workspace_is_usable_on_a_phone(visit):
    with visit(viewport=PHONE) as page:
        page.goto("/ui/workspace")
        expect(page.get_by_role("navigation", name="Tags")).to_be_in_viewport()
        expect(page.get_by_text(re.compile(r"\d+ problems"))).to_be_in_viewport()
        page.goto("/ui/workspace/knowledge/a.md")
        lines = "c => {const r = new Range(); r.selectNodeContents(c); return r.getClientRects().length}"
        assert page.get_by_role("cell", name="1234567.891").evaluate(lines) == 1
        with page.expect_download() as download:
            page.get_by_role("link", name="The template").click()
        assert download.value.path().read_text() == "Dear reader"


def test_a_settings_plot_keeps_a_phones_width_under_a_long_run_name(visit, control, tmp_path):
    (log := tmp_path / "results.tsv").write_bytes(log_of(("keep", "SHARD_COUNT 8 -> 16", 10)))
    control.cli("import", log, "--campaign", "plotted", "--run", LONG_NAME)
    with visit(viewport=PHONE) as page:
        page.goto("/ui/tried/setting?name=SHARD_COUNT")
        assert page.locator(".lanes p").bounding_box()["height"] < 30
        assert (
            0.7 * PHONE["width"] < page.locator(".lanes svg").first.bounding_box()["width"] < PHONE["width"]
        )


def test_a_phones_menu_opens_by_keyboard_and_the_chosen_theme_is_remembered(visit):
    with visit(viewport=PHONE, color_scheme="dark") as page:
        expect(page.get_by_role("navigation", name="Main")).to_be_hidden()
        for key in ("Tab", "Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        press(page, "Light or dark")
        page.get_by_role("link", name="Rigs").click()
        page.wait_for_url("/ui/rigs")
        expect(page.locator("html")).to_have_css("color-scheme", "light")


def test_the_admin_and_the_api_page_share_the_theme(visit):
    with visit(color_scheme="dark") as page:
        page.goto("/admin/")
        page.goto("/v1/docs")
        expect(page.locator("html")).to_contain_class("dark-mode")
        page.get_by_role("link", name="Back to Thermite").click()
        page.wait_for_url("/ui/*")
        press(page, "Light or dark")
        expect(page.locator("html")).to_have_css("color-scheme", "light")


@pytest.mark.parametrize(
    ("viewport", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")], ids=["desktop", "phone"]
)
def test_every_page_fits_its_screen_and_has_no_serious_accessibility_violation(
    visit, control, rig, research, viewport, scheme
):
    attempt = control.owner.get("/v1/kb/items", campaign=LONG_NAME, kind="attempt")["items"][0]["id"]
    paths = [
        *("knowledge?q=loop+script+vector", "tried?q=unroll+the+loop", "import", f"items/{attempt}"),
        *("campaigns", "new-campaign", f"campaigns/{LONG_NAME}", "runs", "runs/1", "runs/1/attempts"),
        *("runs/2", "runs/2/journal", "runs/2/live", "runs/2/briefing"),
        *("rigs", "commands", f"commands/{rig.pending()[0]['envelope']['id']}", "tokens", "audit", "connect"),
        *("colleagues", "runs/2/items", "settings/alerts"),
        *("overview", "overview/lm", "overview/lm/ideas", "overview/lm/ideas/drop-the-mask"),
        *("settings/providers/mcp-servers", "workspace", "workspace/knowledge/a.md", "../login"),
    ]
    axe, faults = Axe(), []
    with visit(viewport=viewport, color_scheme=scheme) as page:
        for path in paths:
            assert page.goto(f"/ui/{path}").status == 200
            for width in (*NARROW, viewport["width"]):
                page.set_viewport_size({**viewport, "width": width})
                if page.evaluate("document.documentElement.scrollWidth") > width:
                    faults.append((path, f"wider than {width} px"))
            faults += [
                (path, violation["id"], violation["nodes"][0]["html"])
                for violation in axe.run(page).response["violations"]
                if violation["impact"] in ("serious", "critical")
            ]
    assert faults == []


def test_after_back_the_search_form_agrees_with_the_results(visit):
    with visit() as page:
        page.goto("/ui/knowledge?q=unroll")
        page.get_by_label("Words").fill("prefetch")
        page.get_by_label("Kind").select_option("note")
        page.get_by_label("Include retracted items").check()
        page.get_by_label("Words").press("Enter")
        page.wait_for_url("**kind=note*")
        page.go_back()
        expect(page.locator("#results mark").first).to_have_text("unroll", ignore_case=True)
        for restored_from_memory in (False, True):
            if restored_from_memory:  # Playwright turns the browser's own page cache off
                page.get_by_label("Kind").select_option("note")
                page.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', {persisted: true}))")
            expect(page.get_by_label("Words")).to_have_value("unroll")
            expect(page.get_by_label("Kind")).to_have_value("")
            expect(page.get_by_label("Include retracted items")).not_to_be_checked()


def test_the_admins_health_page_fits_a_phone(visit):
    with visit(viewport=PHONE) as page:
        assert page.goto("/admin/health/").status == 200
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_runs_largest_win_gets_two_lines(visit, rig):
    rig.report(
        created("wordy-1", "wordy"),
        event("attempt_recorded", "a-1", run="wordy-1", lane="lane-1", hypothesis="a long story " * 20),
        event("verdict", "a-1", run="wordy-1", verdict="win", delta=0.1),
    )
    with visit() as page:
        page.goto("/ui/overview/wordy?since=all")
        lines = "box => box.clientHeight / parseFloat(getComputedStyle(box).lineHeight)"
        assert round(page.locator(".win > div").evaluate(lines)) == 2
