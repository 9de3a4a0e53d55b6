import functools

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from kb.protocol.briefing import background_section
from kb.protocol.signing import verifies
from tests import example
from tests.cast import assignment, created, note
from tests.e2e.browser import DESKTOP, PHONE, chromium, signed_in
from tests.e2e.control import Control
from tests.pages import SCRIPT, scripted_run

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]

LONG_NAME = "w" * 64
SEARCH = "Search past experiments, findings and notes"


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    (folder / "knowledge").mkdir()
    (folder / "knowledge/a.md").write_text(
        f"---\nsummary: {'W' * 300}\ntags: [a]\n---\n# One\n|a|\n|-:|\n|{SCRIPT}|"
    )
    with Control(folder / "control", THERMITE_WORKSPACE_DIR=str(folder)) as running:
        yield running


@pytest.fixture(scope="module")
def rig(control):
    rig = control.enrol("rig-c")
    rig.report(*example.events())
    payload = assignment(LONG_NAME, LONG_NAME, queue=[{"title": "W" * 200, "details": SCRIPT}])
    control.owner.post("/v1/commands", {"rig": "rig-c", "kind": "assign_campaign", "payload": payload})
    rig.report(*scripted_run(LONG_NAME, LONG_NAME))
    return rig


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser, control, rig, request):
    return functools.partial(signed_in, browser, control, request.node.name)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def campaign_that_reads_the_example(page, name):
    page.goto("/ui/new-campaign")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Goal").fill("Make the sum faster")
    press(page, "Save campaign")
    page.get_by_label("Add a folder").select_option("sum-speed")
    press(page, "Add")
    expect(page.get_by_text(f"{name}’s agents may now read sum-speed’s folder.")).to_be_visible()


def start(page, rig):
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


def test_with_agents_off_past_research_is_hidden_and_not_sent(visit, rig):
    with visit() as page:
        campaign_that_reads_the_example(page, "a-try")
        page.get_by_role("checkbox", name="Final report").check()
        page.get_by_role("switch", name="Agents").uncheck()
        expect(page.get_by_text("From past research", exact=True)).to_be_hidden()
        assert start(page, rig)["envelope"]["payload"]["agents"] is False
        expect(page.get_by_text("what you ticked was left out")).to_have_count(0)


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
    assert rig.pending()[-1]["envelope"]["payload"] == {"run": "live-1", "reason": "enough"}


def test_a_long_upload_shows_its_progress(visit):
    rows = "".join(f"{3 + number}\tdiscard\tidea {number}\n" for number in range(2600))
    log = f"loss\tstatus\tdescription\n2\tkeep\tbaseline\n{rows}".encode()
    with visit() as page:
        page.get_by_role("link", name="Import", exact=True).click()
        page.get_by_label("Log file").set_input_files(
            {"name": "long.tsv", "mimeType": "text/plain", "buffer": log}
        )
        page.get_by_label("Campaign").fill("long")
        with page.expect_response("**/ui/import", timeout=120_000) as first_step:
            page.get_by_role("button", name="Import").click()

        assert "2,500 of 2,601 rows…" in first_step.value.text()
        expect(page.get_by_text("Added 2,601 of 2,601 rows")).to_be_visible(timeout=120_000)


def test_a_phones_menu_opens_by_keyboard_and_the_chosen_theme_is_remembered(visit):
    with visit(viewport=PHONE, color_scheme="dark") as page:
        expect(page.get_by_role("navigation", name="Main")).to_be_hidden()
        for key in ("Tab", "Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        press(page, "Light or dark")
        page.get_by_role("link", name="Rigs").click()
        page.wait_for_url("/ui/rigs")
        expect(page.locator("html")).to_have_css("color-scheme", "light")


@pytest.mark.parametrize(
    ("viewport", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")], ids=["desktop", "phone"]
)
def test_every_page_fits_its_screen_and_has_no_serious_accessibility_violation(
    visit, control, rig, viewport, scheme
):
    attempt = control.owner.get("/v1/kb/items", campaign=LONG_NAME, kind="attempt")["items"][0]["id"]
    paths = [
        *("knowledge?q=loop+script+vector", "tried?q=unroll+the+loop", "import", f"items/{attempt}"),
        *("campaigns", "new-campaign", f"campaigns/{LONG_NAME}", "runs", "runs/1", "runs/1/attempts"),
        *("runs/2", "runs/2/journal", "runs/2/live", "runs/2/briefing"),
        *("rigs", "commands", f"commands/{rig.pending()[0]['envelope']['id']}", "tokens", "audit", "connect"),
        *("settings/providers/mcp-servers", "workspace", "workspace/knowledge/a.md", "../login"),
    ]
    axe, faults = Axe(), []
    with visit(viewport=viewport, color_scheme=scheme) as page:
        for path in paths:
            assert page.goto(f"/ui/{path}").status == 200
            if page.evaluate("document.documentElement.scrollWidth") > viewport["width"]:
                faults.append((path, "wider than the screen"))
            faults += [
                (path, violation["id"], violation["nodes"][0]["html"])
                for violation in axe.run(page).response["violations"]
                if violation["impact"] in ("serious", "critical")
            ]
    assert faults == []
