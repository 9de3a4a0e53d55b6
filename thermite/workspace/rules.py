"""The contract of a note. Each message says what is wrong and then, after a colon, the rule."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

from kb.protocol.text import cut
from thermite.workspace.head import Field, Value

FIELDS = ("summary", "tags", "sources", "updated")
MIN_TAGS = 3
FILED_AWAY = ("desks", "archive")

_HYPHENATED = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_URL = re.compile(r"(?!file:)[a-z][a-z0-9+.-]*://[^\s/?#]\S*", re.IGNORECASE)
# An absolute path, a malformed URL, a placeholder other than <user>, or `name: value`.
_NOT_A_PATH = re.compile(r"[/~<]|[a-z]:/|(?:https?|file):|[\w+.-]+:(?://|\s)", re.IGNORECASE)

_HEAD_RULE = "the head is summary, tags, sources and updated, once each, and nothing else"
_HYPHENATED_RULE = "lowercase and hyphenated (a-z and 0-9, with single hyphens between)"
_SOURCE_RULE = "a source is a path from the instance directory, a URL or <user>"


@dataclass(frozen=True, slots=True)
class Problem:
    path: str  # from the instance directory
    message: str
    warning: bool = False  # worth mending, though no rule is broken

    @classmethod
    def of(cls, name: str, message: str, *, warning: bool = False) -> Self:
        return cls(path_of(name), message, warning)

    def __str__(self) -> str:
        return f"{self.path}: {'warning: ' if self.warning else ''}{self.message}"

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def path_of(name: str) -> str:
    """A file's path for showing: one line of valid Unicode, whatever bytes its name holds."""
    return f"knowledge/{name if name.isprintable() else repr(name)[1:-1]}"


def check_name(name: str) -> Iterator[str]:
    if not (name.endswith(".md") and _HYPHENATED.fullmatch(name.removesuffix(".md"))):
        yield f"the file's name is not allowed: a filename is {_HYPHENATED_RULE}, and ends in .md"


def check_head(fields: list[Field], *, instance: Path) -> Iterator[str]:
    counts = Counter(name for name, _ in fields)
    for name in FIELDS:
        if name not in counts:
            yield f"the field {name} is missing: {_HEAD_RULE}"
    for name, count in counts.items():
        if name not in FIELDS:
            yield f"the field {_shown(name)} is unknown: {_HEAD_RULE}"
        elif count > 1:
            yield f"the field {name} is repeated: {_HEAD_RULE}"
    for name, value in fields:
        match name:
            case "summary":
                yield from _check_summary(value)
            case "tags":
                yield from check_tags(value)
            case "sources":
                yield from _check_sources(value, instance)
            case "updated":
                yield from _check_updated(value)


def check_tags(tags: Value) -> Iterator[str]:
    if tags and isinstance(tags, str):
        yield "tags is not a list: tags are written as [one, two, three]"
        return
    counts = Counter(tags)
    if len(counts) < MIN_TAGS:
        yield f"too few tags ({len(counts)}): a note has at least three different tags"
    for tag, count in counts.items():
        if not _HYPHENATED.fullmatch(tag):
            yield f"the tag {_shown(tag)} is not allowed: a tag is {_HYPHENATED_RULE}"
        if count > 1:
            yield f"the tag {_shown(tag)} is repeated: tags have no duplicates"


def _check_summary(summary: Value) -> Iterator[str]:
    rule = "a summary is one line that says what the note is about"
    if not summary:
        yield f"the summary is empty: {rule}"
    elif isinstance(summary, list):
        yield f"the summary is a list: {rule}"
    elif len(summary.splitlines()) > 1:
        yield f"the summary has several lines: {rule}"


def _check_sources(sources: Value, instance: Path) -> Iterator[str]:
    if not sources:
        yield f"sources is empty: a note says where it came from, and {_SOURCE_RULE}"
        return
    if isinstance(sources, str):
        yield "sources is not a list: sources are written as [docs/a.md, <user>]"
        sources = [sources]
    for source in sources:
        if source == "<user>" or (source.isprintable() and _URL.fullmatch(source)):
            continue
        path = unquote(source).strip().replace("\\", "/")
        if not (path and path.isprintable()):
            yield f"the source {_shown(source)} is empty or not one line of text: {_SOURCE_RULE}"
        elif folder := _filed_away_under(path, instance):
            yield (
                f"the source {_shown(source)} is under {folder}/: a source is never under desks/ or "
                "archive/, so copy what the note needs into it or into knowledge/files/"
            )
        elif _NOT_A_PATH.match(path) or posixpath.normpath(path).split("/")[0] == "..":
            yield f"the source {_shown(source)} is not allowed: {_SOURCE_RULE}"


def _filed_away_under(path: str, instance: Path) -> str | None:
    """Looks both at how `path` is written and at where its links lead, in any letter case."""
    path = re.sub(r"^file:(//(localhost)?)?", "", path, flags=re.IGNORECASE)
    for resolve in (os.path.abspath, os.path.realpath):
        place = f"{resolve(instance / path)}/".casefold()
        for folder in FILED_AWAY:
            if place.startswith(f"{resolve(instance / folder)}/".casefold()):
                return folder
    return None


def _check_updated(updated: Value) -> Iterator[str]:
    day = _day(updated)
    today = date.today()  # noqa: DTZ011 - writers date a note by their own calendar, not by UTC's
    if day is None:
        yield f"updated is {_shown(str(updated))}: it is the date of the last change, written YYYY-MM-DD"
    elif day > today:
        yield f"updated is {day} and today is {today}: updated is never a date in the future"


def _day(written: Value) -> date | None:
    try:
        return date.fromisoformat(written) if isinstance(written, str) and _DATE.fullmatch(written) else None
    except ValueError:
        return None


def _shown(text: str) -> str:
    return repr(cut(text, 80))
