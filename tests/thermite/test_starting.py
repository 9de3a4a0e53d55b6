"""What a program loads when it starts, which every start and every end-to-end test pays for."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("program", "library"),
    [("thermite.asgi", "mcp"), ("thermite.rig.harness.serving", "mcp"), ("thermite.cli.main", "pydantic")],
)
def test_a_slow_library_is_left_for_its_first_caller(program, library):
    code = f"import sys, {program}; print({library!r} in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
