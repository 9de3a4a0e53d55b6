"""Keeps released import paths and argument names working after a move."""

import functools
import importlib
import pkgutil
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def re_export(old: str, *, new: str, renamed: dict[str, str] | None = None) -> None:
    """Make `old` and each module under it the very module under `new`. `renamed` maps old names to new."""
    package = importlib.import_module(new)
    modules = {found.name: found.name for found in pkgutil.iter_modules(package.__path__)} | (renamed or {})
    for old_name, new_name in modules.items():
        sys.modules[f"{old}.{old_name}"] = importlib.import_module(f"{new}.{new_name}")
    sys.modules[old] = package


def renamed(**new_names: str) -> Callable[[Function], Function]:
    """Let a function take arguments under their released names: `@renamed(old="new")`."""

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def call(*arguments: Any, **named: Any) -> Any:
            return function(*arguments, **{new_names.get(name, name): one for name, one in named.items()})

        vars(call)["released_arguments"] = list(new_names)
        return cast(Function, call)

    return decorate
