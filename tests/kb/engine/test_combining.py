import itertools
import random

import pytest

from kb.engine.combining import combined
from kb.protocol.errors import Refusal
from tests.thermite.loop.repos import Repo
from thermite.loop.diffing import diff_between

CODE = "".join(f"line_{number} = {number}\n" for number in range(40))


def diffs_of(repo, commits):
    return [diff_between(repo.path, *pair) for pair in itertools.pairwise(commits)]


def assert_leads_there(repo, commits):
    diff = combined(diffs_of(repo, commits))
    repo.git("checkout", "-q", "--detach", commits[0])
    repo.git("apply", "--index", "--allow-empty", given=diff or "\n")
    assert repo.git("diff", "--cached", commits[-1]) == ""
    repo.git("reset", "-q", "--hard", commits[-1])
    return diff


def test_random_histories_lead_from_their_first_commit_to_their_last(tmp_path):
    repo, chance = Repo.new(tmp_path / "repo"), random.Random(7)
    lines, commits = CODE.split("\n"), []
    for _ in range(25):
        for _ in range(chance.randint(1, 4)):
            at = chance.randint(0, len(lines))
            lines[at : at + chance.randint(0, 3)] = chance.choices(
                ["", "x", "y", "z\r"], k=chance.randint(0, 3)
            )
        commits.append(repo.commit("step", {"train.py": "\n".join(lines)}, "--allow-empty"))
    for start, end in [(0, 25), (0, 3), (3, 9), (8, 12), (11, 20), (19, 25)]:
        assert_leads_there(repo, commits[start:end])


def test_a_setting_shows_only_its_first_and_last_value_and_a_revert_nothing(tmp_path):
    repo = Repo.new(tmp_path / "repo")
    texts = [f"LR = {lr}\n{CODE}DEPTH = {depth}\n" for lr, depth in [(1, 8), (2, 9), (3, 8)]]
    diff = assert_leads_there(repo, [repo.commit("step", {"train.py": text}) for text in texts])
    assert [line for line in diff.split("\n")[3:] if line[:1] in ("-", "+")] == ["-LR = 1", "+LR = 3"]


def test_files_come_go_and_are_renamed(tmp_path):
    repo = Repo.new(tmp_path / "repo")
    commits = [repo.commit("start", {"old name.py": CODE, "gone.py": "a = 1\n", "back.py": "b = 1\n"})]
    commits.append(repo.commit("add", {"new.py": "n = 1\n", "brief.py": "t = 1\n", "empty.py": ""}))
    repo.git("mv", "old name.py", "new name.py")
    repo.git("rm", "-q", "gone.py", "brief.py", "back.py")
    commits.append(repo.commit("move", {"new.py": "n = 2\n"}))
    (repo.path / "new.py").chmod(0o755)
    commits.append(
        repo.commit("edit", {"new name.py": CODE + "end\n", "back.py": "b = 2\n", "new.py": "n = 3"})
    )
    assert "brief.py" not in assert_leads_there(repo, commits)


def test_diffs_that_do_not_follow_each_other_are_refused(tmp_path):
    repo = Repo.new(tmp_path / "repo")
    texts = [f"LR = {lr}\n{CODE}DEPTH = {depth}\n" for lr, depth in [(1, 8), (2, 8), (2, 9), (3, 9)]]
    first, _, third = diffs_of(repo, [repo.commit("step", {"train.py": text}) for text in texts])
    by_hand = "--- a/train.py\n+++ b/train.py\n@@ -1 +1 @@\n-LR = 5\n+LR = 6\n"
    for second in (third, by_hand, by_hand.replace("+1 @@", "+999999999 @@")):
        with pytest.raises(Refusal, match=r"step 2 does not follow from those before it, in train\.py"):
            combined([first, second])
    with pytest.raises(Refusal, match="step 1 lacks a file"):
        combined([f"Left out: model.bin (binary, 1234567)\n{first}"])
