"""A Markdown list of ideas. Its headings tell the open ones from the dead ends."""

import re
from collections.abc import Iterator

from kb.protocol.errors import TooLarge
from kb.protocol.text import cut, one_line
from sync.imports.columns import roles_named
from sync.imports.formats import table
from sync.imports.formats.markdown import BULLET, Section, outline, plain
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
_ATTRIBUTES = re.compile(
    r"(?:expected|estimated|potential)\w*|status|risks?|hypothesis|why|how|what|effort|priority|cost|rationale"
    r"|impact|results?|notes?|idea|gain|complexity|description|implementation|motivation|pros|cons|source"
)
_STATUS = re.compile(r"\W*(?:status|verdict|outcome)\W*:", re.I)
_NUMBERED = re.compile(r"^(?:idea )?#?\d+[a-z]?[.):](?!\d) *", re.I)
_SIGNS = "❌✅\ufe0f"
_BOX = re.compile(r"\[([ xX])\] *")
_MARKED = re.compile(r"(?!__[a-z]+__)(\*\*|~~|__)(.+?)\1(.*)", re.S)  # __slots__ is not in bold
_BREAK = re.compile(r": |：| [—–-] | -- |\n")


def claims(name: str, lines: list[str]) -> bool:
    """Its name must say so, or the headings above half of its items, unless it is nothing but a list."""
    others = [line for line in lines[:1000] if not BULLET.match(line)]
    listed, layout = len(others) < len(lines[:1000]), table.layout_of(others)
    if not name.endswith((".md", ".markdown")) and (layout or not listed):
        return False
    # An ideas file may quote a table of figures, and a page of results may have a list.
    if layout and layout.separator in "|\t" and not (listed and roles_named(layout.names) < 2):
        return "idea" in name
    sections = list(outline([line[:1000] for line in lines[:1000]]).walk())
    is_plain = len(sections) < 3 and not any(re.match(r"[^\s#|].*[^:*]$", line) for line in others)
    found = list(_ideas_in(sections[0], lines, []))
    placed = [above for _, above, idea in found if idea.why or any(map(_ABOUT_IDEAS.search, above))]
    is_about = any(_ABOUT_IDEAS.search(text) for above in placed for text in above)
    return (
        bool(_ABOUT_IDEAS.search(name))
        or (is_plain and listed)
        or (is_about and 2 * len(placed) >= len(found))
    )


def read(name: str, lines: list[str], warnings: Warnings) -> Sheet:
    if sum(map(len, lines)) > MAX_CHARACTERS:
        raise TooLarge(f"file: an ideas file has at most {MAX_CHARACTERS:,} characters: split it")
    found = [each for each in _ideas_in(outline(lines), lines, []) if not is_number(each[2].title)]
    if not found:
        raise Undecided("file: found no ideas: write each as an item of a Markdown list")
    sheet = Sheet(ideas=[idea for _, _, idea in found])
    sheet.keep_other_lines(lines, {line for taken, _, _ in found for line in taken}, warnings)
    return sheet


def _ideas_in(
    section: Section, lines: list[str], above: list[str]
) -> Iterator[tuple[range, list[str], ListedIdea]]:
    """Each idea with its lines and the headings above it, the nearest first."""
    heading = cut(section.heading, 300)
    if _NOT_IDEAS.search(heading) and not _ABOUT_IDEAS.search(heading):  # scores, rules and remarks
        children = [child for child in section.children if _ABOUT_IDEAS.search(child.heading)]
    elif section.level > 1 and _is_one_idea(section, lines):
        yield range(section.line, section.end + 1), above, _headed_idea(section, lines, above)
        return
    else:
        is_title = section.level == 1 and re.search(
            r"\bideas\b.*(?:and|&|/)|(?:and|&|/) ideas", heading, re.I
        )
        # A title such as "Ideas and dead ends" must not make dead ends of all that is under it.
        children, above = section.children, ["Ideas" if is_title else heading, *above]
        for taken, text, label in section.bullets():
            if not _NOT_IDEAS.search(label):
                yield taken, [label, *above], _idea(taken[0], text, [label, *above])
    for child in children:
        yield from _ideas_in(child, lines, above)


def _is_one_idea(section: Section, lines: list[str]) -> bool:
    """Whether its bullets or sub-headings are the attributes of one idea, or it has only a paragraph."""
    if section.children:
        return all(_ATTRIBUTES.fullmatch(key_of(child.heading)) for child in section.children)
    if _state_under([section.heading])[1] and not _NUMBERED.match(section.heading):
        return False
    labels = [
        key_of(plain(BULLET.sub("", line)).partition(":")[0]) for _, line in section.prose if ":" in line
    ]
    attributes, bullets = sum(map(bool, map(_ATTRIBUTES.fullmatch, labels))), len(section.bullets())
    # A short heading above a paragraph, such as "Context", is an idea only in a file without lists.
    is_named = len(section.heading.split()) > 2 or not any(map(BULLET.match, lines[:1000]))
    return 2 * attributes > bullets or (
        is_named and not bullets and any(line.strip() for _, line in section.prose)
    )


def _headed_idea(section: Section, lines: list[str], above: list[str]) -> ListedIdea:
    title = _NUMBERED.sub("", section.heading, count=1).strip("*") or section.heading
    details = "\n".join(lines[section.line : section.end]).strip().removesuffix("---").strip()
    said = [plain(line).partition(":")[2].strip() for _, line in section.prose if _STATUS.match(line)]
    struck: IdeaState = "dead_ends" if "~~" in lines[section.line - 1] else "open"
    states = [_state_under(said[::-1]), (_signed(title), title), _state_under(above), (struck, "struck out")]
    state, why = next((each for each in states if each[0] != "open"), _state_under(above))
    name = title.strip(f"{_SIGNS} ") or title
    return ListedIdea(section.line, name, name, details, state, why)


def _signed(text: str) -> IdeaState:
    return "dead_ends" if "❌" in text[:2] + text[-2:] else "done" if "✅" in text[:2] + text[-2:] else "open"


def _state_under(headings: list[str]) -> tuple[IdeaState, str]:
    """The state that the first telling heading gives, and that heading."""
    for heading in headings:
        for state, pattern in _SECTIONS:
            if re.search(pattern, heading, re.I):
                return state, heading
    return "open", ""


def _idea(line: int, text: str, above: list[str]) -> ListedIdea:
    state, why = _state_under(above)
    if text[0] in _SIGNS and text.lstrip(f"{_SIGNS} "):
        state, why = (state, why) if state != "open" else (_signed(text), f"marked {text[0]}")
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
