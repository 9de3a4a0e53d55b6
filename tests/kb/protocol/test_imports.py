"""The protocol and the engine import each other, and each command enters them at another module."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.sqlite

EACH_FIRST = """
import importlib, pkgutil, sys
for package in ("kb.protocol", "kb.engine"):
    for found in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        for name in [name for name in sys.modules if name.partition(".")[0] == "kb"]:
            del sys.modules[name]
        print(importlib.import_module(found.name).__name__)
"""


def test_any_module_can_be_the_first_that_is_imported():
    done = subprocess.run([sys.executable, "-c", EACH_FIRST], capture_output=True, text=True)

    assert done.stderr == ""
    assert {"kb.protocol.erasing", "kb.engine.tried"} <= set(done.stdout.split())
