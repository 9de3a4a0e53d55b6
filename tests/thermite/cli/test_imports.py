import json
import re
import shutil
import signal
import subprocess

import pytest

from tests.e2e.control import THERMITE, Control, wait_for
from tests.sync.imports.logs import ROWS, table
from tests.sync.imports.test_misjudged import FILES
from thermite.loop.following import ROWS_PER_REQUEST

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]

OTHER = ("0a1b2c3", "1.9", "4.1", "keep", "another night's idea")


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    with Control(tmp_path_factory.mktemp("imports") / "control") as running:
        yield running


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def titles(control, campaign):
    items = control.owner.get("/v1/kb/items", campaign=campaign, kind="experiment")["items"]
    return [item["title"] for item in items]


def test_files_of_one_name_get_a_run_each_together_or_alone(control, tmp_path):
    first = written(tmp_path / "a" / "results.tsv", table())
    second = written(tmp_path / "b" / "results.tsv", table([ROWS[0], OTHER]))
    together = json.loads(control.cli("import", first, second, "--campaign", "names", "--json").stdout)
    alone = json.loads(control.cli("import", second, "--campaign", "names", "--json").stdout)
    assert [(answer["run"], answer["added"]) for answer in [*together, alone]] == [
        ("results.tsv", 7),
        ("results.tsv-2", 2),
        ("results.tsv-2", 0),
    ]


def test_a_refused_file_is_named_and_the_others_are_imported(control, tmp_path):
    binary, log = written(tmp_path / "model.bin", "\0"), written(tmp_path / "good.tsv", table())
    done = control.cli("import", binary, tmp_path / "absent.tsv", log, "--campaign", "mixed", check=False)
    assert done.returncode == 1
    assert "model.bin: file: this is a binary" in done.stderr
    assert "absent.tsv: No such file" in done.stderr
    assert "7 rows, 7 new; 3 keep, 3 discard, 1 crash; val_loss (lower is better); best 1.2" in done.stdout


def test_one_run_name_for_several_files_is_refused(control):
    done = control.cli("import", "a.tsv", "b.tsv", "--campaign", "c", "--run", "r", check=False)
    assert (done.returncode, "--run names the run of one log" in done.stderr) == (1, True)


def test_a_long_import_shows_progress(control, tmp_path):
    log = written(tmp_path / "long.tsv", table(ROWS + ROWS[2:3] * ROWS_PER_REQUEST))
    done = control.cli("import", log, "--campaign", "long", "--json")
    assert f"{ROWS_PER_REQUEST:,} of {ROWS_PER_REQUEST + 7:,} rows" in done.stderr
    assert json.loads(done.stdout)["added"] == ROWS_PER_REQUEST + 7


@pytest.fixture
def following(control, tmp_path):
    """Follows a log that does not exist yet. Gives the process, the log and what it has said."""
    log, said = tmp_path / "live.tsv", tmp_path / "stderr"

    def start(campaign):
        command = [THERMITE, "import", str(log), "--campaign", campaign, "--follow"]
        with said.open("w") as stderr:
            processes.append(subprocess.Popen(command, env=control.env, stderr=stderr))
        return processes[0], log, said.read_text

    processes = []
    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_follow_takes_each_row_once_it_is_whole(control, following):
    process, log, said = following("live")
    wait_for(lambda: "waiting for the file" in said(), "the follower to start")
    log.write_text(table([]))
    wait_for(lambda: "waiting for more rows" in said(), "the header to be read")
    log.write_text(table(ROWS[:3])[:-10])
    assert wait_for(lambda: titles(control, "live"), "two rows") == [row[4] for row in ROWS[:2]]
    control.kill()
    log.write_text(table())
    wait_for(lambda: "trying again" in said(), "control to be missed")
    control.start()
    wait_for(lambda: titles(control, "live") == [row[4] for row in ROWS], "every row")
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0


def test_follow_starts_a_new_run_when_the_log_starts_afresh(control, following):
    process, log, said = following("afresh")
    log.write_text(table())
    wait_for(lambda: titles(control, "afresh"), "the rows")
    log.write_text(table([ROWS[0], OTHER]))
    wait_for(lambda: "started afresh" in said(), "the new run")
    runs = control.owner.get("/v1/kb/items", campaign="afresh", kind="run")["items"]
    first, second = sorted(run["run"] for run in runs)
    assert re.fullmatch(r".+-\d{4}-\d\d-\d\d-live.tsv", first)
    assert (second, len(titles(control, "afresh")), process.poll()) == (f"{first}-2", 9, None)


def test_a_folder_stands_for_its_usual_files_and_a_dry_run_stores_nothing(control, tmp_path):
    written(tmp_path / "results.tsv", table())
    written(tmp_path / ".auto" / "ideas.md", "- a wider head\n")
    written(tmp_path / "README.md", "- no idea\n")
    said = control.cli("import", tmp_path, "--campaign", "folder", "--dry-run").stdout
    assert "columns used: description: description; status: status; metric: val_loss" in said
    assert re.search(r"2 +won +1.5 +\+25.00% +tie the embeddings", said)
    assert ("a wider head" in said, "no idea" in said, titles(control, "folder")) == (True, False, [])


def test_repo_gives_rows_their_diffs_and_changes_afterwards(control, tmp_path):
    def git(*arguments):
        command = ["git", "-c", "user.name=loop", "-c", "user.email=loop@example.org", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    git("init")
    rows = []
    for rate, row in zip(("0.04", "0.06"), ROWS, strict=False):
        written(tmp_path / "train.py", f"MATRIX_LR = {rate}\n")
        git("add", "train.py")
        git("commit", "--no-gpg-sign", "-m", row[4])
        rows.append((git("rev-parse", "--short", "HEAD"), *row[1:]))
    git("clone", "--quiet", "--bare", ".", "bare")
    command = ("import", written(tmp_path / "results.tsv", table(rows)), "--campaign", "repo")
    control.cli(*command)
    assert "0 new, 2 with a diff" in control.cli(*command, "--repo", tmp_path / "bare").stdout
    attempts = control.owner.get("/v1/kb/items", campaign="repo", kind="attempt")["items"]
    last = next(item for item in attempts if item["ref"] == "a-2")
    assert last["changes"] == [{"setting": "MATRIX_LR", "before": "0.04", "after": "0.06"}]
    assert "--repo: " in control.cli(*command, "--repo", tmp_path / "absent", check=False).stderr


def test_an_agent_reads_a_folders_journal_and_not_its_other_records(control, tmp_path):
    shutil.copytree(FILES / "mlruns", tmp_path / "mlruns")
    written(tmp_path / "EXPERIMENTS.md", "A wider head did not help.\n")
    row = {"first_line": 1, "last_line": 1, "title": "wider head", "verdict": "discard", "quote": "not help"}
    agent = f"cat {written(tmp_path / 'answer.json', json.dumps({'rows': [row]}))}"
    options = ("--campaign", "read", "--with", agent, "--dry-run")
    said = control.cli("import", tmp_path, *options, XDG_DATA_HOME=str(tmp_path)).stdout
    assert re.search(r"neutral +wider head\n +lines 1-1: A wider head did not help", said)
    assert "read/demo: 3 rows" in said
