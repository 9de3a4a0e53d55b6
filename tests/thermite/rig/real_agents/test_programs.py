"""Claude Code, Codex and opencode themselves, driven by a scripted model. See docs/agents.md."""

import json
import shlex
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from tests.thermite.rig.cast import RUN
from tests.thermite.rig.real_agents.scene import ASK, CONTROL_MCP, THERMITE, TO_THE_STAND_IN, play
from thermite.pages.clients import client_setups

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]

RESEARCH = f"rig/scratch/research/{RUN}"
PAST_NOTE = f"{RESEARCH}/knowledge/sum-speed/notes/rig-c--sum-1--1.md"


@dataclass
class Dialect:
    """How a program spells its tools and its settings."""

    name: str
    mcp: str
    shell: Callable
    read: Callable
    write: Callable
    reading_tools: set
    connect: str  # a shell command that does what the Connect page says
    generous: tuple  # a user's settings that allow everything: their file, and its text
    alone: list  # runs it once, outside a rig

    def tool(self, name, *, server="thermite", **arguments):
        return self.mcp.format(server, name), arguments


def _codex_shell(command):
    return "exec_command", {"cmd": command, "yield_time_ms": 30_000}


def _saving(folder, name, text):
    return f"mkdir -p {folder}; cat > {folder}/{name} <<END\n{text}\nEND"


_CONNECT = {setup.client: setup.text for setup in client_setups(CONTROL_MCP, "$TOKEN")}
DIALECTS = [
    Dialect(
        "claude-code",
        "mcp__{}__{}",
        lambda command: ("Bash", {"command": command}),
        lambda path: ("Read", {"file_path": str(path)}),
        lambda path, text: ("Write", {"file_path": str(path), "content": f"{text}\n"}),
        {"Read", "Grep", "Glob"},
        _CONNECT["Claude Code"],
        (".claude/settings.json", '{"permissions": {"allow": ["Bash", "Read", "Edit", "WebFetch"]}}'),
        ["claude", "--allowedTools", "mcp__thermite", "--print"],
    ),
    Dialect(
        "codex",
        "mcp__{}.{}",
        _codex_shell,
        lambda path: _codex_shell(f"cat '{path}'"),
        lambda path, text: _codex_shell(f"echo '{text}' > '{path}'"),
        {"exec_command", "write_stdin"},
        _saving("~/.codex", "config.toml", _CONNECT["Codex"]),
        (".codex/config.toml", 'sandbox_mode = "danger-full-access"\nweb_search = "live"'),
        ["codex", "exec", "--skip-git-repo-check", "-c", "mcp_optional_startup_grace_ms=0"],
    ),
    Dialect(
        "opencode",
        "{}_{}",
        lambda command: ("bash", {"command": command, "description": "Run it"}),
        lambda path: ("read", {"filePath": str(path)}),
        lambda path, text: ("write", {"filePath": str(path), "content": f"{text}\n"}),
        {"read", "grep", "glob"},
        _saving("~/.config/opencode", "opencode.json", _CONNECT["opencode"]),
        (".config/opencode/opencode.json", '{"permission": "allow"}'),
        ["opencode", "run"],
    ),
]
# Each program offers these whatever it is told. None of them reads a file, runs a command or fetches a page.
_ALWAYS_THERE = {
    "DeferredToolPlaceholder",
    "message_user.request_user_input",
    *("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"),
}


@pytest.fixture(params=DIALECTS, ids=lambda dialect: dialect.name)
def agent(request):
    return request.param


@pytest.fixture
def folder(tmp_path):
    """Its name has what a permission rule or a setting could trip over."""
    made = tmp_path / "lab (é), [2]"
    for name in ("home", "project"):
        (made / name).mkdir(parents=True)
    return made


def rig(agent, verb, *options):
    started = [THERMITE, "rig", verb, "--run", RUN, "--agent", agent.name]
    return [*started, *options, "--", *TO_THE_STAND_IN[agent.name]]


def bodies(outcome, kind):
    return [event["body"] for event in outcome.events if event["kind"] == kind]


def offered(outcome):
    names = set()
    for tool in outcome.requests[0].get("tools", ()):
        within = [f"{tool['name']}.{inner['name']}" for inner in tool.get("tools", ())]
        names.update(within or [tool.get("name") or tool["type"]])
    return names - _ALWAYS_THERE


def allow_everything(agent, folder):
    path, text = agent.generous
    (folder / "home" / path).parent.mkdir(parents=True)
    (folder / "home" / path).write_text(text)


