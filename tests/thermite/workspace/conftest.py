import pytest


@pytest.fixture
def instance(tmp_path):
    (tmp_path / "my shop" / "knowledge").mkdir(parents=True)
    return tmp_path / "my shop"
