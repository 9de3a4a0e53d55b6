"""One server and one browser for all the tests of the pages."""

import functools

import pytest

from tests import example
from tests.cast import assignment
from tests.e2e.browser import chromium, signed_in
from tests.e2e.control import Control
from tests.pages import LONG_NAME, SCRIPT, scripted_run

NOTE = f"""---
summary: {"W" * 300}
tags: [a]
---
# One
[The template](files/template.txt)

|run|tokens per second|validation loss|peak memory|wall time|a|
|-|-:|-:|-:|-:|-:|
|baseline|1234567.891|0.997900123|45060.2|325.9|{SCRIPT}|
"""


@pytest.fixture(scope="package")
def control(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    (folder / "knowledge/files").mkdir(parents=True)
    (folder / "knowledge/files/template.txt").write_text("Dear reader")
    (folder / "knowledge/a.md").write_text(NOTE)
    for number in range(40):
        (folder / f"knowledge/n{number}.md").write_text(NOTE)
    with Control(folder / "control", THERMITE_WORKSPACE_DIR=str(folder)) as running:
        yield running


@pytest.fixture(scope="package")
def rig(control):
    rig = control.enrol("rig-c")
    rig.report(*example.events())
    payload = assignment(LONG_NAME, LONG_NAME, queue=[{"title": "W" * 200, "details": SCRIPT}])
    control.owner.post("/v1/commands", {"rig": "rig-c", "kind": "assign_campaign", "payload": payload})
    rig.report(*scripted_run(LONG_NAME, LONG_NAME))
    far = control.enrol("w" * 40).name
    control.owner.post("/v1/commands", {"rig": far, "kind": "resume_run", "payload": {"run": LONG_NAME}})
    return rig


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser, control, rig, request):
    return functools.partial(signed_in, browser, control, request.node.name)
