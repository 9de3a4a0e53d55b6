"""The programs: control, the command line, the rig and the workspace tools."""

TYPE_CHECKING = False  # importing `typing` for this would slow every command
if TYPE_CHECKING:
    from kb.protocol.errors import Refusal
    from thermite.python import Connection, connect

__all__ = ["Connection", "Refusal", "connect"]


def __getattr__(name: str) -> object:
    """Loads the client at its first use, since the commit hook also imports this package."""
    if name not in __all__:
        raise AttributeError(f"module 'thermite' has no attribute {name!r}")
    from thermite import python

    return getattr(python, name)
