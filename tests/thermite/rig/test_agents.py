"""`thermite rig exec`, `advise` and `thermite-trial` as processes, against a harness in this one."""

import json
import os
import platform
import signal
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.e2e.control import THERMITE, clean_environment, wait_for
from tests.thermite.rig.cast import CAN_ISOLATE, RUN, assignment, command, joined, needs_bubblewrap, past
from thermite.rig.harness.harness import Harness

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]


@pytest.fixture
def start(links, tmp_path):
    started = []

    def start(*arguments, **env):
        env = {"THERMITE_ISOLATE_AGENTS": str(int(CAN_ISOLATE)), **env}
        env = {**clean_environment(), "THERMITE_RIG_DIR": str(links.settings.state.parent), **env}
        command = [THERMITE, "rig", arguments[0], "--run", RUN, *arguments[1:]]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen(command, env=env, cwd=tmp_path, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def bodies(links, kind):
    return [event["body"] for event in links.harness.get("/v1/events")["events"] if event["kind"] == kind]


def test_an_agent_records_every_kind_of_work_from_its_shell(links, start):
    links.harness.post(f"/v1/runs/{RUN}/knowledge", {"folders": ["sum-speed"], "items": [past(1)]})
    script = """
        source=$(printf 'A core reads\\r\\none line' | thermite-trial source https://example.org/a --file -)
        claim=$(thermite-trial claim "Reads come in lines" --source $source --quote "reads one line")
        thermite-trial research-note "Bandwidth bounds it" --sources $source
        thermite-trial hypothesis "Memory bound" --claims $claim
        thermite-trial finding "Memory sets the limit" --claims $claim
        thermite-trial submit "Prefetch two lines ahead" --flaw "untested"
        thermite-trial propose "Prefetch two lines ahead"
        thermite-trial search what is the text about
        thermite-trial usage --turns 3
        thermite-trial note --kind note --about claim:c-9 Lost || echo refused
    """
    out, err = start("exec", "--", "sh", "-ec", script).communicate(timeout=120)

    assert out.splitlines()[:5] == ["rn-1", "h-1", "f-1", "a-0001", "x-0001"]
    assert "tried 1 time in 1 run: 0 won, 1 no result yet" in out
    assert "Try --ranked" in out
    assert out.endswith("refused\n")
    assert "thermite-trial: about: no claim c-9 in run sum-2\n" in err
    assert bodies(links, "finding_added")[0]["supported"] is True
    assert [(end["stopped"], end["turns"]) for end in bodies(links, "trial_finished")] == [("submitted", 3)]


def test_a_trial_in_a_repository_notes_its_machine_its_branch_and_all_of_its_diff(links, start, tmp_path):
    commit = "git -c user.name=Test -c user.email=test@example.org commit -qam Change"
    setup = f"git init -qb deeper; echo rig > .gitignore; echo 'DEPTH = 8' > a.py; git add .; {commit}"
    subprocess.run(["sh", "-ec", setup], cwd=tmp_path, check=True)
    script = f"echo 'DEPTH = 12' > a.py; {commit}; echo 'LR = 1' > b.py; thermite-trial submit Bolder"
    start("exec", "--", "sh", "-ec", script).communicate(timeout=120)

    assert bodies(links, "run_created")[0]["machine"]["host"] == platform.node()
    assert bodies(links, "trial_started")[0]["branch"] == "deeper"
    lines = bodies(links, "attempt_recorded")[0]["diff"].splitlines()
    assert {"-DEPTH = 8", "+DEPTH = 12", "+LR = 1"} <= set(lines)


def test_the_agent_holds_its_own_token_and_no_other(links, start):
    tokens = {
        "THERMITE_TOKEN": "the-owners-token",
        "COPY": "the-owners-token",
        "HEADER": "Bearer the-rigs-token",
    }
    out, _ = start("exec", "sh", "-c", 'env; cat "$THERMITE_MCP_CONFIG"', KEPT="yes", **tokens).communicate(
        timeout=120
    )

    variables, _, config = out.partition('{\n  "mcpServers"')
    token = json.loads('{"mcpServers"' + config)["mcpServers"]["thermite"]["headers"][
        "Authorization"
    ].split()[1]
    assert {"KEPT=yes", f"THERMITE_TRIAL_TOKEN={token}"} <= set(variables.splitlines())
    for secret in (
        "the-owners-token",
        "the-rigs-token",
        links.settings.harness_token_file.read_text().strip(),
    ):
        assert secret not in out

    trial = [str(Path(THERMITE).with_name("thermite-trial")), "note", "--kind", "note", "Late"]
    env = {"THERMITE_HARNESS_URL": links.harness.url, "THERMITE_TRIAL_TOKEN": token}
    late = subprocess.run(trial, env=env, capture_output=True, text=True)
    assert (late.returncode, late.stderr) == (1, "thermite-trial: unauthorized: this trial has ended\n")


@pytest.mark.parametrize(
    ("script", "stop", "code", "stopped"),
    [
        ("exit 3", None, 3, "crashed"),
        ("kill -KILL $$", None, 137, "crashed"),
        ("exec cat", "timeout", 124, "timed_out"),
        ("exec cat", signal.SIGINT, 130, "interrupted"),
        ("exec cat", signal.SIGKILL, -9, "lost"),
    ],
)
def test_however_a_trial_ends_that_is_recorded_with_its_documents(links, start, script, stop, code, stopped):
    options = ["--timeout", "1"] if stop == "timeout" else []
    process = start(
        "exec", *options, "sh", "-c", f'echo Draft > "$THERMITE_WORK_DIR/a.md"; echo up; {script}'
    )
    assert process.stdout.readline() == "up\n"
    if isinstance(stop, signal.Signals):
        process.send_signal(stop)

    assert process.wait(60) == code
    assert [end["stopped"] for end in wait_for(lambda: bodies(links, "trial_finished"), "its end")] == [
        stopped
    ]
    assert [doc["text"] for doc in bodies(links, "research_doc")] == ["Draft\n"]


def test_what_the_agent_started_is_stopped_with_it(start):
    process = start("exec", "--timeout", "0.5", "sh", "-c", "(sleep 20; echo outlived) & wait")
    assert process.communicate(timeout=60)[0] == ""


def test_a_mistyped_command_starts_no_trial(links, start):
    assert (
        start("exec", "no-such-agent").communicate(timeout=60)[1]
        == "thermite: no-such-agent: no such command\n"
    )
    assert bodies(links, "trial_started") == []


def test_an_advisors_answer_is_passed_on_and_its_journal_kept(links, start):
    answer = 'My review of {this}:\n{"journal": [{"kind": "lesson", "text": "Measure twice"}, {}]}\n'
    out, err = start("advise", "--role", "panel", "--name", "one", "cat").communicate(answer, timeout=120)

    assert out == answer
    assert "note 2 was left out" in err
    assert [(note["by"], note["text"]) for note in bodies(links, "journal_note")] == [
        ("panel:one", "Measure twice")
    ]


class TestIsolation:
    @pytest.fixture
    def rival(self, links):
        """A run of another campaign, which holds a note that the first may not read."""
        links.harness.post("/v1/commands", command("assign_campaign", assignment("rival", campaign="other")))
        items = [past(2, campaign="other", body="Not granted")]
        links.harness.post("/v1/runs/rival/knowledge", {"folders": ["other"], "items": items})
        links.harness.post("/v1/runs/rival/settled")

    @pytest.fixture
    def no_bubblewrap(self, tmp_path):
        (tmp_path / "bwrap").write_text("#!/bin/sh\necho No namespaces here >&2; exit 1")
        (tmp_path / "bwrap").chmod(0o755)
        return f"{tmp_path}:{os.environ['PATH']}"

    @needs_bubblewrap
    @pytest.mark.parametrize("isolate", ["1", "0"])
    def test_an_agent_reads_its_own_run_and_nothing_else(self, links, start, rival, tmp_path, isolate):
        links.harness.post(f"/v1/runs/{RUN}/knowledge", {"folders": ["sum-speed"], "items": [past(1)]})
        (tmp_path / "control").mkdir()
        (tmp_path / "control/owner-token").write_text("the-owners-token")
        other = start("exec", "--run", "rival", "sh", "-c", "echo $THERMITE_TRIAL_TOKEN $$; read _")
        token, pid = other.stdout.readline().split()
        script = f"grep -rah . rig control /proc/{pid}/environ /proc/{pid}/cwd/control | tr -d '\\0'"
        settings = {"THERMITE_CONTROL_DIR": str(tmp_path / "control"), "THERMITE_ISOLATE_AGENTS": isolate}
        start("exec", "sh", "-c", f"{script} > read", **settings).communicate(timeout=60)

        read = (tmp_path / "read").read_text(errors="replace")
        private = ["Not granted", "the-rigs-token", "the-owners-token", "harness_", "PRIVATE KEY", token]
        assert "Text 1" in read
        assert [text for text in private if text in read] == ([] if isolate == "1" else private)

    @needs_bubblewrap
    def test_it_cannot_change_past_research_whatever_the_modes(self, links, start):
        script = 'cd "$THERMITE_RESEARCH_DIR"; chmod u+w knowledge || touch forged || echo refused'
        assert start("exec", "sh", "-c", script).communicate(timeout=60)[0] == "refused\n"

    @needs_bubblewrap
    def test_an_agent_that_ignores_a_stop_is_still_ended(self, start):
        process = start("exec", "sh", "-c", "trap 'echo heard; exit' TERM; trap '' INT; echo up; read _")
        assert process.stdout.readline() == "up\n"
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait(60)) == ("heard\n", 130)

    @needs_bubblewrap
    def test_without_it_no_agent_starts_beside_another_campaign(self, links, start, rival, no_bubblewrap):
        out, err = start("exec", "echo", "ran", PATH=no_bubblewrap).communicate(timeout=60)
        assert "could read the research of other" in err
        assert "No namespaces here" in err
        assert (out, bodies(links, "trial_started")) == ("", [])

    @pytest.mark.parametrize(("isolate", "status"), [("1", "failed"), ("0", "delivered")])
    def test_without_it_only_the_owner_allows_a_second_campaign(
        self, tmp_path, monkeypatch, no_bubblewrap, isolate, status
    ):
        monkeypatch.setenv("PATH", no_bubblewrap)
        with closing(Harness(joined(tmp_path / "rig", THERMITE_ISOLATE_AGENTS=isolate))) as harness:
            answers = [
                harness.apply(command("assign_campaign", assignment(run, campaign=campaign)))["status"]
                for run, campaign in [("a-1", "a"), ("a-2", "a"), ("b-1", "b")]
            ]
        assert answers == ["delivered", "delivered", status]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")
