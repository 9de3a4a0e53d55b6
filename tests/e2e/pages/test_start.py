import pytest
from playwright.sync_api import expect

from kb.protocol.briefing import background_section
from kb.protocol.signing import verifies
from tests.e2e.browser import press, signed_in
from tests.e2e.control import Control
from tests.pages import LONG_NAME

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]

SEARCH = "Search past experiments, findings and notes"


def campaign_that_reads_the_example(page, name):
    page.goto("/ui/new-campaign")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Goal").fill("Make the sum faster")
    press(page, "Save campaign")
    page.get_by_label("Add a folder").select_option("sum-speed")
    press(page, "Add")
    expect(page.get_by_text(f"{name}’s agents may now read sum-speed’s folder.")).to_be_visible()


def start(page, rig):
    page.get_by_label("Rig", exact=True).select_option(rig.name)
    press(page, "Start the run")
    expect(page.get_by_role("status").filter(has_text="Started")).to_be_visible()
    return rig.pending()[-1]


@pytest.mark.parametrize("script", [True, False], ids=["with-script", "without"])
def test_granting_ticking_and_starting_gives_the_rig_a_signed_queue_and_briefing(visit, rig, script):
    name = f"next-{int(script)}"
    with visit(java_script_enabled=script) as page:
        campaign_that_reads_the_example(page, name)
        offered = page.locator("#past-results ul").first.get_by_role("checkbox")
        for words, title in [
            ("sixteen accumulators", "Unroll the loop by 16"),
            ("arithmetic", "Memory sets"),
        ]:
            page.get_by_placeholder(SEARCH).fill(words)
            page.get_by_placeholder(SEARCH).press("Enter")
            expect(offered).to_have_count(1)
            page.get_by_role("checkbox", name=title).check()
        expect(page.get_by_role("checkbox", name="Unroll the loop by 16")).to_be_checked()
        if not script:
            press(page, "Preview the brief")
        expect(page.locator("pre.brief")).to_contain_text("Memory sets the limit")
        previewed = page.locator("pre.brief").text_content()
        command = start(page, rig)

    key = rig.client.get("/v1/control/key")["public_key"]
    assert verifies(command["envelope"], signature=command["signature"], public_pem=key)
    payload = command["envelope"]["payload"]
    assert payload["run"] == f"{name}-1"
    (queued,) = payload["queue"]
    assert (queued["title"], queued["from"]) == ("Unroll the loop by 16", {"run": "sum-1", "id": "x-0001"})
    assert queued["details"].endswith(
        "In sum-1 (sum-speed) it was tried: attempt a-11110003 (submitted), regress (-3.10%)."
    )
    (briefed,) = payload["briefing"]
    assert briefed["from"] == {"campaign": "sum-speed", "run": "sum-1", "kind": "finding", "ref": "f-1"}
    assert briefed["text"].startswith("Memory sets the limit")
    assert previewed == background_section([briefed])


def test_it_searches_300_ms_after_typing_stops_and_keeps_a_tick_made_meanwhile(visit):
    with visit() as page:
        page.clock.install(time=0)
        page.goto("/ui/campaigns/sum-speed")
        page.clock.pause_at(3600)
        held = []
        page.route("**/ui/campaigns/sum-speed", lambda route: held.append(route), times=1)
        page.get_by_placeholder(SEARCH).press_sequentially("threads")
        page.clock.run_for(299)
        page.wait_for_timeout(200)
        assert held == []
        with page.expect_request("**/ui/campaigns/sum-speed"):
            page.clock.run_for(1)
        page.get_by_role("checkbox", name="Final report").check()
        held[0].continue_()
        expect(page.locator("#past-results").get_by_role("checkbox")).to_have_count(2)
        expect(page.get_by_role("checkbox", name="Final report")).to_be_checked()


