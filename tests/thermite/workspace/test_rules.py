import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from tests.thermite.workspace.notes import note, run, write


def only_problem(instance):
    result = run(instance, "validate")
    assert result.exit_code == 1
    (line,) = result.stdout.splitlines()
    return line


def test_a_valid_directory_passes_whatever_files_holds(instance):
    write(instance, sources="[desks-old/a, x/archive/b, desks/../c, a.py:12, https://example.com/desks/]")
    (instance / "knowledge/files/Any Layout").mkdir(parents=True)
    write(instance, "files/Any Layout/Not A Note.md", b"\xff")
    result = run(instance, "validate")
    assert (result.exit_code, result.stdout) == (0, "")


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ({"summary": None}, "summary is missing"),
        ({"tags": None}, "tags is missing"),
        ({"sources": None}, "sources is missing"),
        ({"updated": None}, "updated is missing"),
        ({"status": "draft"}, "nothing else"),
        ({"summary": "a\nsummary: b"}, "once each"),
        ({"summary": ""}, "one line"),
        ({"summary": "|\n  a\n  b"}, "one line"),
        ({"summary": r'"a\nb"'}, "one line"),
        ({"summary": "[a, b]"}, "one line"),
        ({"tags": "[a, b]"}, "at least three"),
        ({"tags": ""}, "at least three"),
        ({"tags": "[a, b, c, a]"}, "no duplicates"),
        ({"tags": "a, b, c"}, "not a list"),
        *(({"tags": f"[a, b, {tag}]"}, "lowercase and hyphenated") for tag in ("CI", "c_d", "c d", "c-")),
        ({"sources": "[]"}, "where it came from"),
        ({"sources": "<user>"}, "not a list"),
        *(
            ({"sources": f"[{source}]"}, "a path from the instance directory, a URL or <user>")
            for source in ("/srv/a", "~/a", "../a", r"C:\a", "<me>", "https://", "http:/a", "''", "a%00")
        ),
        ({"updated": "2999-01-01"}, "never a date in the future"),
        *(({"updated": day}, "YYYY-MM-DD") for day in ("2024-02-30", "03/05/2024", "20240305", "")),
    ],
    ids=str,
)
def test_each_broken_rule_gets_one_line_that_states_it(instance, fields, rule):
    write(instance, **fields)
    line = only_problem(instance)
    assert line.startswith("knowledge/shipping.md: ")
    assert rule in line


@pytest.mark.parametrize(
    "source",
    [
        "desks/a/b.md",
        "archive",
        "./desks//a",
        "shop/../archive/a",
        "../my shop/desks/a",
        r"desks\a",
        "Desks/a",
        "%64esks/a",
        "{instance}/desks/a",
        "file://{instance}/archive/a",
        "shortcut/a",
    ],
)
def test_a_source_that_is_filed_away_is_found_however_it_is_spelled(instance, source):
    (instance / "shortcut").symlink_to("desks")
    write(instance, sources=f"[{source.format(instance=instance)}]")
    assert "never under desks/ or archive/" in only_problem(instance)


@pytest.mark.parametrize("name", ["Ship.md", "a_b.md", "a b.md", "a.MD", "a\nb.md", os.fsdecode(b"\xff.md")])
def test_a_filename_is_lowercase_and_hyphenated(instance, name):
    write(instance, name)
    assert "a filename is lowercase and hyphenated" in only_problem(instance)


@pytest.mark.parametrize("name", ["todo.txt", "files", ".DS_Store"])
def test_a_stray_file_is_reported(instance, name):
    write(instance, name)
    assert f"knowledge/{name}: a stray file" in only_problem(instance)


@pytest.mark.parametrize("name", ["drafts", "drafts.md"])
def test_a_stray_directory_is_reported_and_not_entered(instance, name):
    (instance / "knowledge" / name).mkdir()
    write(instance, f"{name}/a.md", "broken")
    assert f"knowledge/{name}: a stray directory" in only_problem(instance)


def test_every_problem_of_a_note_is_listed(instance):
    write(instance, "A.md", note(tags="[a, B]", updated=None))
    assert len(run(instance, "validate").stdout.splitlines()) == 4


@pytest.mark.parametrize(("zone", "exit_code"), [("EAST-14", 0), ("WEST+12", 1)])
def test_the_future_goes_by_the_local_day(instance, zone, exit_code):
    write(instance, updated=(datetime.now(UTC) + timedelta(hours=14)).date())
    command = [sys.executable, "-m", "thermite", "workspace", "validate", "--dir", instance]
    done = subprocess.run(command, env=os.environ | {"TZ": zone}, capture_output=True, text=True)
    assert (done.returncode, "in the future" in done.stdout) == (exit_code, bool(exit_code))
