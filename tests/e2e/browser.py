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

_sessions = {}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def sign_in(page, name, password):
    page.goto("/login")
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    press(page, "Sign in")
    page.wait_for_url("/ui/*")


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
            if control not in _sessions:  # checking a password takes a third of a second
                sign_in(page, "owner", control.password)
                _sessions[control] = context.cookies()
            context.add_cookies(_sessions[control])
            page.goto("/")
            yield page
            assert errors == []
        except BaseException:
            page.screenshot(path=RESULTS / f"{re.sub(r'[^A-Za-z0-9_]+', '-', name)}.png", full_page=True)
            raise