class TestAsAnotherUser:
    @pytest.fixture
    def tmp_path(self):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder).chmod(0o755)
            yield Path(folder)

    def test_it_reads_past_research_and_writes_only_its_working_area(self, links, start):
        links.harness.post(f"/v1/runs/{RUN}/knowledge", {"folders": ["sum-speed"], "items": [past(1)]})
        (links.settings.research("rival")).mkdir()
        script = f"""
            {"ls $THERMITE_RESEARCH_DIR/.. | grep rival" if CAN_ISOLATE else ""}
            cd "$THERMITE_RESEARCH_DIR"; file=knowledge/sum-speed/notes/rig-c--sum-1--1.md
            tail -1 $file; head -1 "$THERMITE_BRIEF"; echo Draft > "$THERMITE_WORK_DIR/a.md"
            chmod u+w $file || rm -f $file || test -r {links.settings.harness_token_file} || echo refused
        """
        out, _ = start("exec", "--user", "nobody", "sh", "-c", script).communicate(timeout=120)

        assert out == "Text 1\n# Your trial\nrefused\n"
        assert len(bodies(links, "research_doc")) == 1


def test_thermite_trial_imports_nothing_outside_the_standard_library():
    code = "import sys; old = set(sys.modules); import thermite.rig.trial_cli; print(*set(sys.modules) - old)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {name.partition(".")[0] for name in loaded.split()} - sys.stdlib_module_names == {"thermite"}