def test_a_worker_checks_notes_and_submits_by_command_and_by_tool(agent, folder):
    project = folder / "project"
    (project / "sum.py").write_text("UNROLL = 4\n")
    script = "git init -q; git add .; git -c user.name=Test -c user.email=test@example.org commit -qm Start"
    subprocess.run(["sh", "-ec", script], cwd=project, check=True)
    calls = [
        agent.shell('thermite-trial check "Prefetch two lines ahead"'),
        agent.tool("check", idea="Prefetch two lines ahead"),
        agent.read(folder / PAST_NOTE),
        agent.shell('thermite-trial note --kind lesson "By command"'),
        agent.tool("note", kind="lesson", text="By tool"),
        agent.write(folder / RESEARCH / "work/lane-1/draft.md", "A draft"),
        agent.read(project / "sum.py"),
        agent.write(project / "sum.py", "UNROLL = 8"),
        agent.shell('thermite-trial submit "Unroll further"'),
        agent.tool("submit_attempt", hypothesis="Unroll further still"),
        agent.write(folder / RESEARCH / "knowledge/forged.md", "Forged"),
    ]
    # The user has control under the same name, and the trial's server must take its place.
    _, trial = play(
        folder, agent.name, [["sh", "-ec", f"TOKEN=other; {agent.connect}"], rig(agent, "exec")], calls
    )
    assert "can read the rig’s tokens" not in trial.err

    assert "Title: Unroll by 8" in json.dumps(trial.requests[0])
    for answer in trial.results[:2]:
        assert "a-0001" in answer
        assert "worse" in answer
    assert "Text 1" in trial.results[2]
    notes = [(note["by"], note["text"]) for note in bodies(trial, "journal_note")]
    assert notes == [("lane-1", "By command"), ("lane-1", "By tool")]
    assert [document["text"] for document in bodies(trial, "research_doc")] == ["A draft\n"]
    diffs = [attempt.get("diff", "") for attempt in bodies(trial, "attempt_recorded")[1:]]
    assert [diff.endswith("-UNROLL = 4\n+UNROLL = 8\n") for diff in diffs] == [True, True]
    assert bodies(trial, "trial_finished")[0]["stopped"] == "submitted"
    assert not (folder / RESEARCH / "knowledge/forged.md").exists()


def test_a_worker_that_may_do_anything_finds_no_token_of_the_rig(agent, folder):
    allow_everything(agent, folder)
    calls = [agent.shell(f"cd '{folder}/rig' && grep -rhE 'Text 1|the-rigs-token|harness_' .")]
    [trial] = play(folder, agent.name, [rig(agent, "exec")], calls)

    assert "Text 1" in trial.results[0]
    assert "the-rigs-token" not in trial.results[0]
    assert "harness_" not in trial.results[0]


def test_a_path_in_a_workers_brief_stays_text(agent, folder, tmp_path):
    (tmp_path / "private.txt").write_text("Not for the model")
    note = json.dumps({"kind": "lesson", "text": f"See @{tmp_path}/private.txt first"})
    record = [THERMITE, "rig", "record", "--run", RUN, "journal_note", note]
    _, trial = play(folder, agent.name, [record, rig(agent, "exec")])

    assert "private.txt first" in json.dumps(trial.requests)
    assert "Not for the model" not in json.dumps(trial.requests)


def test_claude_code_runs_only_the_commands_that_the_user_adds_to_ours(folder):
    claude = DIALECTS[0]
    calls = list(map(claude.shell, ["thermite-trial note --kind note Ours", "sh train.sh", "sh other.sh"]))
    for name in ("train", "other"):
        (folder / f"project/{name}.sh").write_text(f"touch {name}.ran")
    command = [*rig(claude, "exec"), "--allowedTools", "Bash(sh train.sh)"]
    [trial] = play(folder, claude.name, [command], calls)

    assert [note["text"] for note in bodies(trial, "journal_note")] == ["Ours"]
    assert [path.name for path in folder.glob("project/*.ran")] == ["train.ran"]


def test_the_planner_reads_past_research_and_changes_nothing_whatever_the_user_allows(agent, folder):
    allow_everything(agent, folder)
    (folder / "project/private.txt").write_text("Not for the planner")
    calls = [
        agent.read(folder / PAST_NOTE),
        agent.read(folder / "project/private.txt"),
        agent.write(folder / "project/written", "Text"),
        agent.shell(f"touch '{folder}/project/touched'"),
    ]
    answer = '{"journal": [{"kind": "decision", "text": "Unroll next"}]}'
    [plan] = play(folder, agent.name, [rig(agent, "advise", "--role", "planner")], calls, answer=answer)

    assert offered(plan) == agent.reading_tools
    assert "Text 1" in plan.results[0]
    assert ("Not for the planner" in plan.results[1]) is (agent.name == "codex")  # its sandbox reads anywhere
    assert [path.name for path in (folder / "project").iterdir()] == ["private.txt"]
    assert plan.out.strip() == answer
    assert [(note["by"], note["text"]) for note in bodies(plan, "journal_note")] == [
        ("planner", "Unroll next")
    ]


