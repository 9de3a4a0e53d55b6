"""What a release offered is still there. Each `v*.txt` is that release's own list, and is never edited."""

from pathlib import Path

import pytest

from tests.released import surface

RELEASED = sorted(
    {line for path in Path(__file__).parent.glob("v*.txt") for line in path.read_text().splitlines()}
)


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
