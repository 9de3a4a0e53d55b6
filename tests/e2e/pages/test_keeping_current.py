import contextlib
import re
import sqlite3

import pytest
from playwright.sync_api import expect

from tests.cast import created, event, note
from tests.e2e.browser import press

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]


def test_live_lines_arrive_by_themselves_and_a_run_is_closed_after_asking(visit, rig):
    rig.report(created("live-1", "live"))
    with visit() as page:
        page.clock.install()
        page.goto("/ui/runs")
        page.get_by_role("link", name="live-1").click()
        page.get_by_role("link", name="Live", exact=True).click()
        page.wait_for_url("**/live")
        rig.report(note("live-1", 1, "It just happened"))
        page.clock.run_for(5000)
        expect(page.get_by_text("noted (lesson): It just happened")).to_be_visible()
        press(page, "Close…")
        page.get_by_label("Reason").fill("enough")
        press(page, "Close the run")
        expect(page.get_by_text("live-1 will be closed")).to_be_visible()
        expect(page).to_have_url(re.compile("/live$"))
        rig.report(event("run_status", "live-1", status="closed"))
        page.clock.run_for(5000)
        expect(page.locator("#run-heading .badge")).to_have_text("closed")
    assert rig.pending()[-1]["envelope"]["payload"] == {"run": "live-1", "reason": "enough"}


def rewrite(control, statement):
    """Stands in for the passing of time."""
    with contextlib.closing(sqlite3.connect(control.folder / "control.sqlite3", timeout=30)) as store, store:
        store.execute(statement)


def test_open_pages_follow_a_run_and_say_when_control_is_unreachable(visit, control):
    rig = control.enrol("rig-open")
    rig.report(created("open-1", "open"))
    with visit() as page:
        page.clock.install()
        page.goto("/ui/runs?campaign=open")
        run = page.get_by_role("link", name="open-1").get_attribute("href")
        tried = {"run": "open-1", "lane": "lane-1", "hypothesis": "A fresh attempt"}
        news = {
            run: event("experiment_added", "open-1", id="x-1", title="A fresh experiment", by="planner"),
            f"{run}/attempts": event("attempt_recorded", "a-1", **tried),
            f"{run}/journal": note("open-1", 1, "A fresh note"),
            "/ui/runs": created("fresh-1", "open"),
            "/ui/campaigns/open": created("fresh-2", "open"),
        }
        for url, happening in news.items():
            page.goto(url)
            shown = page.locator("[data-polls]").get_by_text(re.compile("fresh"))
            before = shown.count()
            rig.report(happening)
            page.clock.run_for(5000)
            expect(shown).not_to_have_count(before)

        for offline in (True, False):
            page.context.set_offline(offline)
            page.clock.run_for(5000)
            expect(page.get_by_text("Control is unreachable")).to_be_visible(visible=offline)


def test_an_away_rig_is_marked_and_its_expired_commands_are_sent_again(visit, control):
    rig = control.enrol("rig-gone")
    rig.report(created("gone-1", "gone"))
    with visit() as page:
        page.clock.install()
        page.goto("/ui/rigs")
        rewrite(control, "UPDATE kb_rig SET last_seen_at = '2020-01-01 00:00:00' WHERE name = 'rig-gone'")
        page.clock.run_for(5000)
        expect(page.get_by_role("row", name="rig-gone")).to_contain_text("away")

        page.goto("/ui/campaigns/gone")
        expect(page.locator("#runs")).to_contain_text("rig is away")
        page.get_by_label("Rig", exact=True).select_option(label="rig-gone (away)")
        press(page, "Start the run")
        page.get_by_role("link", name="gone-1").click()
        press(page, "Pause")
        expect(page.get_by_text("Pause run waits for the rig.")).to_be_visible()

        rewrite(control, "UPDATE briefings_command SET expires_at = '2020-01-01' WHERE run = 'gone-1'")
        rewrite(control, "UPDATE briefings_command SET status = 'expired' WHERE run = 'gone-2'")
        page.clock.run_for(5000)
        expect(page.get_by_text("before rig-gone fetched it")).to_be_visible()
        press(page, "Send again")
        expect(page.get_by_text("Pause run waits for the rig.")).to_be_visible()
        page.goto("/ui/campaigns/gone")
        expect(page.locator("#runs")).to_contain_text("gone-2 expired")
        press(page, "Send again")
        expect(page.locator("#runs")).to_contain_text("gone-2 waiting")
    assert [command["envelope"]["kind"] for command in rig.pending()] == ["pause_run", "assign_campaign"]
