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
    dead_end = "gzip: tried 2 times in 2 runs: 0 won, 1 worse, 1 broke"

    said = control.cli("kb", "summary", "--since", "12h").stdout
    assert said.startswith("9 tries in 2 runs since ")
    assert dead_end in said
    assert mcp.call("kb_summary")["conflicts"] == control.owner.get("/v1/kb/summary")["conflicts"] != []

    assert "monday.tsv (api) kept 16" in control.cli("kb", "setting", "pool", "size").stdout
    assert mcp.call("kb_setting", q="pool size")["settings"][0]["count"] == 3

    brief = control.cli("brief", "--campaign", "api").stdout
    assert dead_end in brief
    assert brief.strip() == mcp.call("kb_brief", campaign="api")["text"]

    rows = list(csv.DictReader(control.cli("kb", "export").stdout.splitlines()))
    lines = control.cli("kb", "export", "--format", "jsonl").stdout.splitlines()
    assert [row["title"] for row in rows] == [json.loads(line)["title"] for line in lines]
    assert len(rows) == 9
