"""A try in one line, for pages, the command line and briefs."""

from collections.abc import Mapping, Sequence
from typing import Any

from kb.engine.tried import changes_text
from kb.protocol.items.wire import SettingChange
from kb.protocol.text import cut, one_line

LINE = 110  # characters of a title


def try_name(title: str, changes: Sequence[SettingChange], limit: int = LINE) -> str:
    """The start of the title, and the changes whose new values are not in it."""
    shown = cut(one_line(title), limit)
    unsaid = [change for change in changes if change["after"] and change["after"] not in shown]
    return f"{shown} [{changes_text(unsaid)}]".lstrip() if unsaid else shown


def win_name(title: str, changes: Sequence[SettingChange]) -> str:
    """With no known changes the title is not cut, since it may come to what won only at its end."""
    return try_name(title, changes) if changes else one_line(title)


def name_in_summary(one: Mapping[str, Any]) -> str:
    """Of a `NamedTry`."""
    return (win_name if one["outcome"] == "won" else try_name)(one["title"], one["changes"])
