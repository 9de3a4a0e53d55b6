import random

import pytest
from playwright.sync_api import expect

from tests.e2e.browser import PHONE, press
from tests.sync.imports.logs import table

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]


def preview(page, log, campaign):
    page.goto("/ui/import")
    page.get_by_label("Log file").set_input_files(log)
    page.get_by_label("Campaign").fill(campaign)
    press(page, "Preview")


@pytest.mark.parametrize("scripts", [True, False])
def test_a_reading_is_changed_and_confirmed_on_a_phone(visit, tmp_path, scripts):
    (log := tmp_path / "results.tsv").write_text(table())
    with visit(viewport=PHONE, java_script_enabled=scripts) as page:
        preview(page, log, f"phone-{scripts}".lower())
        expect(page.get_by_role("heading", name="Preview of results.tsv")).to_be_in_viewport()
        page.get_by_label("Direction").select_option("higher")
        if not scripts:
            press(page, "Preview again")
        expect(page.get_by_text("val_loss, higher is better")).to_be_visible()
        press(page, "Import")
        expect(page.get_by_text("Added 7 of 7 rows")).to_be_in_viewport()


def test_a_long_upload_is_chosen_once_and_shows_its_progress(visit, tmp_path):
    rows = "".join(f"{3 + number}\tdiscard\tidea {number}\n" for number in range(2600))
    padding = random.Random(0).randbytes(1_600_000).hex("\n", 40_000).replace("\n", "\n# ")
    (log := tmp_path / "long.tsv").write_text(
        f"loss\tstatus\tdescription\n2\tkeep\tbaseline\n{rows}# {padding}"
    )
    with visit() as page:
        preview(page, log, "long")
        expect(page.locator("[name=carried]")).to_have_value("")
        with page.expect_response("**/ui/import", timeout=120_000) as first_step:
            press(page, "Import")
        assert "2,500 of 2,601 rows…" in first_step.value.text()
        expect(page.get_by_text("Added 2,601 of 2,601 rows")).to_be_visible(timeout=120_000)


def test_an_upload_past_the_limit_gets_a_page(visit, tmp_path):
    with (tmp_path / "huge.tsv").open("wb") as huge:
        huge.truncate(40 * 2**20)
    with visit() as page:
        preview(page, huge.name, "huge")
        expect(page.get_by_role("heading", name="That file is too large")).to_be_visible()
