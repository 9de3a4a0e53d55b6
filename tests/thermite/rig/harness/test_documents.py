import subprocess
import venv

import pytest

from tests.thermite.rig.cast import RUN
from thermite.rig.harness.area_files import files_in
from thermite.rig.harness.documents import MAX_DOCUMENTS, file_area, prepare_area


@pytest.fixture
def area(rig):
    return prepare_area(rig.harness.ledger, folder=rig.folder, run=RUN, lane="lane-1")


def write(area, *paths, text="Text"):
    for path in paths:
        (area / path).parent.mkdir(parents=True, exist_ok=True)
        (area / path).write_text(text)


def found(area):
    return sorted(path for path, _ in files_in(area, max_bytes=2**20))


def filed(rig):
    return file_area(rig.harness.ledger, folder=rig.folder, run=RUN, lane="lane-1", trial="t-0001")


def test_environments_and_build_output_are_no_documents_whatever_they_are_called(area):
    venv.create(area / "tools")
    write(area, "c/conda-meta/history", "c/bin/activate", "deps/six-1.16.dist-info/RECORD", "deps/six.py")
    write(area, "out/CMakeCache.txt", "o/CACHEDIR.TAG", "build/a.txt", "web/dist/a.js", "x.egg-info/PKG-INFO")
    write(area, "notes.md", "scripts/build", "environment/plan.md")

    assert found(area) == ["environment/plan.md", "notes.md", "scripts/build"]


def test_a_gitignore_can_keep_a_folder_that_is_named_like_build_output(area):
    write(area, "target/analysis.md")
    write(area, ".gitignore", text="!target/\n")
    assert found(area) == ["target/analysis.md"]


@pytest.mark.parametrize(
    "rules",
    [
        "*.log\n!keep.log\n/top.md\n",
        "\ufeffruns/\r\n# A comment\r\n*.log\r\n",
        "*\n!*/\n!*.md\n",
        "sub/**\n!sub/top.md\n*.log\n!runs\n",
        "runs/\n!runs/1/keep.log\n",
        "runs/**/a.*\n!\nbroken\\\n[z-a]\n",
    ],
)
def test_gitignore_files_are_read_as_git_reads_them(area, rules):
    write(area, "top.md", "a.log", "keep.log", "runs/1/a.md", "runs/1/keep.log")
    write(area, "sub/top.md", "sub/b.log", "sub/runs", "sub/draft.md", "draft.md")
    write(area, ".gitignore", text=rules)
    write(area, "sub/.gitignore", text="!b.log\n/draft.md\n")
    subprocess.run(["git", "init", "--quiet", area], check=True)
    listed = subprocess.check_output(
        ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"], cwd=area, text=True
    )

    assert found(area) == sorted(path for path in listed.split() if not path.endswith(".gitignore"))


def test_a_document_that_is_ignored_later_is_not_said_to_be_removed(rig, area):
    write(area, "logs/a.txt", "gone.md")
    filed(rig)
    write(area, ".gitignore", text="logs/")
    (area / "gone.md").unlink()

    assert filed(rig).changes == 1
    assert rig.events("research_doc")[-1]["body"]["path"] == "gone.md"


def test_one_trials_documents_are_capped_with_a_warning_and_the_topmost_are_kept(rig, area):
    write(area, "summary.md", *(f"dump/{number:03}.txt" for number in range(MAX_DOCUMENTS + 4)))
    done = filed(rig)

    paths = [event["body"]["path"] for event in rig.events("research_doc")]
    assert (done.changes, len(paths), "summary.md" in paths) == (MAX_DOCUMENTS, MAX_DOCUMENTS, True)
    assert "so 5 were left out, such as dump/199.txt" in done.warning
