"""The formats of log. Each is a module with `claims` and `read`, and a line in `FORMATS`."""

import re
from typing import Protocol

from kb.protocol.errors import Refusal, TooLarge
from sync.imports.formats import agent, exports, ideas, journal, markdown, objects, table
from sync.imports.log import MAX_LINE_LENGTH, MAX_LINES, Sheet, Undecided, Warnings, check_size

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,30}m")  # left by a terminal program's output
_SPREADSHEETS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx, .ods and .xls files begin


class Format(Protocol):
    def claims(self, name: str, lines: list[str]) -> bool: ...

    def read(self, name: str, lines: list[str], warnings: Warnings) -> Sheet: ...


# The first to claim a file reads it.
FORMATS: list[Format] = [objects, journal, ideas, table]


def read_log(name: str, content: bytes, warnings: Warnings) -> Sheet:
    lines = lines_of(content)
    if not any(line.strip() for line in lines):
        raise Undecided("file: the log is empty")
    if damaged := [number for number, line in enumerate(lines, 1) if "\ufffd" in line]:
        warnings.add(
            "some characters are lost, because they are not UTF-8: save the log as UTF-8 text", *damaged
        )
    name = name.lower()
    if agent.claims(name, lines):
        return agent.read(name, lines, warnings)
    if markdown.is_markdown(name, lines) and markdown.is_manual(name, lines):
        raise Refusal(
            "file: this reads as a README or a manual, not as a record of experiments: "
            "put the experiments in a file of their own"
        )
    for candidate in FORMATS:
        if candidate.claims(name, lines):
            return exports.adapt(candidate.read(name, lines, warnings))
    if journal.is_record(name, lines):  # its text can still be searched
        return journal.read(name, lines, warnings)
    raise Undecided(
        "file: found no experiments in a table, JSON, or a Markdown journal or list of ideas: "
        + journal.ASK_AN_AGENT
    )


def lines_of(content: bytes) -> list[str]:
    check_size(len(content))
    if content.startswith(_SPREADSHEETS):
        raise Refusal("file: this is a spreadsheet or an archive, not text: export the sheet as CSV")
    if b"\0" in content[:16]:
        raise Refusal("file: this is a binary or UTF-16 file: save the log as UTF-8 text")
    # A loop that is killed may leave half a character or a stretch of NULs, which must cost no other row.
    text = content.decode("utf-8-sig", errors="replace").replace("\0", "")
    text = _COLOUR.sub("", text).replace("\N{NO-BREAK SPACE}", " ")
    # Not str.splitlines, which also breaks at characters that a description may hold.
    lines = re.split(r"\r\n?|\n", text, maxsplit=MAX_LINES)
    if len(lines) > MAX_LINES and lines[-1]:
        raise TooLarge(f"file: a log has at most {MAX_LINES:,} lines: split it")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_LENGTH:
            raise TooLarge(f"file: line {number} is longer than {MAX_LINE_LENGTH:,} characters")
    return lines
