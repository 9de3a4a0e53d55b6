import pytest

from tests.cast import created


@pytest.fixture
def speed(rig):
    """The rig, with run speed-1 of campaign speed and run secret-1 of campaign secret."""
    rig.report(created("speed-1", "speed"), created("secret-1", "secret"))
    return rig
