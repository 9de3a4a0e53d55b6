"""One control for a file of tests, and a campaign for each test."""

import pytest

from tests.e2e.control import Control
from tests.e2e.loops.lab import Lab
from tests.thermite.loop.repos import IDENTITY
from thermite.cli import remote


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    with Control(tmp_path_factory.mktemp("loops") / "control") as running:
        yield running


@pytest.fixture
def lab(control, tmp_path, monkeypatch):
    for name, value in (
        IDENTITY | {"THERMITE_CONTROL_DIR": str(control.folder), "XDG_DATA_HOME": str(tmp_path)}
    ).items():
        monkeypatch.setenv(name, value)
    for name in ("CONTROL_URL", "THERMITE_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    remote.control.cache_clear()  # commands run in this process, and each file has its own control
    yield Lab(control, tmp_path)
    for token in tmp_path.rglob("thermite/token"):
        token.unlink()  # which ends its watcher
