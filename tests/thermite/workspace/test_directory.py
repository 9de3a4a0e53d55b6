import json
import os
import subprocess
import sys

import pytest

from kb.protocol.errors import NotFound
from tests.thermite.workspace.notes import note, run, write
from thermite.workspace import read_workspace
from thermite.workspace.directory import MAX_NOTE_BYTES


def index(instance, *tags):
    return json.loads(run(instance, "index", *tags, "--json").stdout)


def test_the_header_counts_notes_and_every_tag(instance):
    write(instance, "a.md", tags="[x, y, z, z]")
    write(instance, "b.md", tags="[z, no, 007]")
    header = index(instance)
    assert header["notes"] == 2
    assert list(header["tags"].items()) == [("z", 2), ("007", 1), ("no", 1), ("x", 1), ("y", 1)]
    assert "z (2)" in run(instance, "index").stdout


def test_the_last_change_follows_edits_and_deletions(instance):
    kept, deleted = write(instance, "a.md"), write(instance, "b.md")
    for path in (deleted, instance / "knowledge"):
        os.utime(path, (0, 0))
    os.utime(kept, (0, 86_400))
    assert index(instance)["changed_at"] == "1970-01-02T00:00:00.000Z"
    deleted.unlink()
    assert index(instance)["changed_at"] > "2024"


def test_notes_with_more_of_the_tags_come_first(instance):
    write(instance, "a.md", tags="[x, p, q]")
    write(instance, "b.md", tags="[x, y, q]")
    write(instance, "c.md", tags="[z, p, q]")
    paths = [found["path"] for found in index(instance, "x", "Y", "x")["notes"]]
    assert paths == ["knowledge/b.md", "knowledge/a.md"]


def test_only_tags_are_matched(instance):
    write(instance, "cache.md", summary="cache", body="cache", tags="[cache-size, caches, q]")
    assert index(instance, "cache")["notes"] == []


@pytest.mark.parametrize("saved", ["\ufeff" + note(), note().replace("\n", "\r\n"), "\n" + note()])
def test_a_bom_crlf_or_a_blank_first_line_changes_nothing(instance, saved):
    write(instance, "a.md")
    write(instance, "b.md", saved)
    clean, other = read_workspace(instance=instance).notes
    assert (other.fields, other.body) == (clean.fields, clean.body)


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda file: file.write_text("---\nsummary: a\n"), "never closed"),
        (lambda file: file.write_bytes(note(body="café").encode("latin-1")), "line 8 is not UTF-8"),
        (lambda file: file.symlink_to("nowhere"), "dangling link"),
        (lambda file: file.symlink_to(file.name), "cannot be opened"),
        (lambda file: file.write_text(note(body="x" * MAX_NOTE_BYTES)), "at most 1 MiB"),
        (os.mkfifo, "not a regular file"),
    ],
)
def test_a_broken_note_is_named_and_hides_no_other(instance, make, why):
    make(instance / "knowledge" / "broken.md")
    write(instance)
    header = index(instance)
    assert header["notes"] == 1
    assert [file["path"] for file in header["unreadable"]] == ["knowledge/broken.md"]
    assert why in run(instance, "index").stdout
    found = run(instance, "index", "ci")
    assert "knowledge/shipping.md" in found.stdout
    assert "knowledge/broken.md" in found.stderr
    checked = run(instance, "validate")
    assert checked.exit_code == 1
    assert why in checked.stdout


def test_an_instance_without_the_directory_reads_as_an_empty_one(instance, tmp_path):
    assert (
        index(tmp_path) == index(instance) == {"notes": 0, "changed_at": None, "tags": {}, "unreadable": []}
    )


def test_a_mistyped_instance_is_refused(tmp_path):
    with pytest.raises(NotFound, match="no instance directory"):
        read_workspace(instance=tmp_path / "typo")


def test_no_command_rewrites_a_note(instance):
    file = write(instance, "common.md", "\ufeff" + note(tags="[A]").replace("\n", "\r\n"))
    before = file.read_bytes(), file.stat().st_mtime_ns
    for command in ("init", "index", "validate", "context"):
        run(instance, command)
    assert (file.read_bytes(), file.stat().st_mtime_ns) == before
    assert list(file.parent.iterdir()) == [file]


def test_index_loads_neither_django_nor_a_network_library(instance):
    command = [sys.executable, "-X", "importtime", "-m", "thermite", "workspace", "index", "--dir", instance]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "thermite.workspace" in loaded
    assert not loaded & {"django", "mcp", "httpx2"}
