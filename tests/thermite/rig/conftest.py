import logging
from contextlib import closing

import pytest

from tests.thermite.rig.cast import DirectRig, StandIn, assignment, command, joined
from thermite.rig.harness.serving import serving
from thermite.rig.harness_client import HarnessClient
from thermite.rig.supervisor.links import Links


@pytest.fixture
def idle_rig(tmp_path):
    """A harness with no run."""
    rig = DirectRig(joined(tmp_path / "rig"))
    yield rig
    rig.harness.close()


@pytest.fixture
def rig(idle_rig):
    """A harness with the run sum-2."""
    return idle_rig.assign()


@pytest.fixture
def stand_in():
    with StandIn() as server:
        yield server
        server.shutdown()


@pytest.fixture
def links(tmp_path, stand_in, caplog):
    """A supervisor's links to the stand-in for control, and to a harness over HTTP with the run sum-2."""
    caplog.set_level(logging.INFO, logger="thermite.rig")
    settings = joined(
        tmp_path / "rig", url=stand_in.url, THERMITE_RESULTS_REMOTE=str(tmp_path / "remote.git")
    )
    with (
        serving(settings),
        closing(HarnessClient(settings)) as harness,
        closing(Links(settings, harness)) as made,
    ):
        harness.post("/v1/commands", command("assign_campaign", assignment()))
        harness.post("/v1/runs/sum-2/settled")
        yield made
