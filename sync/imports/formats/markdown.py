"""The outline of a Markdown file, which the readers of journals and of ideas share."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from kb.protocol.errors import TooLarge
from kb.protocol.text import one_line
from sync.imports.formats.cells import split

MAX_CHARACTERS = 2_000_000

BULLET = re.compile(r"^\s*(?:[-*+•]|\d+[.)])[ \t]+(?=\S)")
# Only these blocks matter. Lists stay as lines, since a field is one line whether or not it is a bullet.
_PARSER = MarkdownIt("zero", {"html": True}).enable(["heading", "lheading", "fence", "table", "html_block"])
_PARSER.disable("inline")
_LABEL = re.compile(r"\*\*[^*]{1,80}\*\*:?|.{1,80}:")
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


@dataclass
class Section:
    level: int
    heading: str
    line: int
    end: int = 0  # its last line, with those of the sections under it
    prose: list[tuple[int, str]] = field(default_factory=list)  # numbered lines, without code and tables
    tables: list[Table] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)

    def bullets(self) -> list[tuple[range, str, str]]:
        """Each outermost bullet's lines, its text with all that is indented under it, and the label above."""
        found: list[tuple[range, str, str]] = []
        label, depth = "", 100  # the indentation of the bullet that is open
        for number, line in self.prose:
            indent = len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
            if (bullet := BULLET.match(line)) and indent < depth + 2:
                found.append((range(number, number + 1), line[bullet.end() :].strip(), label))
                depth = indent
            elif line.strip() and indent > depth:
                lines, text, above = found.pop()
                found.append((range(lines.start, number + 1), f"{text[:20_000]}\n{line.strip()}", above))
            elif line.strip():
                label, depth = plain(line).strip(":") if _LABEL.fullmatch(line.strip()) else label, 100
        return found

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
    starts, hidden = {}, set[int]()
    for token, inner in pairwise([*_PARSER.parse("\n".join(lines)), Token("end", "", 0)]):
        first, last = token.map or (0, 0)
        if token.type == "fence" or token.content.lstrip().startswith("<!--"):  # often an entry's template
            hidden.update(range(first + 1, last + 1))
        # People write --- below a line as a rule far more often than to make a heading of it.
        elif token.type == "table_open" or (token.type == "heading_open" and token.markup != "-"):
            starts[first + 1] = (token.tag, inner.content)
    above, table = [root], None
    for number, line in enumerate(lines, 1):
        tag, heading = starts.get(number, ("", ""))
        if tag == "table":
            above[-1].tables.append(table := Table(number, _cells(line), []))
        elif tag:
            while above[-1].level >= int(tag[1]):
                above.pop().end = number - 1
            above[-1].children.append(Section(int(tag[1]), plain(heading[:1000]), number, len(lines)))
            above.append(above[-1].children[-1])
        elif number in hidden or _RULE.fullmatch(line):
            continue
        elif table and "|" in line and _continues(table, number, line):
            table.rows.append((number, _cells(line)))
        else:
            above[-1].prose.append((number, line))
    return root


def _continues(table: Table, number: int, line: str) -> bool:
    """A table goes on after an empty line, and a wide one also after a remark that was written into it."""
    distance = number - (table.rows[-1][0] if table.rows else table.line + 1)
    is_alike = line.startswith("|") and len(_cells(line)) == len(table.names)
    return distance == 1 or (is_alike and (distance == 2 or len(table.names) > 3))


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
