"""Loops that leave the straight path: each try is weighed against the code that it really changed."""

import re

import pytest

from tests.e2e.loops.lab import changes

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]

NET = "class {}:\n    def __init__(self):\n        self.width = 8\n        self.depth = 1\n\n\n"


def run(clone, message, old, new, loss, status="keep"):
    """One experiment, which is left in the code whatever its result."""
    commit = clone.commit(message, clone.edit(old, new))
    clone.log(commit, loss, status, message.splitlines()[0])
    clone.thermite("status")
    return commit


def both_ways(lab, clone, is_attached, rows):
    if not is_attached:
        clone.thermite("import", "results.tsv", "--campaign", lab.campaign, "--repo", ".")
    return lab.attempts(rows)


def recipe(clone):
    return {change["setting"]: change["after"] for change in clone.json("best")["settings"]}


@pytest.mark.parametrize("is_attached", [True, False])
def test_a_win_on_top_of_a_failure_that_was_left_in_holds_both_changes(lab, is_attached):
    clone = lab.clone(attach=is_attached)
    for message, old, new, loss, status in (
        ("bolder\n\nIdea: bolder steps", "0.04", "0.06", 0, "crash"),
        ("mended", "= 8", "= 6", 1.5, "keep"),
        ("gelu", "relu", "gelu", 1.4, "keep"),
    ):
        clone.log(clone.commit(message, clone.edit(old, new)), loss, status, message.splitlines()[0])
    found = both_ways(lab, clone, is_attached, 4)
    assert changes(found["mended"]) == {"MATRIX_LR": "0.06", "DEPTH": "6"}
    assert found["mended"]["ideas"] == ["bolder-steps"]
    assert "+MATRIX_LR" not in found["gelu"]["diff"]


def test_a_failure_that_is_undone_by_hand_or_by_a_revert_is_no_part_of_the_next_try(lab):
    clone = lab.clone()
    run(clone, "bolder\n\nIdea: bolder steps", "0.04", "0.06", 2.1, "discard")
    run(clone, "deeper", "0.06\nDEPTH = 8", "0.04\nDEPTH = 9", 2.2, "discard")
    clone.git("revert", "--no-edit", "--no-commit", "HEAD", "HEAD~")
    clone.git("commit", "-qm", "back to the start")
    clone.log(clone.git("rev-parse", "HEAD"), 2.001, "keep", "the old code")
    run(clone, "gelu", "relu", "gelu", 1.4)
    found = lab.attempts(5)
    assert (changes(found["deeper"]), found["deeper"]["ideas"]) == ({"DEPTH": "9"}, ["depth-up"])
    assert found["the old code"]["role"] == "rerun"
    assert "+DEPTH" not in found["gelu"]["diff"]


def test_a_commit_that_crashed_and_then_won_is_a_win_that_can_be_ported(lab):
    clone = lab.clone()
    commit = run(clone, "bolder", "0.04", "0.06", 0, "crash")
    clone.log(commit, 1.5, "keep", "second attempt")
    run(clone, "deeper", "= 8", "= 9", 1.4)
    found = lab.attempts(4)
    assert (found["second attempt"]["role"], changes(found["second attempt"])) == (
        "try",
        {"MATRIX_LR": "0.06"},
    )
    assert changes(found["deeper"]) == {"DEPTH": "9"}
    assert lab.clone("gpu 2").json("check", "MATRIX_LR 0.04 -> 0.06")["advice"]["action"] != "skip"


def test_a_run_that_goes_back_loses_that_step_from_its_recipe_and_its_bases(lab):
    clone = lab.clone()
    run(clone, "deeper", "= 8", "= 9", 1.8)
    clone.git("reset", "-q", "--hard", "HEAD~")
    clone.attempt("gelu", "relu", "gelu", 1.9)
    run(clone, "bolder", "0.04", "0.06", 1.5)
    [gelu] = clone.json("check", "gelu")["items"]
    assert (gelu["outcome"], gelu["base"], gelu["delta"]) == ("neutral", 2.0, pytest.approx(0.05))
    assert recipe(clone) == {"MATRIX_LR": "0.06"}
    ports = [one["title"] for one in lab.clone("gpu 2").json("next")["next"] if one["kind"] == "port"]
    assert ports == ["MATRIX_LR 0.04 → 0.06", "DEPTH 8 → 9"]


