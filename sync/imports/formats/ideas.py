"""A Markdown list of ideas. Its headings tell the open ones from the dead ends."""

import re
from collections import Counter

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from kb.protocol.errors import TooLarge
from kb.protocol.text import cut, one_line
from sync.imports.columns import roles_named
from sync.imports.formats import table
from sync.imports.formats.markdown import Section, outline, plain
from sync.imports.log import IdeaState, ListedIdea, Sheet, Undecided, Warnings, key_of
from sync.imports.numbers import is_number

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
_ABOUT_IDEAS = re.compile(
    r"idea(?!l)|backlog|(?<![^\W_])to[ -]?do|to try|worth trying|dead[ -]?end|untried|hypothes"
    r"|next (?:steps|experiments)|иде[ия]|想法|点子",
    re.I,
)
_NOT_IDEAS = re.compile(
    r"^\W*(?:(?:\w+ ){0,2}(?:leader|score) ?board|rankings?|standings|scores"
    r"|(?:current |best )+(?:results?|scores?|state|best)|off.limits"
    r"|constraints|rules|files in scope|references"
    r"|(?:current |key )?(?:observations|insights|learnings|findings|lessons(?: learned)?)(?=\W*$))\b",
    re.I,
)
_ATTRIBUTE = re.compile(r"(?:[-*+] +)?\**([^\W\d][^:*]{0,30})(?::\*\*|\*\*:|: )")
_ATTRIBUTES = re.compile(
    r"(?:expected|estimated|potential)\w*|status|risks?|hypothesis|why|how|what|effort|priority|cost|rationale"
    r"|impact|results?|notes?|idea|gain|complexity|description|implementation|motivation|pros|cons|source"
)
_STATUS = re.compile(r"\W*(?:status|verdict|outcome)\W*:", re.I)
_NUMBERED = re.compile(r"^(?:idea )?#?\d+[a-z]?[.):](?!\d) *", re.I)
_SIGNS = "❌✅\ufe0f"
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)]) +(?=\S)")
_BOX = re.compile(r"\[([ xX])\] *")
_MARKED = re.compile(r"(?!__[a-z]+__)(\*\*|~~|__)(.+?)\1(.*)", re.S)  # __slots__ is not in bold
_BREAK = re.compile(r": |：| [—–-] | -- |\n")
_LABEL = re.compile(r"\*\*[^*]{1,80}\*\*:?|.{1,80}:")


def claims(name: str, lines: list[str]) -> bool:
    others = [line for line in lines[:1000] if not _BULLET.match(line)]
    listed, layout = len(others) < len(lines[:1000]), table.layout_of(others)
    if not name.endswith((".md", ".markdown")):
        return listed and layout is None and _is_about_ideas(name, lines)
    if layout is None or layout.separator not in "|\t":
        return _is_about_ideas(name, lines)
    # An ideas file may quote a table of figures, and a page of results may have a list.
    return "idea" in name or (listed and roles_named(layout.names) < 2 and _is_about_ideas(name, lines))


def _is_about_ideas(name: str, lines: list[str]) -> bool:
    """Its name must say so, or the headings above half of its items, unless it is nothing but a list."""
    above: dict[int, str] = {}
    headings, items, is_plain = [], [], True
    for line in lines[:1000]:
        if _BULLET.match(line):
            items.append(" ".join(above.values()))
        elif line.startswith("#") or _LABEL.fullmatch(line):
            level = len(line) - len(line.lstrip("#")) or 7
            above = {depth: text for depth, text in above.items() if depth < level} | {level: line[:300]}
            headings.append(line)
        elif line[:1].strip():
            is_plain = False
    if (is_plain and len(headings) < 2) or _ABOUT_IDEAS.search(name):
        return True
    placed = [
        text
        for text in items
        if _ABOUT_IDEAS.search(text) or any(re.search(p, text, re.I) for _, p in _SECTIONS)
    ]
    return any(map(_ABOUT_IDEAS.search, headings)) and 2 * len(placed) >= len(items)


