import re

import pytest
from playwright.sync_api import expect

from tests.e2e.browser import press, sign_in
from tests.pages import LONG_NAME

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]


@pytest.mark.parametrize("script", [True, False], ids=["with-script", "without"])
def test_reloading_after_a_new_secret_makes_no_other(visit, control, script):
    name = f"once-{int(script)}"

    def secret_after_reloading():
        (secret,) = set(re.findall(r"thm_[\w-]{40,}", page.locator(".secret pre").text_content()))
        page.reload()
        expect(page.locator(".secret, .notice.error:visible")).to_have_count(0)
        return secret

    before = len(control.owner.get("/v1/tokens")["tokens"])
    with visit(java_script_enabled=script) as page:
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/ui/rigs")
        page.get_by_label("Name").fill(name)
        press(page, "Enrol")
        secret_after_reloading()
        page.get_by_role("row", name=name).get_by_role("button", name="New token").click()
        assert control.client(secret_after_reloading()).get("/v1/control/key")

        page.goto("/ui/tokens")
        page.get_by_label("Name").fill(name)
        page.get_by_label("Role").select_option("viewer")
        page.get_by_label("sum-speed").check()
        # Without the script, the second click's answer would replace the one that holds the secret.
        page.get_by_role("button", name="Make the token").click(click_count=1 + script)
        folders = control.client(secret_after_reloading()).get("/v1/kb/folders")["folders"]
        assert [folder["campaign"] for folder in folders] == ["sum-speed"]

        page.goto("/ui/connect")
        page.get_by_label("Campaign").fill(name)
        press(page, "Make the line to paste")
        expect(page.locator(".secret pre")).to_contain_text(f"thermite attach --campaign {name}")
        secret_after_reloading()
    assert len(control.owner.get("/v1/tokens")["tokens"]) == before + 3


def test_a_taken_name_is_refused_and_a_removed_server_leaves_the_next_version(visit):
    with visit() as page:
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/ui/settings/providers/mcp-servers")
        for label, text in {"Name": "Wiki", "Address": "https://example.org", "Its value": "hush"}.items():
            page.get_by_label(label).fill(text)
        press(page, "Add")
        expect(page.get_by_text("Enter it again")).to_be_visible()
        page.get_by_label("Name").fill("wiki")
        press(page, "Add")
        for goal in ("The first goal", "Another goal"):
            page.goto("/ui/new-campaign")
            page.get_by_label("Name").fill("taken")
            page.get_by_label("Goal").fill(goal)
            page.get_by_label("worker").check()
            press(page, "Save campaign")
        expect(page.get_by_text("There is a campaign named taken already")).to_be_visible()

        page.goto("/ui/settings/providers/mcp-servers")
        press(page, "Remove")
        expect(page.get_by_text("Removed wiki.")).to_be_visible()
        page.goto("/ui/campaigns/taken")
        expect(page.locator("main")).not_to_contain_text("wiki")
        page.get_by_role("link", name="version 2").click()
        expect(page.get_by_role("row", name="version 1")).to_contain_text("MCP server wiki")
        expect(page.get_by_text("The first goal")).to_have_count(2)


def test_a_colleague_signs_in_with_the_password_that_was_shown_and_sees_one_folder(visit):
    with visit() as page:
        page.get_by_role("link", name="Settings", exact=True).click()
        page.get_by_role("link", name="Colleagues").click()
        page.get_by_label("Username").fill("guest")
        page.get_by_label("sum-speed").check()
        press(page, "Add")
        password = page.locator(".secret pre").text_content()
        page.context.clear_cookies()
        sign_in(page, "guest", password)
        page.get_by_role("link", name="Campaigns").click()
        expect(page.locator("tbody a")).to_have_text(["sum-speed"])
        page.get_by_role("link", name="sum-speed").click()
        expect(page.get_by_role("heading", name="Can read from")).to_be_visible()
        expect(page.locator("main").get_by_role("button")).to_have_count(0)

        with visit() as owners:
            owners.goto("/ui/colleagues")
            owners.get_by_role("row", name="guest").get_by_role("link").click()
            owners.get_by_label("sum-speed").uncheck()
            owners.get_by_label(LONG_NAME).check()
            press(owners, "Save")
            expect(owners.get_by_text("Saved what guest may look at.")).to_be_visible()
        # The page's own poll reloads it, at a moment that could cut short any script that the test ran there.
        expect(page.get_by_role("heading", name="Not found")).to_be_visible()