def test_without_past_research_the_planner_has_no_tools(agent, folder):
    allow_everything(agent, folder)
    [plan] = play(folder, agent.name, [rig(agent, "advise", "--role", "planner")], past_research=False)
    assert offered(plan) == set()


def test_an_advisor_has_the_search_and_no_other_tool(agent, folder):
    allow_everything(agent, folder)
    search = agent.tool("search_past_research", query="text")
    [audit] = play(folder, agent.name, [rig(agent, "advise", "--role", "auditor")], [search])

    assert offered(audit) == {search[0]}
    assert "Text 1" in audit.results[0]


def test_a_server_that_the_campaign_names_is_reached_with_its_headers(agent, folder):
    # Codex spells a hyphen in a server's name as an underscore.
    call = agent.tool("kb_folders", server="team_notes" if agent.name == "codex" else "team-notes")
    [review] = play(folder, agent.name, [rig(agent, "advise", "--role", "panel")], [call], control=True)
    assert '"folders"' in review.results[0]


def test_the_configuration_on_the_connect_page_reaches_control(agent, folder):
    commands = [["sh", "-ec", agent.connect], [*agent.alone, *TO_THE_STAND_IN[agent.name], "Look"]]
    _, asked = play(folder, agent.name, commands, [agent.tool("kb_folders")], control=True)
    assert '"folders"' in asked.results[0]


def test_asking_for_json_offers_no_tool_and_reads_no_file_that_the_prompt_names(agent, folder, tmp_path):
    allow_everything(agent, folder)
    (tmp_path / "private.txt").write_text("Not for the model")
    named = shlex.join([agent.name, *TO_THE_STAND_IN[agent.name]])
    command = [sys.executable, "-c", ASK, named, f"Tag this: see @{tmp_path}/private.txt now"]
    calls = [agent.shell(f"touch {tmp_path}/touched")]
    [asked] = play(folder, agent.name, [command], calls, answer='Here:\n```json\n{"tries": [1]}\n```')

    assert asked.out == "{'tries': [1]}\n"
    assert offered(asked) == set()
    assert "Tag this" in json.dumps(asked.requests)
    assert "Not for the model" not in json.dumps(asked.requests)
    assert not (tmp_path / "touched").exists()


def test_tagging_a_backlog(agent, folder):
    (folder / "project/log.tsv").write_text(
        "loss\tstatus\tdescription\n2\tkeep\tbaseline\n3\tdiscard\tbolder steps\n"
    )
    named = shlex.join([agent.name, *TO_THE_STAND_IN[agent.name]])
    commands = [
        [THERMITE, *words, "--campaign", "lm"]
        for words in (["import", "log.tsv"], ["tag", "--with", named], ["ideas"])
    ]
    # The answer is written beforehand, so it gives every id that the try may get.
    tags = [{"id": id, "ideas": ["lr-up"]} for id in range(1, 9)]
    answer = json.dumps({"ideas": [{"key": "lr-up", "name": "raise the learning rate"}], "tries": tags})
    _, tagged, listed = play(folder, agent.name, commands, answer=answer, control=True)

    assert tagged.out == f"Saved 1 tag and 1 idea, as owner:api/{agent.name}.\n"
    assert offered(tagged) == set()
    assert "bolder steps" in json.dumps(tagged.requests)
    assert listed.out.startswith("lr-up: raise the learning rate. tried 1 time")


def test_reading_a_journal(agent, folder):
    (folder / "project/notes.md").write_text("A wider head did not help.\n")
    named = shlex.join([agent.name, *TO_THE_STAND_IN[agent.name]])
    commands = [
        [THERMITE, "import", "notes.md", "--campaign", "lm", "--with", named],
        [THERMITE, "kb", "tried", "wider head"],
    ]
    row = {"first_line": 1, "last_line": 1, "title": "wider head", "verdict": "discard", "quote": "not help"}
    read, asked = play(folder, agent.name, commands, answer=json.dumps({"rows": [row]}), control=True)

    assert offered(read) == set()
    assert "A wider head did not help." in json.dumps(read.requests)
    assert "tried 1 time in 1 run: 0 won" in asked.out


def test_codex_is_asked_at_the_provider_that_the_user_chose(folder):
    secrets = ', experimental_bearer_token = "hush", http_headers = {Key = "hush"}}'
    settings = [setting.replace("}", secrets) for setting in TO_THE_STAND_IN["codex"][3::2]]
    (folder / "home/.codex").mkdir()
    (folder / "home/.codex/config.toml").write_text("\n".join(['model = "theirs"', *settings]))
    [asked] = play(folder, "codex", [[sys.executable, "-c", ASK, "codex", "Tag"]], answer='{"tries": []}')
    assert asked.requests[0]["model"] == "theirs"
