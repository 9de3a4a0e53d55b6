"""Two rigs and a control, each a real process."""

import json

import pytest

from tests.e2e.control import wait_for
from tests.e2e.rigs import Rig

pytestmark = pytest.mark.e2e

NOTE = "Unrolling past 8 stops paying here: the loop waits on memory reads, not on instructions."
NOTE_FILE = f"""\
---
campaign: "sum-speed"
rig: "rig-c"
run: "sum-1"
kind: "note"
ref: "1"
sub: "observation"
by: "lane-1"
at: "2026-10-20T08:14:05.000Z"
updated_at: "2026-10-20T08:14:05.000Z"
url: null
---

# {NOTE}

{NOTE}
About: attempt a-11110003
"""
AGENT = f"""
thermite-trial submit --id a-11110003 "Unroll the loop by 16"
thermite-trial note --kind observation --about attempt:a-11110003 "{NOTE}"
thermite-trial note --kind lesson "Time a fresh input on every call."
echo "# Outline" > "$THERMITE_WORK_DIR/outline.md"
"""


def test_research_travels_from_one_rig_to_another_and_leaves_with_its_grant(control, tmp_path):
    owner = control.owner
    with (
        Rig(control, "rig-c", tmp_path / "c", clock="2026-10-20T08:14:05.000Z") as first,
        Rig(control, "rig-d", tmp_path / "d", split=True) as second,
    ):
        first.start_run("sum-speed", "sum-1", queue=[{"title": "Unroll the loop by 16"}])
        first.trial("sum-1", AGENT)
        verdict = {"attempt": "a-11110003", "verdict": "regress", "delta": -0.031}
        first.cli("record", "--run", "sum-1", "verdict", json.dumps(verdict))
        first.wait_until_reported()

        owner.post("/v1/mcp-servers", {"name": "team-notes", "url": f"{control.url}/notes"})
        campaign = {"campaign": "dot-speed", "mode": "hill_climb", "goal": "A faster dot"}
        owner.post("/v1/campaigns", {**campaign, "mcp_servers": ["team-notes"]})
        owner.request("PUT", "/v1/campaigns/dot-speed/reads/sum-speed")
        items = owner.get("/v1/kb/items", campaign="sum-speed")["items"]
        past = [item["id"] for item in items if item["sub"] == "lesson" or item["kind"] == "experiment"]
        run = owner.post("/v1/campaigns/dot-speed/runs", {"rig": "rig-d", "past": past})["run"]

        note = "knowledge/sum-speed/notes/rig-c--sum-1--1.md"
        script = (
            f'cat "$THERMITE_BRIEF"; cp "$THERMITE_RESEARCH_DIR/{note}" "$THERMITE_MCP_CONFIG" {tmp_path}'
        )
        brief = second.trial(run, script).stdout
        assert (tmp_path / "rig-c--sum-1--1.md").read_bytes() == NOTE_FILE.encode()
        assert list(json.loads((tmp_path / "mcp.json").read_text())["mcpServers"]) == [
            "team-notes",
            "thermite",
        ]
        assert "- From note 2 of run sum-1 (campaign sum-speed): Time a fresh input on every call." in brief
        assert "(1 run, 1 trial, 2 notes, 1 experiment, 1 attempt, 1 doc, from sum-speed)" in brief
        assert "tried 1 time in 1 run: 0 won, 1 worse" in brief
        assert "Goal: A faster dot" in brief

        exported = json.loads(first.cli("export", "--json").stdout)
        [name] = [export["export"] for export in exported["exports"]]
        lines = (tmp_path / f"c/supervisor/results/knowledge/{name}.jsonl").read_text().splitlines()
        records = {(record["kind"], record["ref"]): record for record in map(json.loads, lines)}
        fields = records["run", "sum-1"].keys()
        assert records == {(item["kind"], item["ref"]): {f: item[f] for f in fields} for item in items}

        owner.request("DELETE", "/v1/campaigns/dot-speed/reads/sum-speed")
        readme = second.knowledge(run) / "README.md"
        wait_for(lambda: "No past research is here now." in readme.read_text(), "the folder to go")
        assert [path.name for path in second.knowledge(run).iterdir()] == ["README.md"]
        assert "# Past research" not in second.cli("brief", "--run", run, "--role", "worker").stdout

        kept = "".join(path.read_text() for path in (tmp_path / "d").glob("s*/*.json"))
        assert control.token not in kept
