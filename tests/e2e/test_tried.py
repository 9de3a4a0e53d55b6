"""Six questions that are easy to answer wrongly, asked in every place where one can ask."""

import os
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.cast import assignment, created
from tests.e2e.browser import chromium, signed_in
from tests.e2e.control import Control
from tests.e2e.mcp_client import Mcp
from tests.thermite.rig.cast import DirectRig, joined

pytestmark = pytest.mark.e2e

DATA = os.environ.get("THERMITE_TEST_DATA")
TWO = ("karpathy--autoresearch.tsv", "trevin-creator--autoresearch-mlx.tsv")
LOG = """\
commit	val_bpb	status	description
0a1b2c3	1.50	keep	baseline
1b2c3d4	1.70	discard	weight tying (one table for wte and lm_head)
2c3d4e5	0	crash	tied embeddings
3d4e5f6	1.49	keep	TIED_EMBED_LR=0.03
4e5f6a7	1.52	discard	DEPTH 8 -> 12
5f6a7b8	1.48	keep	reduce depth from 8 to 6
6a7b8c9	1.47	keep	compile the model
7b8c9d0	1.49	discard	wider model, dim 512 -> 768
8c9d0e1	1.48	discard	add 3% warmup
fa14910	1.46	keep	swap ReLU for a SiLU activation
9d0e1f2	1.47	discard	revert fa14910
0e1f2a3	1.47	discard	softcap 30 -> 10
1f2a3b4	1.45	keep	remove the logit softcap
"""


class Question(NamedTuple):
    q: str
    folder: str
    written: str  # its tally on LOG
    public: str  # and on the public logs


QUESTIONS = [
    Question(
        "tie the input and output embeddings",
        "all",
        "tried 2 times in 1 run: 0 won, 1 worse, 1 broke",
        "tried 5 times in 4 runs: 0 won, 3 worse, 2 broke",
    ),
    Question(
        "make the model deeper",
        "all",
        "tried 1 time in 1 run: 0 won, 1 worse",
        "tried 26 times in 5 runs: 1 won, 19 worse, 6 broke (5 within the noise)",
    ),
    Question(
        "add learning rate warmup",
        "two",
        "tried 1 time in 1 run: 0 won, 1 worse",
        "tried 3 times in 2 runs: 0 won, 3 worse (1 within the noise)",
    ),
    Question("use flash attention", "two", "nothing like it", "no sure match"),
    Question("use GELU activation", "two", "no sure match", "no sure match"),
    Question("remove softcap", "all", "tried 1 time in 1 run: 1 won", "tried 2 times in 2 runs: 2 won"),
]


@pytest.fixture(
    scope="module",
    params=[
        "written",
        pytest.param("public", marks=pytest.mark.skipif(not DATA, reason="needs THERMITE_TEST_DATA")),
    ],
)
def logs(request):
    return request.param


@pytest.fixture(scope="module")
def control(tmp_path_factory, logs):
    folder = tmp_path_factory.mktemp("tried")
    (folder / "results.tsv").write_text(LOG)
    every = two = [folder / "results.tsv"]
    if logs == "public":
        every = [path for path in Path(DATA, "logs").iterdir() if path.suffix != ".md"]
        two = [path for path in every if path.name in TWO]
    with Control(folder / "control") as running:
        for campaign, paths in {"all": every, "two": two}.items():
            running.cli("import", *paths, "--campaign", campaign)
        yield running


@pytest.fixture
def tallies(logs):
    return [getattr(question, logs) for question in QUESTIONS]


def test_on_the_command_line(control, tallies):
    said = [control.cli("kb", "tried", one.q, "-c", one.folder).stdout for one in QUESTIONS]
    assert [text.splitlines()[0] for text in said] == tallies


def test_over_mcp(control, tallies):
    mcp = Mcp(control, control.token)
    for one, tally in zip(QUESTIONS, tallies, strict=True):
        answer = mcp.call("kb_tried", q=one.q, campaigns=[one.folder])
        assert answer["tally"]["sentence"] == tally
        assert all(found["why"] and "body" not in found for found in answer["maybe"])
        check = mcp.call("kb_check", q=one.q, campaigns=[one.folder])["text"]
        assert f"\nTally: {tally}" in check
        assert len(check) <= 1500


def test_on_the_page(control, tallies):
    with chromium() as browser, signed_in(browser, control, "tried") as page:
        page.goto("/ui/tried")
        for one, tally in zip(QUESTIONS, tallies, strict=True):
            page.get_by_label("The idea").fill(one.q)
            page.get_by_label("Folder").select_option(one.folder)
            with page.expect_navigation():
                page.get_by_role("button", name="Ask").click()
            assert page.locator(".tally").text_content() == tally
        assert "Why: its words" in page.locator("main").inner_text()


@pytest.mark.parametrize("folder", ["all", "two"])
def test_in_a_trial(control, tallies, tmp_path, folder):
    feeder = control.enrol(f"rig-{folder}")
    command = {"rig": feeder.name, "kind": "assign_campaign", "payload": assignment("asking", folder)}
    control.owner.post("/v1/commands", command)
    feeder.report(created("asking", folder))
    rig = DirectRig(joined(tmp_path)).assign(campaign=folder)
    try:
        part = {"more": True, "next": 0}
        while part["more"]:
            part = feeder.feed("asking", part["next"])
            rig.receive(*part["items"], folders=[folder])
        lane = rig.trial()
        for one, tally in zip(QUESTIONS, tallies, strict=True):
            if one.folder == folder:
                assert rig.call(lane, "tried", idea=one.q)["tally"]["sentence"] == tally
                assert f"\nTally: {tally}" in rig.call(lane, "check", idea=one.q).text
    finally:
        rig.harness.close()
