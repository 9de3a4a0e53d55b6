"""Imports the logs of research loops that run without a rig."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sync.imports.action import ImportResult, import_log

__all__ = ["ImportResult", "import_log"]


def __getattr__(name: str) -> Any:
    # Only the action needs Django, so the readers can be used without it.
    if name not in __all__:
        raise AttributeError(name)
    from sync.imports import action

    return getattr(action, name)
