"""One clone takes over another's win and reads its lesson."""

import contextlib

import pytest
from typer.testing import CliRunner

from thermite.cli import remote
from thermite.cli.main import app

pytestmark = pytest.mark.e2e


def test_a_ported_win_records_its_source_and_its_idea_with_no_trailer_typed(lab):
    first, second = lab.clone("gpu 1"), lab.clone("gpu 2")
    first.log(
        first.commit("bolder steps\n\nIdea: raise the matrix LR", first.edit("0.04", "0.06")),
        1.8,
        "keep",
        "bolder steps",
    )
    first.log(first.commit("gelu", first.edit("relu(x)", "relu(x) * x")), 1.7, "keep", "gate")
    second.log(second.commit("other", second.edit("relu(x)", "-relu(x)")), 1.95, "keep", "negate")
    tries = lab.attempts(5)
    win, clash = (str(tries[title]["id"]) for title in ("bolder steps", "gate"))
    note = first.json("note", "--about", f"#{win}", "Bolder steps need the warmup.")
    assert (note["run"], note["by"].partition(":")[0]) == (tries["gate"]["run"], "loop")
    assert "Bolder steps need the warmup." in second.thermite("brief")

    with contextlib.chdir(second.path):
        refused = CliRunner().invoke(app, ["port", win, clash])
    assert (refused.exit_code, second.git("status", "--porcelain", "-uno")) == (1, "")
    assert f"#{clash} was not ported" in refused.stderr
    assert "+    return relu(x) * x" in refused.stdout

    assert second.json("port", win)["trailers"] == [
        f"Ported-from: {win}",
        f"Idea: {tries['bolder steps']['ideas'][0]}",
    ]
    second.git("add", "-A", ":!results.tsv")
    second.log(second.commit("from the other machine", {}), 1.75, "keep", "from the other machine")
    assert second.git("show", "--name-only", "--format=") == "train.py"
    new = lab.attempts(6)["from the other machine"]
    assert (new["idea"]["ported_from"], new["ideas"]) == ([int(win)], tries["bolder steps"]["ideas"])


def test_a_loop_ports_code_from_a_granted_campaign_with_its_own_token(lab, monkeypatch):
    first, second = lab.clone("gpu 1"), lab.clone("gpu 2", attach=False)
    first.log(first.commit("gelu", first.edit("relu(x)", "x.gelu()")), 1.7, "keep", "gelu")
    win = str(lab.attempts(2)["gelu"]["id"])
    second.thermite("attach", "--campaign", "sibling")
    lab.control.cli("kb", "grant", "sibling", lab.campaign)
    monkeypatch.setenv("THERMITE_CONTROL_DIR", str(lab.folder / "no control here"))
    remote.control.cache_clear()
    assert "+    return x.gelu()" in second.json("port", win)["diff"]