def read(name: str, lines: list[str], warnings: Warnings) -> Sheet:
    text = "\n".join(lines)
    if len(text) > MAX_CHARACTERS:
        raise TooLarge(f"file: an ideas file has at most {MAX_CHARACTERS:,} characters: split it")
    blocks = SyntaxTreeNode(MarkdownIt().disable(["inline", "html_block"]).parse(text)).children
    listed = any(block.type.endswith("_list") for block in blocks)
    headed = _headed_ideas(lines, listed=listed)
    ideas: list[ListedIdea] = []
    headings: dict[int, str] = {}
    taken: set[int] = set()
    for block in blocks:
        start, end = block.map or (0, 0)
        source = "\n".join(lines[start:end]).strip()
        if start + 1 in taken:
            continue
        if block.type == "heading":
            level, heading = int(block.tag[1]), cut(block.children[0].content, 300)
            headings = {above: words for above, words in headings.items() if above < level}
            if section := headed.get(start + 1):
                if _lists_ideas(headings):
                    ideas.append(_headed_idea(section, lines, headings))
                    taken.update(range(section.line, section.end + 1))
            else:
                headings[level] = heading
        elif block.type.endswith("_list") and _lists_ideas(headings):
            for item in block.children:
                first, last = item.map or (0, 0)
                written = "\n".join(line.strip() for line in lines[first:last])
                bullet = _BULLET.match(written.replace("\t", " ", 1))
                idea = bullet and _idea(first + 1, written[bullet.end() :].strip(), headings)
                if idea and not is_number(idea.title):
                    ideas.append(idea)
                    taken.update(range(first + 1, last + 1))
        elif listed and _LABEL.fullmatch(source):
            headings[7] = source.strip("*: ")
    if not ideas:
        raise Undecided("file: found no ideas: write each as an item of a Markdown list")
    sheet = Sheet(ideas=ideas)
    sheet.keep_other_lines(lines, taken, warnings)
    return sheet


def _lists_ideas(headings: dict[int, str]) -> bool:
    """Scores, rules and remarks are not ideas. Below them, only a heading that says so lists ideas again."""
    for level, heading in reversed(headings.items()):
        if _NOT_IDEAS.search(heading) and (level > 1 or not _ABOUT_IDEAS.search(heading)):
            return False
        if _ABOUT_IDEAS.search(heading) or _section({2: heading})[1]:
            break
    return True


def _headed_ideas(lines: list[str], *, listed: bool) -> dict[int, Section]:
    """By line, the sections that are one idea each. Their bullets are its attributes, and not ideas."""
    sections = [s for s in outline(lines).walk() if s.level > 1 and not _NOT_IDEAS.search(s.heading)]
    labels = {
        s.line: [key_of(m[1]) for _, line in s.prose if (m := _ATTRIBUTE.match(line))] for s in sections
    }
    uses = Counter(label for found in labels.values() for label in set(found))

    def is_idea(section: Section) -> bool:
        has_text = any(line.strip() for _, line in section.prose)
        bullets = sum(bool(_BULLET.match(line)) and not line.startswith(" ") for _, line in section.prose)
        if section.children:
            return all(_ATTRIBUTES.fullmatch(key_of(child.heading)) for child in section.children)
        if not listed:
            return has_text
        attributes = [label for label in labels[section.line] if _ATTRIBUTES.fullmatch(label)]
        repeated = [label for label in labels[section.line] if uses[label] > 2]
        if _section({2: section.heading})[1] and not _NUMBERED.match(section.heading):
            return False
        is_described = 2 * max(len(attributes), len(repeated)) > bullets
        return is_described or (has_text and not bullets and bool(_NUMBERED.match(section.heading)))

    return {section.line: section for section in sections if is_idea(section)}


def _headed_idea(section: Section, lines: list[str], headings: dict[int, str]) -> ListedIdea:
    title = _NUMBERED.sub("", section.heading, count=1).strip("*") or section.heading
    details = "\n".join(lines[section.line : section.end]).strip().removesuffix("---").strip()
    state, why = _section(headings)
    said = [plain(line).partition(":")[2].strip() for _, line in section.prose if _STATUS.match(line)]
    for text in [title, *said]:
        own, reason = _section({2: text}) if text in said else (_signed(text), text)
        if own and own != "open":
            state, why = own, reason
    if "~~" in lines[section.line - 1] and state == "open":
        state, why = "dead_ends", "struck out"
    name = title.strip(f"{_SIGNS} ") or title
    return ListedIdea(section.line, name, name, details, state, why)


def _signed(text: str) -> IdeaState | None:
    return "dead_ends" if "❌" in text[:2] + text[-2:] else "done" if "✅" in text[:2] + text[-2:] else None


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
    if text[0] in _SIGNS and text.lstrip(f"{_SIGNS} "):
        state, why = (state, why) if state != "open" else (_signed(text) or state, f"marked {text[0]}")
        text = text.lstrip(f"{_SIGNS} ")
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