def test_an_unticked_suggestion_leaves_the_brief(visit, rig):
    with visit() as page:
        campaign_that_reads_the_example(page, "suggested")
        press(page, "Suggest a briefing")
        brief = page.locator("pre.brief")
        expect(brief).to_contain_text("Time every change")
        page.locator("#suggestions").get_by_role("checkbox", name="Time every change").uncheck()
        expect(brief).not_to_contain_text("Time every change")
        previewed = brief.text_content()
        assert background_section(start(page, rig)["envelope"]["payload"]["briefing"]) == previewed


def test_one_press_queues_the_top_suggestions_and_a_reload_keeps_them(visit, rig):
    with visit() as page:
        campaign_that_reads_the_example(page, "topmost")
        press(page, "Queue the top five")
        expect(page.locator("#preview li").first).to_contain_text("Suggested:")
        count = page.locator("#next :checked").count()
        page.reload()
        expect(page.locator("#next :checked")).to_have_count(count)
        assert len(start(page, rig)["envelope"]["payload"]["queue"]) == count


def test_with_agents_off_past_research_is_hidden_and_not_sent(visit, rig):
    with visit() as page:
        campaign_that_reads_the_example(page, "a-try")
        page.get_by_role("checkbox", name="Final report").check()
        page.get_by_role("switch", name="Agents").uncheck()
        expect(page.get_by_text("From past research", exact=True)).to_be_hidden()
        assert start(page, rig)["envelope"]["payload"]["agents"] is False
        expect(page.get_by_text("what you ticked was left out")).to_have_count(0)


def test_a_draft_outlives_a_reload_a_change_of_folders_and_back_and_starts_once(visit, rig):
    with visit() as page:
        campaign_that_reads_the_example(page, "drafted")
        page.get_by_label("Rig", exact=True).select_option(rig.name)
        page.get_by_label("Direction").fill("Try wider loads")
        page.get_by_placeholder(SEARCH).fill("arithmetic")
        expect(page.locator("#past-results").get_by_role("checkbox")).to_have_count(1)
        page.get_by_role("checkbox", name="Memory sets").check()

        def change_folders():
            page.get_by_label("Add a folder").select_option(LONG_NAME)
            press(page, "Add")
            expect(page.get_by_text("may now read")).to_be_visible()

        def leave_and_go_back():
            page.goto("/ui/runs")
            page.go_back()

        for mishap in (page.reload, change_folders, leave_and_go_back):
            mishap()
            expect(page.locator("pre.brief")).to_contain_text("Memory sets the limit")
            expect(page.get_by_label("Direction")).to_have_value("Try wider loads")
            expect(page.locator("#past-results :checked")).to_have_count(1)

        previewed = page.locator("pre.brief").text_content()
        page.get_by_role("button", name="Start the run").dblclick()
        expect(page.get_by_text("Started drafted-1.")).to_be_visible()
        page.reload()
        expect(page.get_by_label("Direction")).to_have_value("")
    payloads = [command["envelope"]["payload"] for command in rig.pending()]
    (started,) = (payload for payload in payloads if payload["run"].startswith("drafted"))
    assert (started["direction"], background_section(started["briefing"])) == ("Try wider loads", previewed)


def test_a_tick_that_the_preview_never_showed_does_not_start(visit):
    with visit() as page:
        campaign_that_reads_the_example(page, "unseen")
        page.route("**/ui/campaigns/unseen", lambda route: route.abort(), times=1)
        page.get_by_role("checkbox", name="Final report").check()
        expect(page.get_by_text("Control did not answer")).to_be_visible()
        press(page, "Start the run")
        expect(page.get_by_text("Not started. What the run would start with has changed.")).to_be_visible()
        expect(page.locator("pre.brief")).to_contain_text("From report final")


def test_a_draft_from_before_any_rig_leaves_the_runs_name_empty(browser, tmp_path):
    with Control(tmp_path / "control") as empty, signed_in(browser, empty, "no-rig") as page:
        page.goto("/ui/new-campaign")
        page.get_by_label("Name").fill("first")
        press(page, "Save campaign")
        page.get_by_label("Direction").fill("Make it faster")
        empty.enrol("rig-new")
        page.reload()
        expect(page.get_by_label("Direction")).to_have_value("Make it faster")
        expect(page.get_by_label("Run name")).to_have_value("")
