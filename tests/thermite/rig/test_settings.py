from pathlib import Path

import pytest

from kb.protocol.errors import Refusal
from thermite.rig.settings import Settings


def test_the_defaults_lie_under_the_rigs_folder():
    settings = Settings.from_environment({"THERMITE_RIG_DIR": "/rig", "THERMITE_SCRATCH_DIR": "/scratch"})

    assert (settings.state, settings.research("sum-1")) == (
        Path("/rig/state"),
        Path("/scratch/research/sum-1"),
    )
    assert (settings.host, settings.port, settings.poll_seconds, settings.sync_seconds) == (
        "127.0.0.1",
        8801,
        5,
        180,
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("THERMITE_KB_SYNC_SECONDS", "soon"),
        ("THERMITE_KB_SYNC_SECONDS", "-1"),
        ("THERMITE_POLL_SECONDS", "0"),
        ("THERMITE_HARNESS_LISTEN", "localhost"),
    ],
)
def test_a_malformed_setting_is_refused_by_name(name, value):
    with pytest.raises(Refusal, match=name):
        Settings.from_environment({name: value})
