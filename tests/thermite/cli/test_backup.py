import os

from thermite.cli.backup import _make_private


def test_a_file_that_cannot_be_made_private_gets_a_warning(tmp_path, monkeypatch, capsys):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "fchmod", refuse)  # as it does for another user's file
    with (file := tmp_path / "backup").open("wb") as opened:
        file.chmod(0o644)
        _make_private(opened.fileno())

    assert "others may read this backup" in capsys.readouterr().err
