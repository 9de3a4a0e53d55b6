"""The outline of a Markdown file, which the readers of journals and of ideas share."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from kb.protocol.errors import TooLarge
from kb.protocol.text import one_line
from sync.imports.formats.cells import split

MAX_CHARACTERS = 2_000_000

BULLET = re.compile(r"^\s*(?:[-*+•]|\d+[.)]) +(?=\S)")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_FENCE = re.compile(r"\s*(```|~~~)")
_RULE = re.compile(r"[\s|:]*-[\s|:-]*")
_MARKUP = re.compile(r"\*\*|(?<!\w)__|__(?!\w)|`|~~|\[([^\]\[]{0,200})\]\([^)(]{0,500}\)|<br ?/?>")
_MANUAL = re.compile(
    r"\W*(install|usage|licen[cs]e|getting started|quick ?start|contributing|features|citation|requirements)",
    re.I,
)
_MANUAL_NAMES = re.compile(r"(?:^|[\W_])(?:readme|changelog|contributing|program|agents|claude|skill)\.\w+$")


class Table(NamedTuple):
    line: int
    names: list[str]
    rows: list[tuple[int, list[str]]]  # each with its line
    bold: list[list[str]]  # the rows that have a number in bold


@dataclass
class Section:
    level: int
    heading: str
    line: int
    end: int = 0  # its last line, with those of the sections under it
    prose: list[tuple[int, str]] = field(default_factory=list)  # numbered lines, without code and tables
    tables: list[Table] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()


def is_markdown(name: str, lines: list[str]) -> bool:
    """A table of results may have comments that start with #, but not ##."""
    if name.endswith((".md", ".markdown")):
        return True
    return (
        not name.endswith((".tsv", ".csv"))
        and not any("\t" in line.strip() for line in lines[:200])
        and any(line.startswith(("## ", "### ")) for line in lines[:200])
    )


def outline(lines: list[str]) -> Section:
    """The whole file as a section of level 0."""
    if sum(map(len, lines)) + len(lines) - 1 > MAX_CHARACTERS:
        raise TooLarge(f"file: a journal has at most {MAX_CHARACTERS:,} characters: split it")
    root = Section(0, "", 1, len(lines))
    above, table, last = [root], None, None
    for number, line in _without_code(lines):
        below = lines[number] if number < len(lines) else ""
        heading = _HEADING.match(line)
        underlined = line.strip() and not BULLET.match(line) and re.fullmatch(r"={3,}\s*", below)
        if heading or underlined:
            level, text = (len(heading[1]), heading[2]) if heading else (1, line)
            while above[-1].level >= level:
                above.pop().end = number - 1
            section, table = Section(level, plain(text.rstrip("# \t")[:1000]), number, len(lines)), None
            above[-1].children.append(section)
            above.append(section)
        elif "|" in line and "|" in below and _RULE.fullmatch(below) and not _RULE.fullmatch(line):
            table = last = Table(number, _cells(line), [], [])
            above[-1].tables.append(table)
        elif "|" in line and (table := table or _resumed(last, line)):
            if not _RULE.fullmatch(line):
                table.rows.append((number, _cells(line)))
                if re.search(r"\| *\*\*[-~]?\d", line):
                    table.bold.append(table.rows[-1][1])
        else:
            table = table if not line.strip() and below.startswith("|") else None
            above[-1].prose.append((number, line))
    return root


def _resumed(table: Table | None, line: str) -> Table | None:
    """A wide table goes on below a remark that was written into it."""
    return table if table and line.startswith("|") and len(_cells(line)) == len(table.names) > 3 else None


def _without_code(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Fenced code and comments often hold a template of an entry."""
    closing = None
    for number, line in enumerate(lines, 1):
        if closing:
            closing = None if closing in line else closing
        elif (fence := _FENCE.match(line)) and line.count(fence[1]) == 1:
            closing = fence[1]
        elif line.lstrip().startswith("<!--"):
            closing = None if "-->" in line else "-->"
        else:
            yield number, line


def _cells(line: str) -> list[str]:
    return [plain(cell) for cell in split(line, "|")]


def plain(text: str) -> str:
    """Without bold, code and link marks."""
    return one_line(_MARKUP.sub(lambda mark: mark[1] or (" " if mark[0].startswith("<") else ""), text))


def is_manual(name: str, lines: list[str]) -> bool:
    """Whether this is a README or the like. Those often quote results, and list what is planned."""
    if _MANUAL_NAMES.search(name):
        return True
    headings = [line for line in lines[:5000] if line.startswith("#")]
    telling = {found[1].lower() for heading in headings if (found := _MANUAL.match(heading))}
    is_record = re.search("experiment|idea|result|log|journal|autoresearch\\.md", name)
    return len(telling) >= 2 and not is_record
