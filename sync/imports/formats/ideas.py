"""A Markdown list of ideas. Its headings tell the open ones from the dead ends."""

import re

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from kb.protocol.errors import TooLarge
from kb.protocol.text import cut, one_line
from sync.imports.columns import roles_named
from sync.imports.formats import table
from sync.imports.log import IdeaState, ListedIdea, Undecided, Warnings

MAX_CHARACTERS = 200_000

# In order: "Not tried yet" is open, and "Tried and failed" a dead end.
_SECTIONS: list[tuple[IdeaState, str]] = [
    ("open", r"\bun(?:tried|explored|tested)|\bnot (?:yet )?(?:tried|explored|tested|done)|\bto be "),
    ("dead_ends", r"dead[ -]?end|\bfail(?:ed|ures?\W*$)|rejected|discarded|abandoned|dropped|reverted"),
    ("dead_ends", r"(?:n['’]t|not|never) (?:to )?(?:work|help|retry|try|worth|pursu)|\bavoid\W*$"),
    ("dead_ends", r"ruled out|exhausted|unsuccessful|no (?:gain|effect|improvement)|negative results"),
    ("dead_ends", r"graveyard|❌|失败|放弃"),
    ("done", r"\b(?:done|completed|implemented|applied|kept|landed|shipped|merged|tried|worked)\b|✅|已完成"),
    ("open", r"\b(?:open|next|to[ -]?do|to try|backlog|deferred|promising|remaining|future)\b"),
]
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)]) +(?=\S)")
_BOX = re.compile(r"\[([ xX])\] *")
_MARKED = re.compile(r"(\*\*|~~|__)(.+?)\1(.*)", re.S)
_BREAK = re.compile(r": |：| [—–-] | -- |\n")
_LABEL = re.compile(r"\*\*[^*]{1,80}\*\*:?|.{1,80}:")


def claims(name: str, lines: list[str]) -> bool:
    others = [line for line in lines[:1000] if not _BULLET.match(line)]
    listed, layout = len(others) < len(lines[:1000]), table.layout_of(others)
    if not name.endswith((".md", ".markdown")):
        return listed and layout is None
    if layout is None or layout.separator not in "|\t":
        return True
    # An ideas file may quote a table of figures, and a page of results may have a list.
    return listed and ("idea" in name or roles_named(layout.names) < 2)


def read(lines: list[str], warnings: Warnings) -> list[ListedIdea]:
    text = "\n".join(lines)
    if len(text) > MAX_CHARACTERS:
        raise TooLarge(f"file: an ideas file has at most {MAX_CHARACTERS:,} characters: split it")
    blocks = SyntaxTreeNode(MarkdownIt().disable(["inline", "html_block"]).parse(text)).children
    listed = any(block.type.endswith("_list") for block in blocks)
    ideas: list[ListedIdea] = []
    headings: dict[int, str] = {}
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        start, end = block.map or (0, 0)
        source = "\n".join(lines[start:end]).strip()
        if block.type == "heading":
            level, heading = int(block.tag[1]), cut(block.children[0].content, 300)
            headings = {above: words for above, words in headings.items() if above < level}
            if not listed and level > 1 and following and following.type != "heading":
                ideas.append(_idea(start + 1, f"**{heading.strip('*')}**", headings))  # an idea to a heading
            headings[level] = heading
        elif block.type.endswith("_list"):
            for item in block.children:
                first, last = item.map or (0, 0)
                written = "\n".join(line.strip() for line in lines[first:last])
                if bullet := _BULLET.match(written.replace("\t", " ", 1)):
                    ideas.append(_idea(first + 1, written[bullet.end() :].strip(), headings))
        elif listed and _LABEL.fullmatch(source):
            headings[7] = source.strip("*: ")
        elif ideas and not listed:
            ideas[-1] = ideas[-1]._replace(details=f"{ideas[-1].details}\n{source}".strip())
        elif block.type != "hr":
            warnings.add("skipped: not an item of a list", start + 1)
    if not ideas:
        raise Undecided("file: found no ideas: write each as an item of a Markdown list")
    return ideas


def _section(headings: dict[int, str]) -> tuple[IdeaState, str]:
    """The state that the nearest telling heading gives, and that heading."""
    for level, heading in reversed(headings.items()):
        if level == 1 and re.search(r"\bideas\b.*(?:and|&|/)|(?:and|&|/) ideas", heading, re.I):
            break  # "Ideas and dead ends" is the file's title
        for state, pattern in _SECTIONS:
            if re.search(pattern, heading, re.I):
                return state, heading
    return "open", ""


def _idea(line: int, text: str, headings: dict[int, str]) -> ListedIdea:
    state, why = _section(headings)
    if box := _BOX.match(text):
        text = text[box.end() :] or text
        if box[1] != " " and state == "open":
            state, why = "done", "ticked off"
    if marked := _MARKED.fullmatch(text):
        name, rest = marked[2].strip("*:. "), marked[3].lstrip(":—–-. \n")
        if marked[1] == "~~" and state == "open":
            state, why = "dead_ends", "struck out"
    else:
        name, rest = [*_BREAK.split(text, maxsplit=1), ""][:2]
    name = one_line(name) or one_line(text)
    if state == "dead_ends":
        return ListedIdea(line, name, name, rest if len(rest) > 2000 else "", state, rest or why)
    if marked:
        return ListedIdea(line, name, name, rest, state, why)
    title, _, details = text.partition("\n- ")
    return ListedIdea(line, name, one_line(title), details and f"- {details}", state, why)
