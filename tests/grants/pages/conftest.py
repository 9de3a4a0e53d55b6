from tests.pages import ui

__all__ = ["ui"]
