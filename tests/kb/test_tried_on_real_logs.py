import json
import os
from pathlib import Path

import pytest

from benchmarks.repeats import Logs, repeats

DATA = os.environ.get("THERMITE_TEST_DATA")


@pytest.mark.skipif(not DATA, reason="needs THERMITE_TEST_DATA")
def test_ideas_are_found_where_another_log_tried_them(db):
    lines = Path(DATA, "repeats.jsonl").read_text("utf-8").splitlines()
    figures = repeats(Logs(Path(DATA, "logs")), [json.loads(line) for line in lines])
    assert figures["hit@1"] >= 0.75
    assert figures["hit@5"] >= 0.92
