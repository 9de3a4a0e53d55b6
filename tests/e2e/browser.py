"""A real browser: Playwright on the Chromium that is on PATH."""

import contextlib
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

RESULTS = Path("test-results")
DESKTOP = {"width": 1280, "height": 900}
PHONE = {"width": 375, "height": 740}

expect.set_options(timeout=20_000)


@contextlib.contextmanager
def chromium():
    """Leave it before any test that uses the ORM: Django refuses to run beside Playwright's event loop."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("needs Chromium on PATH")
    with (
        sync_playwright() as playwright,
        contextlib.closing(playwright.chromium.launch(executable_path=program)) as browser,
    ):
        yield browser


@contextlib.contextmanager
def signed_in(browser, control, name, **options):
    """The signed-in owner's page. A script's error or a blocked resource fails, and leaves a screenshot."""
    with browser.new_context(base_url=control.url, **{"viewport": DESKTOP, **options}) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and errors.append(said.text))
        try:
            page.goto("/")
            page.get_by_label("Username").fill("owner")
            page.get_by_label("Password").fill(control.password)
            page.get_by_role("button", name="Sign in").click()
            page.wait_for_url("/ui/knowledge")
            yield page
            assert errors == []
        except BaseException:
            page.screenshot(path=RESULTS / f"{re.sub(r'[^A-Za-z0-9_]+', '-', name)}.png", full_page=True)
            raise
