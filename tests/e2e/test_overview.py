import csv
import json

import pytest

from tests.e2e.mcp_client import Mcp
from tests.kb.overview.logs import NIGHTS
from tests.kb.tries import log_of

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]


def test_the_command_line_and_mcp_tell_the_same_story(control, tmp_path):
    for run, rows in NIGHTS.items():
        (tmp_path / f"{run}.tsv").write_bytes(log_of(*rows))
    control.cli("import", *sorted(tmp_path.glob("*.tsv")), "--campaign", "api")
    mcp = Mcp(control, control.new_token("viewer"))
    dead_end = ": tried 2 times in 2 runs: 0 won, 2 worse"

    said = control.cli("kb", "summary", "--since", "12h").stdout
    assert said.startswith("9 tries in 2 runs since ")
    assert dead_end in said
    assert mcp.call("kb_summary")["dead_ends"] == control.owner.get("/v1/kb/summary")["dead_ends"] != []

    assert "monday.tsv (api) kept 16" in control.cli("kb", "setting", "pool", "size").stdout
    assert mcp.call("kb_setting", q="pool size")["settings"][0]["count"] == 3

    brief = control.cli("brief", "--campaign", "api").stdout
    assert ": tried at least 2 times in 2 runs: 0 won, 2 worse" in brief  # an untagged try may be a third
    assert brief.strip() == mcp.call("kb_brief", campaign="api")["text"]

    assert control.cli("next", "--campaign", "api").stdout.splitlines()[1].startswith("1. port #")
    assert mcp.call("kb_next", campaign="api")["next"][0]["title"] == "POOL_SIZE 8 → 16"
    assert control.cli("best", "--campaign", "api").stdout.startswith("Best: latency_ms 88 ")
    assert len(mcp.call("kb_best", campaign="api", run="tuesday.tsv")["steps"]) == 1

    rows = list(csv.DictReader(control.cli("kb", "export").stdout.splitlines()))
    lines = control.cli("kb", "export", "--format", "jsonl").stdout.splitlines()
    assert [row["title"] for row in rows] == [json.loads(line)["title"] for line in lines]
    assert len(rows) == 9
