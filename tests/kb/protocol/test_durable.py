import fcntl
import sys

from kb.protocol.durable import flush_to_disk


def test_on_macos_the_drives_own_cache_is_flushed_too(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: asked.append(command))
    with (tmp_path / "file").open("w") as file:
        flush_to_disk(file.fileno())
    assert asked == [51]
