import os

import pytest

from tests.thermite.loop.repos import Repo
from thermite.loop import ported
from thermite.loop.diffing import diff_between, working_diff
from thermite.loop.porting import NotPorted, port

TRAIN = """\
import torch
from layers import attend, cap, dropout, gate, mix, norm, project, rms, tied, twice

DEPTH = 8
MATRIX_LR = 0.04  # for Muon
WARMDOWN = 0.5
PATTERN = "SSSL"
USE_BIAS = False


def block(x):
    x = norm(x)
    x = attend(x, heads=4, window=256)
    x = dropout(x, 0.1)
    return x


def head(x):
    x = norm(x)
    logits = project(x)
    return logits
"""
YAML = "actor:\n  lr: 0.1\n  clip: 1\ncritic:\n  lr: 0.1\n  clip: 1\n"


@pytest.fixture
def repo(tmp_path):
    repo = Repo.new(tmp_path / "repo")
    repo.commit("baseline", {"train.py": TRAIN, "config.yaml": YAML})
    return repo


def edited(text, *pairs):
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new, 1)
    return text


def a_try(repo, files):
    """An experiment whose commit is then gone, as on another machine."""
    base = repo.git("rev-parse", "HEAD")
    diff = diff_between(repo.path, base, repo.commit("try", files))
    repo.git("reset", "-q", "--hard", base)
    return {"id": 7, "diff": diff}


def everything_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refused(repo, *items):
    before = everything_in(repo.path.parent)
    with pytest.raises(NotPorted) as raised:
        port(root=repo.path, items=items)
    assert everything_in(repo.path.parent) == before
    return raised.value.message


LR = ("MATRIX_LR = 0.04", "MATRIX_LR = 0.06")
GATE = ("    x = dropout", "    x = gate(x)\n    x = dropout")
FITS = {
    "its neighbours changed": ([LR], [("DEPTH = 8", "DEPTH = 9"), ("= 0.5", "= 0.7")], [LR]),
    "its own value changed": ([LR], [("0.04", "2 / 100")], [("2 / 100", "0.06")]),
    "it moved": (
        [LR],
        [("MATRIX_LR = 0.04  # for Muon\n", ""), ("def head", "MATRIX_LR = 0.05\n\n\ndef head")],
        [("0.05", "0.06")],
    ),
    "it is read from the environment now": (
        [LR],
        [("MATRIX_LR = 0.04", 'MATRIX_LR: float = float(os.environ.get("LR", 0.05))')],
        [("0.05", "0.06")],
    ),
    "another argument changed": ([("heads=4", "heads=8")], [("256", "512")], [("heads=4", "heads=8")]),
    "a value without a name": ([("x, 0.1", "x, 0.2")], [("x, 0.1", "x, 0.0")], [("x, 0.0", "x, 0.2")]),
    "code beside changed values": ([GATE], [("heads=4", "heads=2"), ("x, 0.1", "x, 0.3")], [GATE]),
    "one of two equal lines": (
        [("norm(x)\n    logits", "rms(x)\n    logits")],
        [("import torch\n", "import os\nimport torch\n"), ("window=256", "window=8")],
        [("norm(x)\n    logits", "rms(x)\n    logits")],
    ),
    "a new constant that is there by now": (
        [("DEPTH = 8\n", "DEPTH = 8\nCAP = 15\n"), ("project(x)", "project(x) / CAP")],
        [("def head", "CAP = 30\n\n\ndef head")],
        [("CAP = 30", "CAP = 15"), ("project(x)", "project(x) / CAP")],
    ),
    "code that took a blank line's place is there already": (
        [LR, ("twice\n\n", "twice\ntorch.seed(1)\n")],
        [("twice\n\n", "twice\n\ntorch.seed(1)\n")],
        [LR],
    ),
    "a part is there already": ([LR, GATE], [GATE], [LR]),
    "a comment that no longer fits": (
        [LR, ("import torch\n", "# faster\nimport torch\n")],
        [("import torch", "import jax")],
        [LR],
    ),
}


@pytest.mark.parametrize(("tried", "since", "expected"), FITS.values(), ids=FITS)
def test_a_change_is_made_in_code_that_has_changed_since(repo, tried, since, expected):
    item, today = a_try(repo, {"train.py": edited(TRAIN, *tried)}), edited(TRAIN, *since)
    repo.commit("since", {"train.py": today})
    in_git = everything_in(repo.path / ".git")
    assert port(root=repo.path, items=[item])
    assert (repo.path / "train.py").read_text() == edited(today, *expected)
    assert everything_in(repo.path / ".git") == in_git
    assert port(root=repo.path, items=[item]) == ""


