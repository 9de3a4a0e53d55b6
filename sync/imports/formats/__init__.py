"""The formats of log. Each is a module with `claims` and `read`, and a line in `FORMATS`."""

import re
from typing import Protocol

from kb.protocol.errors import Refusal, TooLarge
from sync.imports.formats import ideas, journal, json_array, json_lines, markdown, one_liners, session, table
from sync.imports.log import MAX_LINE_LENGTH, MAX_LINES, ListedIdea, Sheet, Undecided, Warnings, check_size

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,30}m")  # left by a terminal program's output


class Format(Protocol):
    def claims(self, name: str, lines: list[str]) -> bool: ...

    def read(self, lines: list[str], warnings: Warnings) -> Sheet | list[ListedIdea]: ...


# The first to claim a file reads it.
FORMATS: list[Format] = [
    json_array,
    json_lines,
    session,
    one_liners,
    journal,
    ideas,
    table,
]


def read_log(name: str, content: bytes, warnings: Warnings) -> Sheet | list[ListedIdea]:
    lines = lines_of(content)
    if not any(line.strip() for line in lines):
        raise Undecided("file: the log is empty")
    name = name.lower()
    if markdown.is_markdown(name, lines) and markdown.is_manual(name, lines):
        raise Refusal(
            "file: this reads as a README or a manual, not as a record of experiments: "
            "put the experiments in a file of their own"
        )
    for candidate in FORMATS:
        if candidate.claims(name, lines):
            return candidate.read(lines, warnings)
    raise Undecided(
        "file: found no experiments: expected a table, JSON, or a Markdown journal or list of ideas"
    )


def lines_of(content: bytes) -> list[str]:
    check_size(len(content))
    if b"\0" in content:
        raise Refusal(
            "file: this is a binary or UTF-16 file (it holds NUL bytes): save the log as UTF-8 text"
        )
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise Refusal(f"file: line {number} is binary or not UTF-8: save the log as UTF-8 text") from None
    text = _COLOUR.sub("", text).replace("\N{NO-BREAK SPACE}", " ")
    # Not str.splitlines, which also breaks at characters that a description may hold.
    lines = re.split(r"\r\n?|\n", text, maxsplit=MAX_LINES)
    if len(lines) > MAX_LINES and lines[-1]:
        raise TooLarge(f"file: a log has at most {MAX_LINES:,} lines: split it")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_LENGTH:
            raise TooLarge(f"file: line {number} is longer than {MAX_LINE_LENGTH:,} characters")
    return lines
