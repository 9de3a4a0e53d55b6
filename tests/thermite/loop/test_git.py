import pytest

from kb.changes.diffs import changes_in, digest, files_in, only_settings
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


def test_only_code_is_taken_from_the_files_that_git_does_not_track(repo):
    repo.commit("start", {"train.py": "LR = 1\n"})
    others = dict.fromkeys(("customers.csv", "account.json", "diary.txt", "db.yaml", "token"), "private\n")
    repo.write(others | {"model.py": "step()\n", "new.yaml": "lr: 2\n"})
    repo.git("add", "new.yaml")

    assert [file.path for file in files_in(diffing.working_diff(repo.path))] == ["new.yaml", "model.py"]


def test_a_renamed_file_of_secrets_stays_out(repo):
    base = repo.commit("start", {".env": "".join(f"NAME_{n}=hush\n" for n in range(9))})
    repo.git("mv", ".env", "settings")
    commit = repo.commit("try", {"settings": (repo.path / "settings").read_text() + "MORE=hush\n"})
    assert "hush" not in diffing.diff_between(repo.path, base, commit)


def test_git_compares_only_a_part_of_a_huge_commit(repo, monkeypatch):
    monkeypatch.setattr(diffing, "_MAX_FILES", 20)
    monkeypatch.setattr(diffing, "_MAX_COMPARED_BYTES", 5000)
    base = repo.commit("start", {"train.py": "LR = 1\n"})
    commit = repo.commit(
        "try", {"train.py": "LR = 2\n"} | {f"data/{n}.txt": f"{n}\n" * 500 for n in range(30)}
    )

    diff = diffing.diff_between(repo.path, base, commit)

    assert (settings_of(diff), only_settings(diff)) == ({"LR": "2"}, False)
    assert len(diff) < 10_000


def test_a_shallow_clones_oldest_commit_has_no_diff(repo, tmp_path):
    repo.commit("start", {"train.py": "LR = 1\n", "model.py": "step()\n"})
    commit = repo.commit("bolder", {"train.py": "LR = 2\n"})
    repo.git("clone", "-q", "--depth=1", repo.path.as_uri(), str(tmp_path / "shallow"))
    shallow = Repo(tmp_path / "shallow")
    shallow.log(commit, 2, "keep", "bolder")
    assert diffs_for(shallow) == {commit: ""}


def test_changes_of_a_submodule_tell_experiments_apart(repo):
    inner = Repo.new(repo.path / "kernel")
    inner.commit("start", {"k.c": "int n = 1;\n"})
    repo.git("add", "kernel")
    base = repo.commit("with the kernel", {"train.py": "LR = 2\n"})
    repo.write({"train.py": "LR = 3\n"})
    digests = [digest(diffing.working_diff(repo.path))]
    for size in (2, 3):
        inner.write({"k.c": f"int n = {size};\n"})
        digests.append(digest(diffing.working_diff(repo.path)))
    inner.commit("wider", {"k.c": "int n = 4;\n"})
    digests.append(digest(diffing.working_diff(repo.path)))
    repo.git("commit", "-qam", "both")

    assert len(set(digests)) == 4
    assert digest(diffing.diff_between(repo.path, base, "HEAD")) == digests[-1]


def test_the_users_encoding_and_a_sparse_checkout_change_nothing(repo):
    repo.commit("größer", {"src/train.py": "LR = 1\n", "other/old.py": "x()\n"})
    repo.git("config", "i18n.logOutputEncoding", "ISO-8859-1")
    repo.git("sparse-checkout", "set", "src")
    repo.write({"src/train.py": "LR = 2\n", "outside/new.py": "step()\n"})

    assert git.history(repo.path, "HEAD", limit=1)[0].subject == "größer"
    assert [file.path for file in files_in(diffing.working_diff(repo.path))] == [
        "src/train.py",
        "outside/new.py",
    ]


def test_a_commit_gives_its_trailers_and_says_when_it_changed_no_code(repo):
    repo.log(repo.commit("start", {"train.py": "LR = 1\n"}), 3, "keep", "baseline")
    message = "bolder\n\nIdea: raise the rate\nported-from: 12\nPorted-from: somewhere"
    commits = [
        repo.commit(message, {"train.py": "LR = 2\n"}),
        repo.commit("again", {"train.py": "LR = 2  # it held\n", "README.md": "words\n"}),
        repo.commit("newer library", {"uv.lock": "2\n"}),
    ]
    for commit in commits:
        repo.log(commit, 2, "keep", "a row")

    bolder, again, newer = (facts_for(repo)[commit] for commit in commits)
    assert (bolder["ideas"], bolder["ported_from"]) == (["raise the rate"], [12])
    assert [facts.get("same_code") for facts in (bolder, again, newer)] == [False, True, False]


def test_a_subject_is_screened_before_it_is_cut():
    assert "ghp_" not in history.fit_to_send(f"{'x' * 470} ghp_{'a1B2c3' * 6}", 500)