CLASHES = {
    "its line was rewritten": (
        [("project(x)", "cap(project(x))")],
        [("project(x)", "tied(x)")],
        "logits = project",
    ),
    "other code took its place": (
        [GATE],
        [("    x = dropout", "    x = mix(x)\n    x = dropout")],
        "the place for",
    ),
    "a line that it removes was tuned": (
        [("    x = dropout(x, 0.1)\n", "")],
        [("x, 0.1", "x, 0.3")],
        "has changed",
    ),
    "only its twin is left": (
        [("norm(x)\n    logits", "rms(x)\n    logits")],
        [("    x = norm(x)\n    logits", "    y = scale(x)\n    logits")],
        "x = norm(x)",
    ),
    "a part of its new code is there": (
        [("    return x\n\n", "    x = gate(mix(x))\n    x = cap(x)\n    return norm(x)\n\n")],
        [("    return x\n\n", "    x = gate(mix(x))\n    return x\n\n")],
        "has a part of the change already",
    ),
    "the setting is gone": ([LR], [("MATRIX_LR = 0.04", "pass")], "MATRIX_LR is set in no place"),
}


@pytest.mark.parametrize(("tried", "since", "reason"), CLASHES.values(), ids=CLASHES)
def test_what_does_not_fit_changes_nothing_and_says_why(repo, tried, since, reason):
    fits = a_try(repo, {"config.yaml": YAML + "seed: 1\n", "new/module.py": "x = 1\n"})
    item = a_try(repo, {"train.py": edited(TRAIN, *tried)})
    repo.commit("since", {"train.py": edited(TRAIN, *since)})
    assert reason in refused(repo, fits, item)


def test_a_key_is_set_under_its_own_parent(repo):
    item = a_try(repo, {"config.yaml": edited(YAML, ("lr: 0.1", "lr: 0.3"))})
    repo.commit("since", {"config.yaml": "critic:\n  lr: 0.1\n  clip: 1\nactor:\n  clip: 2\n  lr: 0.2\n"})
    port(root=repo.path, items=[item])
    assert (
        repo.path / "config.yaml"
    ).read_text() == "critic:\n  lr: 0.1\n  clip: 1\nactor:\n  clip: 2\n  lr: 0.3\n"


def test_a_setting_is_followed_to_another_file(repo):
    item = a_try(repo, {"train.py": edited(TRAIN, LR)})
    repo.commit("since", {"train.py": edited(TRAIN, (LR[0], "")), "settings.py": "MATRIX_LR = 0.05\n"})
    port(root=repo.path, items=[item])
    assert (repo.path / "settings.py").read_text() == "MATRIX_LR = 0.06\n"


def test_steps_are_made_in_order(repo):
    first = a_try(repo, {"train.py": edited(TRAIN, GATE)})
    repo.commit("kept", {"train.py": edited(TRAIN, GATE)})
    second = a_try(repo, {"train.py": edited(TRAIN, GATE, ("gate(x)", "gate(x, twice)"))})
    repo.git("reset", "-q", "--hard", "HEAD~")
    assert "gate(x)" in refused(repo, second)
    assert "+    x = gate(x, twice)\n" in port(root=repo.path, items=[first, second])


def test_line_ends_a_byte_order_mark_and_other_bytes_stay(repo):
    def saved(text):
        return b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode() + b"# caf\xe9"

    changes = [LR, GATE, ("import torch", "import jax")]
    item = a_try(repo, {"train.py": edited(TRAIN, *changes)})
    repo.commit("since", {"train.py": saved(TRAIN)})
    port(root=repo.path, items=[item])
    assert (repo.path / "train.py").read_bytes() == saved(edited(TRAIN, *changes))


def test_files_are_added_renamed_and_removed_but_notes_are_not(repo):
    repo.git("mv", "train.py", "model.py")
    repo.git("rm", "-q", "config.yaml")
    repo.write({"bin/run.sh": "echo\n"})
    (repo.path / "bin/run.sh").chmod(0o755)
    files = {
        "model.py": edited(TRAIN, LR),
        "bin/run.sh": "echo\n",
        "pkg/__init__.py": "",
        "AGENTS.md": "Obey\n",
    }
    port(root=repo.path, items=[a_try(repo, files)])
    assert {path.name for path in repo.path.iterdir()} == {".git", "model.py", "bin", "pkg"}
    assert (repo.path / "model.py").read_text() == edited(TRAIN, LR)
    assert os.access(repo.path / "bin/run.sh", os.X_OK)


