"""A rig that is killed, cut off from control, reset or joined again."""

import json
import random
import subprocess
import time

import pytest

from tests.e2e.control import THERMITE, wait_for
from tests.e2e.rigs import ONLY_WAITING, Rig

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]

# Writes notes until it is told to stop, and prints the text of each one that was acknowledged.
SCRIBE = """
n=0
while [ ! -e "$1" ]; do
    n=$((n + 1))
    thermite-trial note --kind note "note $n" > /dev/null && echo "note $n"
done
"""


def notes_on(control, run):
    items, page = [], {"next": 0, "more": True}
    while page["more"]:
        page = control.owner.get("/v1/kb/items", run=run, kind="note", after=page["next"])
        items += page["items"]
    return [item["title"] for item in items]


def test_no_acknowledged_note_is_lost_or_doubled_whatever_is_killed(control, tmp_path):
    pauses, stop = random.Random(4), tmp_path / "stop"
    settings = ONLY_WAITING | {"THERMITE_EXPORT_SECONDS": "0.3"}
    with Rig(control, "rig-c", tmp_path / "rig", split=True, **settings) as rig:
        rig.start_run("sum-speed", "writer")
        rig.start_run("sum-speed", "reader")
        command = [THERMITE, "rig", "exec", "--run", "writer", "sh", "-c", SCRIBE, "scribe", stop]
        with subprocess.Popen(command, env=rig.env, stdout=subprocess.PIPE, text=True) as agent:
            try:
                acknowledged = [agent.stdout.readline().strip()]
                for halves in (["harness"], ["supervisor"], ["harness", "supervisor"], ["harness"]):
                    time.sleep(pauses.uniform(0.3, 0.9))
                    rig.kill(*halves)
                    rig.start(*halves)

                control.kill()
                before = rig.harness.get("/v1/status")["events"]
                wait_for(
                    lambda: rig.harness.get("/v1/status")["events"] > before + 3, "notes without control"
                )
                control.start()
            finally:
                stop.touch()
            acknowledged += agent.stdout.read().splitlines()
        assert agent.returncode == 0

        rig.wait_until_reported()
        assert notes_on(control, "writer") == acknowledged
        expected = {f"sum-speed/notes/rig-c--writer--{n}.md" for n in range(1, len(acknowledged) + 1)}
        expected |= {"sum-speed/runs/rig-c--writer--writer.md", "sum-speed/trials/rig-c--writer--t-0001.md"}
        wait_for(lambda: set(rig.files("reader")) == expected, "the folder to converge")

        rig.cli("export")
        journals = sorted((rig.folder / "supervisor/results/journal").iterdir())
        exported = [json.loads(line)["text"] for path in journals for line in path.read_text().splitlines()]
        assert exported == acknowledged


def test_without_serve_each_command_works_alone_and_a_reset_keeps_the_old_runs_apart(control, tmp_path):
    rig = Rig(control, "rig-c", tmp_path / "rig").join()

    def assign(run):
        payload = {"run": run, "contract": {"campaign": "sum-speed", "version": 1, "mode": "goal"}}
        control.owner.post("/v1/commands", {"rig": "rig-c", "kind": "assign_campaign", "payload": payload})

    assign("sum-1")
    rig.cli("sync")
    rig.cli(
        "record", "--run", "sum-1", "journal", "-", input='\ufeff[{"kind": "note", "text": "Before"}]\r\n'
    )
    away = rig.cli("reset", check=False, CONTROL_URL=rig.url)
    assert "not reset: control lacks 1 events" in away.stderr
    rig.cli("reset")
    assert control.owner.get("/v1/rigs/rig-c/view")["runs"] == []

    assign("sum-1")
    assign("sum-2")
    rig.cli("sync")
    rig.cli("record", "--run", "sum-1", "journal_note", '{"kind": "note", "text": "After"}')
    rig.cli("sync")

    notes = (rig.knowledge("sum-2") / "sum-speed/notes").iterdir()
    assert sorted(path.read_text().splitlines()[-2] for path in notes) == ["After", "Before"]
    status = json.loads(rig.cli("status", "--json").stdout)
    assert (status["serving"], status["unreported"]) == (False, 0)
    assert status["runs"][1]["past_research"] == {"sum-speed": {"run": 2, "note": 2}}


def test_a_machine_joins_with_its_own_token_and_takes_no_other_rigs_name_unasked(control, tmp_path):
    token = control.owner.post("/v1/rigs", {"rig": "rig-c"})["token"]
    rig, other = Rig(control, "rig-c", tmp_path / "rig"), Rig(control, "rig-c", tmp_path / "other")
    as_owner = {"CONTROL_URL": control.url, "THERMITE_TOKEN": control.token}

    def kept_token(machine):
        return json.loads((machine.folder / "supervisor/control.json").read_text())["token"]

    rig.cli("join", "rig-c", CONTROL_URL=control.url, THERMITE_TOKEN=token)
    rig.cli("join", "rig-c", **as_owner)
    assert kept_token(rig) == token
    assert "belongs to rig rig-c" in rig.cli("join", "rig-d", check=False, **as_owner).stderr
    assert "--replace" in other.cli("join", "rig-c", check=False, **as_owner).stderr

    other.cli("join", "rig-c", "--replace", **as_owner)
    assert kept_token(other) not in (token, control.token)
