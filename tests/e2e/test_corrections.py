"""Mistakes are put right on a real control, and two real rigs follow."""

import json

import pytest
from django.db import connection

from tests.disk import files_holding
from tests.e2e.control import wait_for
from tests.e2e.rigs import Rig

pytestmark = pytest.mark.e2e

LOG = """\
commit\tfitness\tstatus\tdescription
a000001\t10.0\tkeep\tbaseline
a000002\t12.0\tkeep\tcache the parsed header
a000003\t11.0\tdiscard\tsort the queue by size
"""
CACHE = "cache the parsed header"
SECRET = "quokka-zephyr-7741"


def test_an_import_is_replaced_a_win_is_retracted_and_a_note_is_redacted(control, tmp_path):
    owner, log = control.owner, tmp_path / "results.tsv"
    log.write_text(LOG)

    def tried(idea):
        return owner.get("/v1/kb/tried", q=idea)

    def found(kind, words):
        [item] = owner.get("/v1/kb/search", q=words, kinds=kind)["items"]
        return item

    control.cli("import", log, "--campaign", "parser", "--direction", "lower")
    assert tried(CACHE)["items"][0]["delta"] == pytest.approx(-0.2)
    control.cli("import", log, "--campaign", "parser", "--direction", "higher", "--replace")
    [win] = tried(CACHE)["items"]
    assert (win["outcome"], win["delta"]) == ("won", pytest.approx(0.2))

    with Rig(control, "rig-c", tmp_path / "c") as writer, Rig(control, "rig-d", tmp_path / "d") as reader:
        writer.start_run("parser", "first")
        writer.trial("first", f"thermite-trial note --kind lesson 'The staging password is {SECRET}.'")
        writer.wait_until_reported()
        writer.cli("export")
        note, experiment = found("note", SECRET), found("experiment", CACHE)
        started = owner.post(
            "/v1/campaigns/parser/runs", {"rig": "rig-d", "past": [note["id"], experiment["id"]]}
        )
        run = reader.wait_for_run(started["run"])
        before = reader.trial(run, f'cat "$THERMITE_BRIEF"; thermite-trial check "{CACHE}"').stdout
        assert SECRET in before
        assert "1 won" in before

        control.cli("kb", "retract", experiment["id"], "--why", "the benchmark was broken")
        assert tried(CACHE)["tally"]["outcomes"]["won"] == 0
        [measured_against_it] = tried("sort the queue by size")["items"]
        assert measured_against_it["doubted"]
        brief = ("brief", "--run", run, "--role", "worker")
        wait_for(
            lambda: "the benchmark was broken" in reader.cli(*brief).stdout, "the briefed run to be told"
        )
        assert "1 won" not in reader.trial(run, f'thermite-trial check "{CACHE}"').stdout
        assert "doubted" in reader.trial(run, 'thermite-trial check "sort the queue by size"').stdout

        folders = (control.folder, writer.folder, reader.folder)
        on_disk = folders if connection.vendor == "sqlite" else folders[1:]
        assert all(files_holding(SECRET, folder) for folder in on_disk)
        control.cli("kb", "redact", note["id"], "--why", "a password", "--text", "-", input=SECRET)
        try:
            wait_for(lambda: not files_holding(SECRET, *folders), "the rigs to erase it", seconds=40)
        finally:
            assert files_holding(SECRET, *folders) == []

        writer.wait_until_reported()
        assert "staging password" in found("note", "staging")["body"]
        assert owner.get("/v1/kb/search", q=SECRET, retracted="true")["items"] == []
        assert SECRET not in json.dumps(
            [
                owner.get(f"/v1/{path}")
                for path in ("rigs/rig-c/events", "rigs/rig-d/events", "commands", "audit")
            ]
        )
        assert json.loads(control.cli("manage", "kb_verify", "--json").stdout)["differences"] == []
