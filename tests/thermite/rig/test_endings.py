"""An agent's end is recorded truly on a full disk, and a timeout works on a system without /proc."""

import subprocess
import sys

import pytest

from kb.protocol.errors import Refusal
from tests.e2e.control import wait_for
from tests.thermite.rig.cast import RUN
from thermite.agents import watching
from thermite.rig import shift_locks
from thermite.rig.agents import Agent, run_agent

pytestmark = pytest.mark.sqlite


def run(links, script, **options):
    agent = Agent(["sh", "-c", script], **options)
    return run_agent(links.settings, links.harness, run=RUN, opening={"role": "worker"}, agent=agent)


def endings(links):
    events = links.harness.get("/v1/events")["events"]
    return [event["body"]["stopped"] for event in events if event["kind"] == "trial_finished"]


def test_an_ending_is_noted_on_a_disk_that_the_agent_filled(tmp_path):
    small_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=64k disk "$0" && exec "$@"', tmp_path]
    if sys.platform != "linux" or subprocess.run([*small_disk, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    code = f"""
import os, pathlib
from thermite.rig import shift_locks
with shift_locks.held(pathlib.Path({str(tmp_path)!r})) as lock:
    assert os.system("cat /dev/zero > {tmp_path}/filler")
    shift_locks.note_ending(lock, dict(stopped="finished"))
print(shift_locks.ending_of(lock))
"""
    done = subprocess.run([*small_disk, sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "{'stopped': 'finished'}\n", done.stderr


def test_the_harness_is_told_even_when_the_ending_cannot_be_noted(links, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(shift_locks, "note_ending", full)
    assert (run(links, "true").exit_code, endings(links)) == (0, ["finished"])


def test_a_harness_that_cannot_write_records_the_true_ending_later(links, monkeypatch):
    post = links.harness.post

    def full_at_the_end(path, body):
        if path.endswith("/end"):
            raise Refusal("the harness failed: database or disk is full", status=500)
        return post(path, body)

    monkeypatch.setattr(links.harness, "post", full_at_the_end)
    ended = run(links, "true")
    assert (ended.exit_code, ended.trial) == (0, None)
    assert wait_for(lambda: endings(links), "its end") == ["finished"]


@pytest.mark.parametrize("child", ["sleep 20", "trap '' TERM; sleep 20"])
def test_a_timeout_ends_the_whole_process_group_without_proc(links, monkeypatch, child):
    monkeypatch.setattr(watching, "_family", lambda pid: [pid])
    monkeypatch.setattr(watching, "GRACE_SECONDS", 0.2)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        ended = run(links, f"( ({child}; echo outlived) & ); sleep 20", timeout=0.3, stdout=reader.stdin)
        assert (ended.exit_code, reader.communicate()[0]) == (124, b"")
