"""What a release offered is still there. Each `v*.txt` is that release's own list, and is never edited."""

import importlib
from pathlib import Path

import pytest

from tests.released import surface
from thermite.mcp import tools

RELEASED = sorted(
    {line for path in Path(__file__).parent.glob("v*.txt") for line in path.read_text().splitlines()}
)
# A cache of three private queries' SQL, dropped on purpose.
DROPPED = {"name kb.bulk Compiled"}


@pytest.mark.parametrize(
    ("kinds", "today"),
    [
        (("route", "page"), surface.routes),
        (("command", "flag"), surface.flags),
        (("trial",), surface.trial_flags),
        (("tool",), surface.tools),
        (("migration",), surface.migrations),
    ],
    ids=["routes", "flags", "trial flags", "tools", "migrations"],
)
def test_nothing_released_is_gone_or_changed(kinds, today):
    released = {line for line in RELEASED if line.startswith(kinds)}

    assert released
    assert sorted(released - set(today())) == []


def missing_from(path, name=None, *arguments):
    try:
        module = importlib.import_module(path)
        value = getattr(module, name) if name else module
    except (ImportError, AttributeError):
        return f"{path} {name or ''}"
    lost = [one for one in arguments if one not in surface.arguments_of(value)]
    return f"{path} {name} {lost}" if lost else None


def test_every_released_name_is_imported_from_its_old_path_and_takes_its_arguments():
    released = [line.split()[1:] for line in RELEASED if line.startswith("name ") and line not in DROPPED]

    assert released
    assert [missing for line in released if (missing := missing_from(*line))] == []


def test_a_tools_function_still_takes_an_actor(example_run):
    [folder] = tools.kb_folders(tools.Paged(), actor="owner:mcp")["folders"]

    assert folder["campaign"] == "sum-speed"
