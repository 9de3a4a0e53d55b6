import csv
import io
import json

import pytest

from tests.kb.overview.logs import retract
from tests.kb.tries import report_run

FORMULAS = ["=1+1", "+SUM(A1:A9)", "-2+3 is faster", "@cmd", "\t=1+2", " \n=1+3", "\uff1d1+4"]


def rows(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_it_has_one_row_for_each_try(owner, nights):
    exported = rows(owner.get("/v1/kb/tries.csv", headers={"Accept": "text/csv"}))

    assert len(exported) == 9
    first = exported[0]
    assert [first[name] for name in ("campaign", "run", "title", "outcome")] == [
        *("api", "monday", "POOL_SIZE 8 -> 16", "won")
    ]
    assert (float(first["metric"]), float(first["delta"])) == (90, pytest.approx(0.1))
    assert json.loads(first["changes"]) == [{"setting": "POOL_SIZE", "before": "8", "after": "16"}]
    assert float(exported[1]["delta"]) < 0  # a negative number is no formula


def test_a_text_that_starts_like_a_formula_stays_text(owner, ui, rig):
    report_run(rig, "r1", *FORMULAS, 'say "降低", then stop')

    for response in (owner.get("/v1/kb/tries.csv"), ui.get("/ui/tries.csv")):
        *formulas, plain = rows(response)
        for name in ("title", "description"):
            assert [row[name] for row in formulas] == [f"'{text.strip()}" for text in FORMULAS]
        assert plain["title"] == 'say "降低", then stop'
    assert json.loads(owner.get("/v1/kb/tries.jsonl").text.splitlines()[0])["title"] == "=1+1"


def test_a_retracted_try_is_left_out_and_what_rests_on_it_is_marked(owner, nights):
    retract(owner, "cache the templates")

    monday = [row for row in rows(owner.get("/v1/kb/tries.csv")) if row["run"] == "monday"]

    assert [row["title"] for row in monday if row["doubted"] == "True"] == ["TIMEOUT 30 -> 5"]
    assert len(monday) == 4
