"""The rows on what the owner does: a grant, and pages, over HTTP and signed in."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import httpx2

from benchmarks.speed.corpus import CAMPAIGNS
from benchmarks.speed.figures import Figure, in_turns, timed
from benchmarks.speed.lab import Lab, new_name
from benchmarks.speed.programs import Control

PAGES = {
    "the Knowledge page": "/ui/knowledge",
    "a campaign's page": f"/ui/campaigns/{CAMPAIGNS[0]}",
    "the admin's item list": "/admin/kb/item/",
}
SAMPLES = 15  # for each round


def pages(lab: Lab) -> Iterator[Figure]:
    with ExitStack() as stack:
        setups = lab.setups(tenths=True)
        controls = dict(zip(setups, stack.enter_context(lab.serve_all(setups)), strict=True))
        rounds, reader = SAMPLES * lab.rounds, f"reader-{new_name()}"
        browsers = {}
        for setup, control in controls.items():
            control.owner.post("/v1/campaigns", {"campaign": reader, "mode": "hill_climb"})
            browsers[setup] = stack.enter_context(httpx2.Client(base_url=control.url, timeout=120))
            _sign_in(browsers[setup], password=(control.folder / "owner-password").read_text().strip())
        grants = {setup: partial(_grant, control, reader) for setup, control in controls.items()}
        yield from lab.beside_a_tenth("granting a folder", "ms", in_turns(grants, rounds=rounds))
        for work, path in PAGES.items():
            visits = {setup: partial(timed, _visit, browser, path) for setup, browser in browsers.items()}
            yield from lab.beside_a_tenth(work, "ms", in_turns(visits, rounds=rounds))


def _grant(control: Control, reader: str) -> float:
    path = f"/v1/campaigns/{reader}/reads/{CAMPAIGNS[0]}"
    seconds = timed(control.owner.request, "PUT", path)
    control.owner.request("DELETE", path)
    return seconds


def _sign_in(browser: httpx2.Client, *, password: str) -> None:
    _visit(browser, "/admin/login/")
    form = {"username": "owner", "password": password, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    browser.post("/admin/login/", data=form)


def _visit(browser: httpx2.Client, path: str) -> None:
    browser.get(path).raise_for_status()  # also for a redirect, as to the sign-in page