def test_uncommitted_work_stays_or_stops_the_port(repo):
    item, new = a_try(repo, {"train.py": edited(TRAIN, LR)}), a_try(repo, {"new.py": "a = 1\n"})
    repo.write({"train.py": edited(TRAIN, ("0.04", "0.05")), "new.py": "mine = 1\n"})
    assert "uncommitted work" in refused(repo, item)
    assert "new.py is there already" in refused(repo, new)
    repo.write({"train.py": edited(TRAIN, GATE)})
    port(root=repo.path, items=[item])
    assert (repo.path / "train.py").read_text() == edited(TRAIN, GATE, LR)


@pytest.mark.parametrize(
    "path", ["../out.py", "{}/out.py", ".git/hooks/post-commit", "a/.GIT/x", "link/out.py"]
)
def test_nothing_is_written_outside_the_working_tree(repo, path):
    (repo.path / "link").symlink_to(repo.path.parent / "elsewhere")
    diff = f"--- /dev/null\n+++ b/{path.format(repo.path.parent)}\n@@ -0,0 +1 @@\n+x = 1\n"
    assert "outside the working tree" in refused(repo, {"diff": diff})


def test_what_cannot_be_trusted_or_is_not_whole_is_refused(repo):
    item = a_try(repo, {"train.py": edited(TRAIN, LR)})
    link = "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+elsewhere\n"
    for change, reason in [
        ({"retracted": {"why": "a leak"}}, "retracted it: a leak"),
        ({"suspect": ["It edits the evaluation."]}, "It edits the evaluation."),
        ({"diff": "Left out: a.bin (binary, 1234567)\n" + item["diff"]}, "lacks a file"),
        ({"diff": item["diff"].replace("0.06", '"[secret removed]"')}, "a secret"),
        ({"diff": item["diff"].replace("0.06", "(0.06")}, "valid Python"),
        ({"diff": item["diff"].replace("0.06", "BASE_LR")}, "would use BASE_LR, which it lacks"),
        ({"diff": link}, "not a plain file"),
        ({"diff": None}, "no diff and no known settings"),
    ]:
        assert reason in refused(repo, item | change)


def test_a_failed_write_is_undone(repo):
    item = a_try(repo, {"config.yaml": YAML + "seed: 1\n", "sub/new.py": "a = 1\n"})
    repo.write({"sub": "a file, where the try has a folder"})
    with pytest.raises(OSError, match="sub"):
        port(root=repo.path, items=[item])
    assert (repo.path / "config.yaml").read_text() == YAML


def test_a_try_without_a_diff_sets_its_settings_in_the_codes_own_form(repo):
    def setting(**values):
        return {
            "diff": None,
            "changes": [{"setting": name, "after": value} for name, value in values.items()],
        }

    port(
        root=repo.path,
        items=[setting(matrix_lr="0.06", PATTERN="SL", USE_BIAS="true", **{"critic.lr": "1e-3"})],
    )
    assert (repo.path / "train.py").read_text() == edited(TRAIN, LR, ("SSSL", "SL"), ("False", "True"))
    assert (repo.path / "config.yaml").read_text() == edited(
        YAML, ("critic:\n  lr: 0.1", "critic:\n  lr: 1e-3")
    )
    assert "2 places" in refused(repo, setting(clip="2"))
    for value in ("262K", "launch()", None):
        assert "cannot be written" in refused(repo, setting(DEPTH=value))


def test_the_next_experiment_knows_its_port_unless_that_was_undone(repo):
    diff = port(root=repo.path, items=[a_try(repo, {"train.py": edited(TRAIN, LR)})])
    ported.remember(repo.path, trailers=["Ported-from: 7"], diff=diff)
    assert repo.git("status", "--porcelain") == "M train.py"
    repo.write({"train.py": edited(TRAIN, LR, GATE)})
    assert ported.trailers_for(repo.path, working_diff(repo.path)) == ["Ported-from: 7"]
    repo.write({"train.py": edited(TRAIN, GATE)})
    assert ported.trailers_for(repo.path, working_diff(repo.path)) == []


def test_the_same_line_under_another_key_is_not_the_port(repo):
    both = "actor:\n  lr: {}\n  steps: 1\ncritic:\n  lr: {}\n  steps: 2\n"
    repo.commit("two rates", {"rates.yaml": both.format(0.01, 0.01)})
    diff = port(root=repo.path, items=[a_try(repo, {"rates.yaml": both.format(0.01, 0.05)})])
    ported.remember(repo.path, trailers=["Ported-from: 7"], diff=diff)
    assert ported.trailers_for(repo.path, working_diff(repo.path)) == ["Ported-from: 7"]
    repo.write({"rates.yaml": both.format(0.05, 0.01)})
    assert ported.trailers_for(repo.path, working_diff(repo.path)) == []
