"""`make run` on other people's machines. Stand-ins play an old Python, and a pip that lacks some wheels."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.sqlite, pytest.mark.skipif(not shutil.which("make"), reason="needs make")]

PYTHON = """#!/bin/sh
case "$*" in
  "-m venv "*) rm -rf .venv; mkdir -p .venv/bin; cp "$0" .venv/bin/python; cp /bin/echo .venv/bin/thermite ;;
  *pip*semantic*) echo "No matching distribution found for onnxruntime" >&2; exit 1 ;;
  *pip*) touch .venv/installed ;;
  *) exec {real} -c "import sys; sys.version_info = {version}; $2" ;;
esac
"""


@pytest.fixture
def make_run(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "Makefile", tmp_path)
    for name in ("pyproject.toml", "constraints.txt"):
        (tmp_path / name).touch()
    for name, version in [("old", (3, 9)), ("new", (3, 12))]:
        (tmp_path / name).write_text(PYTHON.format(real=sys.executable, version=version))
        (tmp_path / name).chmod(0o755)
    return lambda python: subprocess.run(
        ["make", "--silent", "run", f"PYTHON=./{python}", "ARGS="],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )


def test_an_old_python_is_named_as_the_cause_and_leaves_no_environment(make_run, tmp_path):
    done = make_run("old")
    assert done.returncode
    assert "Thermite needs Python 3.11 or newer, and ./old is 3.9." in done.stderr
    assert not (tmp_path / ".venv").exists()


def test_an_environment_that_an_old_python_made_is_made_again(make_run, tmp_path):
    subprocess.run(["./old", "-m", "venv", ".venv"], cwd=tmp_path, check=True)
    (tmp_path / ".venv/.run").touch()
    assert make_run("new").returncode == 0
    assert "(3, 12)" in (tmp_path / ".venv/bin/python").read_text()
    assert (tmp_path / ".venv/installed").exists()


def test_without_wheels_for_the_semantic_extra_it_says_so_and_serves(make_run):
    done = make_run("new")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.endswith("so search goes by words alone.\nserve\n")
    assert make_run("old").stdout == "serve\n"
