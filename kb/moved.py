"""Keeps the released import paths of a package that has moved."""

import importlib
import pkgutil
import sys


def re_export(old: str, *, new: str, renamed: dict[str, str] | None = None) -> None:
    """Make `old` and each module under it the very module under `new`. `renamed` maps old names to new."""
    package = importlib.import_module(new)
    modules = {found.name: found.name for found in pkgutil.iter_modules(package.__path__)} | (renamed or {})
    for old_name, new_name in modules.items():
        sys.modules[f"{old}.{old_name}"] = importlib.import_module(f"{new}.{new_name}")
    sys.modules[old] = package
