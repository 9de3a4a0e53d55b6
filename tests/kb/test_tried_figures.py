"""Holds Tried's figures on logs written for the project, and on public logs where they are at hand."""

import os
from pathlib import Path

import pytest

import benchmarks
from benchmarks.asked import figures
from benchmarks.logs import Logs, lines_of
from benchmarks.repeats import repeats

OWN = Path(benchmarks.__file__).with_name("repeats_data")
DATA = os.environ.get("THERMITE_TEST_DATA")


def test_the_tally_is_precise_and_an_untried_idea_gets_none(db):
    found = figures(Logs(OWN / "logs"), lines_of(OWN / "asked.jsonl"))
    assert found["precision"] >= 0.95
    assert found["untried, no tally"] == 1
    assert found["recall"] >= 0.6
    assert found["top five"] >= 0.9


@pytest.mark.skipif(not DATA, reason="needs THERMITE_TEST_DATA")
def test_ideas_are_found_in_public_logs(db):
    logs = Logs(Path(DATA, "logs"))
    asked = figures(logs, lines_of(Path(DATA, "asked.jsonl")))
    assert asked["precision"] >= 0.85
    assert asked["untried, no tally"] >= 0.85
    assert asked["top five"] >= 0.88
    again = repeats(logs, lines_of(Path(DATA, "repeats.jsonl")))
    assert again["hit@1"] >= 0.74
    assert again["hit@5"] >= 0.86