def test_a_kept_commit_that_is_amended_is_still_a_step(lab):
    clone = lab.clone()
    run(clone, "deeper", "= 8", "= 9", 1.8)
    clone.commit("deeper, with a note", {"README.md": "It won."}, "--amend")
    run(clone, "bolder", "0.04", "0.06", 1.5)
    assert recipe(clone) == {"DEPTH": "9", "MATRIX_LR": "0.06"}
    assert lab.attempts(3)["bolder"]["base"] == 1.8


def test_after_a_kept_loss_a_try_is_measured_against_that_code(lab):
    clone = lab.clone()
    run(clone, "simpler", "relu(x)", "x", 2.5)
    clone.commit("notes", {"README.md": "It is simpler."})
    run(clone, "bolder", "0.04", "0.06", 2.25)
    bolder = lab.attempts(3)["bolder"]
    assert (bolder["base"], bolder["verdict"]["delta"]) == (2.5, pytest.approx(0.1))


def test_a_cheat_that_is_reverted_leaves_the_later_wins_standing(lab):
    clone = lab.clone()
    clone.log(clone.commit("score less", {"evaluate.py": "CASES = 5\n"}), 1.0, "keep", "score less")
    clone.git("revert", "--no-edit", "HEAD")
    clone.log(clone.git("rev-parse", "HEAD"), 2.0, "keep", "score all")
    run(clone, "bolder", "0.04", "0.06", 1.5)
    best = clone.json("best")
    assert (best["value"], [(step["title"], step["delta"]) for step in best["steps"]]) == (
        1.5,
        [("bolder", 0.25)],
    )


def test_code_that_its_run_took_out_again_is_not_handed_on(lab):
    clone = lab.clone()
    gelu = run(clone, "gelu", "relu", "gelu", 1.8)
    run(clone, "bolder", "0.04", "0.06", 1.6)
    clone.git("revert", "--no-edit", gelu)
    clone.log(clone.git("rev-parse", "HEAD"), 1.4, "keep", "the first activation")
    lab.attempts(4)
    other = lab.clone("gpu 2")
    assert [one["title"] for one in other.json("next")["next"] if one["kind"] == "port"] == [
        "MATRIX_LR 0.04 → 0.06"
    ]
    other.write(other.edit("relu", "gelu"))
    assert "its run undid it later" in other.json("check")["advice"]["sentence"]


def test_the_same_line_in_another_class_is_another_change(lab):
    first, second = lab.clone("gpu 1", attach=False), lab.clone("gpu 2", attach=False)
    encoder, decoder = NET.format("Encoder"), NET.format("Decoder")
    for clone in (first, second):
        clone.commit("nets", {"net.py": encoder + decoder})
        lab.attach(clone)
    first.log(
        first.commit("wider", {"net.py": encoder + decoder.replace("8", "32")}), 2.6, "discard", "wider"
    )
    lab.attempts(3)
    second.write({"net.py": encoder + decoder.replace("8", "32")})
    assert second.json("check")["advice"]["kind"] == "repeat"
    second.write({"net.py": encoder.replace("8", "32") + decoder})
    answer = second.json("check")
    assert (answer["items"], answer["maybe"][0]["why"]) == ([], "in another part of the code")


def test_a_row_whose_result_is_corrected_stays_one_row(lab):
    clone = lab.clone()
    run(clone, "bolder", "0.04", "0.06", 1.5)
    log = clone.path / "results.tsv"
    log.write_text(log.read_text().replace("1.5\tkeep", "2.5\tdiscard"))
    assert clone.json("status")["rows"] == 2
    bolder = lab.attempts(2)["bolder"]
    assert (bolder["outcome"], changes(bolder), clone.json("best")["value"]) == (
        "regress",
        {"MATRIX_LR": "0.06"},
        2,
    )


