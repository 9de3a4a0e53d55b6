"""Lists what programs may rely on, a line each. At a release: python -m tests.released.surface > vN.txt"""

import hashlib
import importlib
import os
import re
from pathlib import Path

import django
import typer.main
from django.urls import get_resolver

PACKAGES = ("thermite", "sync", "briefings", "grants", "kb")


def routes(patterns=None, prefix="/"):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        path = prefix + re.sub(r"<[^>]+>", "<>", str(pattern.pattern))
        if path.startswith("/admin"):
            continue
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, path)
        elif view := getattr(pattern.callback, "cls", None):
            yield from (
                f"route {verb} {path}" for verb in ("get", "post", "put", "delete") if hasattr(view, verb)
            )
        else:
            yield f"page {path}"


def flags(command=None, words="thermite"):
    command = command or typer.main.get_command(importlib.import_module("thermite.cli.main").app)
    yield f"command {words}"
    yield from (f"flag {words} {flag}" for one in command.params for flag in one.opts if flag.startswith("-"))
    for name, inner in getattr(command, "commands", {}).items():
        yield from flags(inner, f"{words} {name}")


def trial_flags():
    (verbs,) = importlib.import_module("thermite.rig.trial_cli")._parser()._subparsers._group_actions
    for verb, parser in verbs.choices.items():
        yield from (f"trial {verb} {flag}" for action in parser._actions for flag in action.option_strings)


def tools():
    importlib.import_module("thermite.mcp.server")
    control = importlib.import_module("thermite.mcp.registry").TOOLS
    rig = importlib.import_module("thermite.rig.harness.tools")
    for server, offered in (("control", control), ("trial", rig.TRIAL_TOOLS), ("record", rig.RECORDS)):
        for name, tool in offered.items():
            fields = (getattr(tool, "arguments", None) or tool.takes).model_fields
            yield f"tool {server} {name}"
            yield from (f"tool {server} {name} {field}" for field in fields)


def source_files():
    for package in PACKAGES:
        root = Path(importlib.import_module(package).__file__).parent
        yield from ((path, path.relative_to(root.parent)) for path in sorted(root.rglob("*.py")))


def migrations():
    for path, relative in source_files():
        if "migrations" in relative.parts and path.name != "__init__.py":
            yield f"migration {relative} {hashlib.sha256(path.read_bytes()).hexdigest()[:16]}"


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "thermite.settings"
    django.setup()
    print(*sorted({*routes(), *flags(), *trial_flags(), *tools(), *migrations()}), sep="\n")
