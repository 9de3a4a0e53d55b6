import pytest

from kb.changes.diffs import changes_in, digest, only_settings
from tests.thermite.loop.repos import Repo
from thermite.loop import diffing, git, history

pytestmark = pytest.mark.sqlite


@pytest.fixture
def repo(tmp_path):
    return Repo.new(tmp_path / "my loop")


def facts_for(repo):
    log = repo.path / "results.tsv"
    return history.facts_for(repo.path, log, log.read_bytes())


def diffs_for(repo):
    return {sha: facts.get("diff") for sha, facts in facts_for(repo).items()}


def settings_of(diff):
    return {change["setting"]: change["after"] for change in changes_in(diff)}


def test_a_diff_holds_only_the_experiment_and_applies(repo):
    base = repo.commit("start", {"a b/é.py": "LR = 1\r\n", "old.py": "x()\n" * 9, "end.py": "a"})
    for setting in ("diff.noprefix", "diff.mnemonicPrefix", "diff.suppressBlankEmpty"):
        repo.git("config", setting, "true")
    repo.git("config", "color.ui", "always")
    repo.git("config", "diff.external", "false")
    repo.git("mv", "old.py", "new.py")
    wanted = {"a b/é.py": "LR = 2\r\n", "end.py": "b"}
    unwanted = {"uv.lock": "x", ".env": "KEY=1", "mine.tsv": "row", "chart.png": b"\0", "run.log": "1"}
    unusable = {"weights.bin": b"\0\1", "latin.py": b"# \xe9\n", "huge.py": "step()\n" * 20_000}
    commit = repo.commit("try", wanted | unwanted | unusable)

    diff = diffing.diff_between(repo.path, base, commit, without=["mine.tsv"])

    assert len(diff.encode()) <= diffing.MAX_BYTES
    assert not any(name in diff for name in unwanted)
    assert all(f"Left out: {name}" in diff for name in unusable)
    assert settings_of(diff) == {"LR": "2"}
    assert not only_settings(diff)
    repo.git("reset", "-q", "--hard", base)
    repo.git("apply", "--index", given=diff)
    assert repo.git("diff", "--name-only", "--no-ext-diff", commit).split() == sorted(unwanted | unusable)


def test_secrets_stay_out_of_a_diff_that_still_applies(repo):
    base = repo.commit("start", {"train.py": "LR = 1\n"})
    token, body = "hf_" + "aB" * 17, "MIIB" * 16
    key = f"-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n"
    commit = repo.commit("try", {"train.py": f"LR = 2\nlogin('{token}')\n", "deploy": key})

    diff = diffing.diff_between(repo.path, base, commit)

    assert token not in diff
    assert body not in diff
    repo.git("reset", "-q", "--hard", base)
    repo.git("apply", given=diff)
    assert (repo.path / "train.py").read_text().startswith("LR = 2")


def test_the_uncommitted_diff_has_new_files_and_the_digest_of_its_commit(repo):
    base = repo.commit("start", {"train.py": "LR = 1\n", ".gitignore": "cache\n"})
    edits = {"train.py": "LR = 2\n", "sub/[new].py": "step()\n"}
    repo.write(edits | {"cache": "x", "results.tsv": "row", "checkpoint.pt": b"\0"})
    status = repo.git("status", "--porcelain")

    diff = diffing.working_diff(repo.path / "sub")

    assert repo.git("status", "--porcelain") == status
    repo.git("add", "sub")
    commit = repo.commit("try", {"train.py": "LR = 2\n"})
    assert digest(diff) == digest(diffing.diff_between(repo.path, base, commit)) != ""


def test_each_row_gets_its_whole_diff_and_nothing_else(repo):
    def train(a=0, b=0, c=0):
        return {"train.py": f"AA = {a}\nBB = {b}\nCC = {c}\n"}

    repo.log(repo.commit("start", train()), 3, "keep", "baseline")
    repo.commit("wip", train(a=1))
    repo.commit("chart", {"progress.png": b"\0"})
    repo.log(several := repo.commit("finish", train(a=1, b=1)), 4, "discard", "both at once")
    repo.commit("back to where we were", train())
    repo.commit("fix: report memory in gigabytes", {"report.py": "gigabytes()\n"})
    repo.log(single := repo.commit("raise the third", train(c=1)), 2, "keep", "raise the third")
    repo.log("abc1234", 5, "discard", "a commit that is gone")

    diffs = diffs_for(repo)

    assert len(diffs) == 3
    assert settings_of(diffs[several]) == {"AA": "1", "BB": "1"}
    assert settings_of(diffs[single]) == {"CC": "1"}
    assert only_settings(diffs[single])


def test_a_row_that_names_a_later_commit_of_notes_gets_its_experiment(repo):
    repo.log(repo.commit("start", {"train.py": "LR = 1\n"}), 3, "keep", "baseline")
    repo.git("switch", "-qc", "side")
    repo.commit("explain", {"README.md": "words\n"})
    repo.git("switch", "-q", "main")
    repo.commit("bolder", {"train.py": "LR = 2\n"})
    repo.git("merge", "-q", "--no-edit", "side")
    repo.log(named := repo.commit("explain more", {"README.md": "more\n"}), 2, "keep", "bolder")

    assert settings_of(diffs_for(repo)[named]) == {"LR": "2"}


def test_a_folder_that_is_no_repository_is_named(tmp_path):
    assert git.top(tmp_path) is None
    with pytest.raises(git.GitError, match="not a git repository"):
        history.facts_for(tmp_path, tmp_path / "results.tsv", b"abc1234")
