import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e.rigs import Rig

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]

SCRIPT = Path(__file__).parents[2] / "docs/example/two_nights.py"


def test_the_second_run_skips_the_first_runs_dead_ends_and_does_better(control, tmp_path):
    with Rig(
        control, "bench", tmp_path / "rig", THERMITE_POLL_SECONDS="1", THERMITE_KB_SYNC_SECONDS="180"
    ) as rig:
        env = rig.env | {"CONTROL_URL": control.url, "THERMITE_TOKEN": control.token}
        done = subprocess.run([sys.executable, SCRIPT], env=env, capture_output=True, text=True, timeout=600)

    assert done.returncode == 0, done.stderr
    print(done.stdout)
    summaries = re.findall(r"(\d+) experiments for (\d+) ideas, [\d,]+ to ([\d,]+) bytes", done.stdout)
    first, second = [[int(number.replace(",", "")) for number in summary] for summary in summaries]
    assert first[:2] == [7, 7]
    assert second[:2] == [4, 8]
    assert second[2] < first[2]
    [folder] = control.owner.get("/v1/kb/folders")["folders"]
    assert (folder["runs"], folder["counts"]["experiment"], folder["journal"]) == (2, 11, 4)