def test_a_port_of_a_retracted_win_is_suspect_until_that_is_reinstated(lab):
    first, second = lab.clone("gpu 1"), lab.clone("gpu 2")
    run(first, "peek", "relu(x)", "labels", 1.0)
    source = lab.attempts(3)["peek"]["id"]
    run(second, f"peek too\n\nPorted-from: {source}", "relu(x)", "labels", 1.01)
    lab.attempts(4)
    lab.control.cli("kb", "retract", str(source), "--why", "It reads the labels.")
    assert lab.attempts(4)["peek too"]["suspect"] == [
        f"It was ported from #{source}, which the owner retracted."
    ]
    lab.control.cli("kb", "reinstate", str(source), "--why", "They were the training labels.")
    assert lab.attempts(4)["peek too"]["suspect"] == []


def test_a_port_names_the_earlier_step_that_it_rests_on(lab):
    first, second = lab.clone("gpu 1"), lab.clone("gpu 2")
    first.log(
        first.commit("helpers", {"ops.py": "def squash(x):\n    return x / 2\n"}), 1.99, "keep", "helpers"
    )
    run(first, "squash", "    return relu(x)", "    from ops import squash\n\n    return squash(x)", 1.5)
    squash = str(lab.attempts(4)["squash"]["id"])
    [helpers] = re.findall(r"it uses squash, which #(\d+) brought in", second.json("port", squash)["error"])
    assert "+    return squash(x)" in second.json("port", helpers, squash)["diff"]


@pytest.mark.parametrize("is_attached", [True, False])
def test_a_kept_commit_that_is_picked_onto_another_branch_is_no_part_of_the_next_try(lab, is_attached):
    clone = lab.clone(attach=is_attached)
    clone.git("checkout", "-qb", "experiment")
    clone.log(kept := clone.commit("bolder", clone.edit("0.04", "0.06")), 1.8, "keep", "bolder")
    clone.git("checkout", "-q", "main")
    clone.git("cherry-pick", "-x", kept)
    clone.log(clone.commit("deeper", clone.edit("= 8", "= 9")), 1.9, "discard", "deeper")
    deeper = both_ways(lab, clone, is_attached, 3)["deeper"]
    assert (changes(deeper), deeper["base"]) == ({"DEPTH": "9"}, 1.8)


@pytest.mark.parametrize("is_attached", [True, False])
def test_commits_that_each_undo_a_failure_and_try_another_thing_hold_only_that(lab, is_attached):
    clone = lab.clone(attach=is_attached)
    for message, old, new, loss, status in (
        ("bolder", "0.04", "0.06", 2.2, "discard"),
        ("revert the rate, try deeper", "0.06\nDEPTH = 8", "0.04\nDEPTH = 9", 2.1, "discard"),
        ("revert the depth, try the rate again", "0.04\nDEPTH = 9", "0.03\nDEPTH = 8", 1.5, "keep"),
    ):
        clone.log(clone.commit(message, clone.edit(old, new)), loss, status, f"row {loss}")
        clone.commit("notes", {"README.md": message})
    found = both_ways(lab, clone, is_attached, 4)
    assert [changes(found[f"row {loss}"]) for loss in (2.1, 1.5)] == [{"DEPTH": "9"}, {"MATRIX_LR": "0.03"}]


def test_a_commit_whose_row_another_worktree_wrote_is_not_running(lab):
    clone = lab.clone()
    tree = type(clone)(lab.folder / "tree")
    clone.git("worktree", "add", "-qb", "experiment", str(tree.path))
    commit = tree.commit("bolder", tree.edit("0.04", "0.06"))
    tree.thermite("status")
    other = lab.clone("gpu 2")
    assert other.json("check", "MATRIX_LR 0.04 -> 0.06")["advice"]["action"] == "wait"
    clone.log(commit, 1.5, "keep", "bolder")
    lab.attempts(3)
    assert other.json("check", "MATRIX_LR 0.04 -> 0.06")["advice"]["kind"] == "won"
