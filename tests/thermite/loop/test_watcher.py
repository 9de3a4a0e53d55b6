import sys

from tests.thermite.loop.repos import Repo
from thermite.loop import watcher


def test_a_watcher_that_starts_after_a_detach_leaves_nothing_behind(tmp_path, monkeypatch):
    repo = Repo.new(tmp_path / "loop")
    monkeypatch.setattr(sys, "argv", ["watcher", "", str(repo.path)])

    watcher.main()

    assert not (repo.path / ".git/thermite").exists()
