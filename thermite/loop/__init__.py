"""Gives a plain git loop a memory. Free of Django, and quick to import, since a git hook runs it."""
