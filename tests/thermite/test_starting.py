"""What a program loads when it starts, which every start and every end-to-end test pays for."""

import subprocess
import sys

import pytest


@pytest.mark.sqlite
@pytest.mark.parametrize("program", ["thermite.asgi", "thermite.rig.harness.serving"])
def test_the_mcp_sdk_is_left_for_its_first_caller(program):
    code = f"import sys, {program}; print('mcp' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
