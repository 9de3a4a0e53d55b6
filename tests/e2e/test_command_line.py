import json
import stat
import subprocess

import httpx2
import pytest
import typer.main

from tests import example
from tests.cast import created
from tests.e2e.control import THERMITE, Control, free_port
from thermite.cli.main import app

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    with Control(tmp_path_factory.mktemp("cli") / "control") as running:
        running.rig = running.enrol("rig-c")
        running.rig.report(*example.events(), created("other-1", "other"))
        yield running


def test_the_first_start_says_how_to_sign_in_and_keeps_its_secrets(control):
    said = control.log.read_text()

    assert control.url in said
    assert "owner-password" in said
    assert control.password not in said
    assert control.token not in said
    for name in ("owner-token", "owner-password", "secret-key", "signing-key.pem", "encryption-key"):
        assert stat.S_IMODE((control.folder / name).stat().st_mode) == 0o600


def test_the_api_has_a_page_that_loads_nothing_from_elsewhere(control):
    page = httpx2.get(f"{control.url}/v1/docs").text

    assert "swagger-ui-bundle.js" in page
    assert "//" not in page


def test_folders_search_read_and_tried(control):
    assert "1 run · 2 trials · 2 field notes · 4 experiments" in control.cli("kb", "folders").stdout
    found = control.cli("kb", "search", "unroll", "--kind", "experiment", "--campaign", "sum-speed").stdout
    assert "Experiment: Unroll the loop by 16" in found
    assert "tried: attempt a-11110003 (submitted), regress (-3.10%)" in found
    assert "Why: Fewer branches" in control.cli("kb", "read", found.split()[0].lstrip("#")).stdout
    assert "1 worse" in control.cli("kb", "tried", "unroll the loop").stdout
    assert json.loads(control.cli("kb", "search", "--json", "--limit", "1").stdout)["more"] is True


def test_grant_and_revoke(control):
    assert "may now read" in control.cli("kb", "grant", "other", "sum-speed").stdout
    assert "no longer read" in control.cli("kb", "revoke", "other", "sum-speed").stdout


def test_assign_command_and_cancel(control):
    started = json.loads(control.cli("assign", "rig-c", "fresh", "--mode", "goal", "--json").stdout)
    control.cli("command", "rig-c", "pause_run", "-", input='{"run": "fresh-1", "reason": "wait"}')
    control.cli("command", "--cancel", started["command"])

    assert [sent["envelope"]["kind"] for sent in control.rig.pending()] == ["pause_run"]
    assert f"{started['command']}  expired" in control.cli("command").stdout


def test_tokens(control):
    made = json.loads(control.cli("token", "create", "owner", "laptop", "--json").stdout)

    assert "laptop" in control.cli("token", "list", THERMITE_TOKEN=made["token"]).stdout
    control.cli("token", "revoke", made["id"])
    assert control.cli("token", "list", check=False, THERMITE_TOKEN=made["token"]).returncode == 1


@pytest.mark.parametrize(
    ("arguments", "env", "said"),
    [
        ("kb folders", {"CONTROL_URL": "http://127.0.0.1:{free}"}, "cannot reach control"),
        ("kb folders", {"THERMITE_TOKEN": "wrong"}, "the token is wrong"),
        ("kb search x --campaign nope", {}, "no campaign nope"),
        ("assign rig-c nope", {}, "no campaign nope: give --mode"),
        ("command rig-c pause_run not-json", {}, "not valid JSON"),
        ("serve --port {port}", {}, "address already in use"),
        (
            "serve --port {free}",
            {"DATABASE_URL": "postgres://nobody@127.0.0.1:{free}/x"},
            "cannot open the database",
        ),
        ("serve --port {free}", {"DATABASE_URL": "mysql://127.0.0.1/x"}, "DATABASE_URL must start with"),
        ("worker", {}, "set REDIS_URL"),
    ],
)
def test_a_failure_is_one_clear_line_and_a_non_zero_exit(control, arguments, env, said):
    env = {name: value.format(free=free_port()) for name, value in env.items()}

    done = control.cli(*arguments.format(port=control.port, free=free_port()).split(), check=False, **env)

    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert said in line


@pytest.mark.parametrize(
    ("program", "arguments", "said"),
    [
        (THERMITE, "kb export --nope", "--nope (see `thermite kb export --help`)"),
        (THERMITE, "kb read seven", "Invalid value"),
        (THERMITE, "import results.tsv", "--campaign"),
        (THERMITE, "nope", "(see `thermite --help`)"),
        (f"{THERMITE}-trial", "note", "(see `thermite-trial note --help`)"),
    ],
)
def test_a_wrong_use_is_one_line_that_points_to_the_help(control, program, arguments, said):
    done = subprocess.run([program, *arguments.split()], env=control.env, capture_output=True, text=True)

    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert said in line


def test_the_help_is_printed_whole_when_asked_for_or_when_no_command_is_given(control):
    assert "Search items" in control.cli("kb", "--help").stdout
    bare = control.cli("kb", check=False)
    assert "Search items" in bare.stdout
    assert bare.stderr == ""


def test_export_takes_json_for_json_lines(control):
    lines = control.cli("kb", "export", "--json").stdout

    assert lines == control.cli("kb", "export", "--format", "jsonl").stdout
    assert json.loads(lines.splitlines()[0])["campaign"] == "sum-speed"
    assert control.cli("kb", "export").stdout.startswith("id,")
    assert "not both" in control.cli("kb", "export", "--json", "--format", "csv", check=False).stderr


def test_a_backup_that_the_shell_sends_to_a_file_is_private(control, tmp_path):
    with (file := tmp_path / "control.jsonl.gz").open("wb") as opened:
        file.chmod(0o644)
        subprocess.run([THERMITE, "backup", "-"], env=control.env, stdout=opened, check=True)

    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    piped = subprocess.check_output([THERMITE, "backup", "-"], env=control.env)
    assert piped[:2] == file.read_bytes()[:2] == b"\x1f\x8b"


def test_a_backup_into_a_missing_folder_is_refused(control, tmp_path):
    assert "there is no folder" in control.cli("backup", f"{tmp_path}/new/", check=False).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("arguments", ["manage kb_verify", "manage changepassword owner", "backup -"])
def test_a_command_that_needs_a_store_names_a_mistyped_folder_and_makes_none(control, tmp_path, arguments):
    env = {"THERMITE_CONTROL_DIR": str(tmp_path / "typo"), "DATABASE_URL": ""}

    assert f"no store in {tmp_path / 'typo'}" in control.cli(*arguments.split(), check=False, **env).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_database_with_no_tables_is_no_store(control, tmp_path):
    done = control.cli("manage", "kb_verify", check=False, DATABASE_URL=f"sqlite:///{tmp_path}/empty")

    assert "no store in that database: set DATABASE_URL" in done.stderr


def commands(command=None, path="thermite"):
    command = command or typer.main.get_command(app)
    yield path, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{path} {name}")


def test_every_command_and_parameter_has_help():
    for path, command in commands():
        assert command.help, path
        assert [one.name for one in command.params if not getattr(one, "help", None)] == [], path


def test_c_stands_for_campaign_everywhere():
    flags = [(path, one.opts) for path, command in commands() for one in command.params]

    assert [path for path, names in flags if "--campaign" in names and "-c" not in names] == []
