"""A journal that gives each experiment one line or bullet, such as `Run 7: wider head (kept)`."""

import re

from sync.imports.formats import journal, markdown
from sync.imports.formats.markdown import BULLET, Section, plain
from sync.imports.formats.session import entry_of
from sync.imports.log import Sheet, Warnings

_OPENING = re.compile(r"(?:exp|experiment|run|trial|iteration|attempt)(s?) ?#?\d+[\w–-]*(?: \(\w+\))?:", re.I)


def claims(name: str, lines: list[str]) -> bool:
    if not markdown.is_markdown(name, lines) or "idea" in name:
        return False
    root = markdown.outline(lines)
    tries = len(_tries(root))
    return tries >= 3 and (not journal.claims(name, lines) or journal.is_outnumbered(root, lines, tries))


def read(lines: list[str], warnings: Warnings) -> Sheet:
    root = markdown.outline(lines)
    entries = [entry_of(line, text, None) for line, text in _tries(root)]
    warnings.add("only the lines that open with an experiment's number are read")
    return journal.sheet_of(entries, root, warnings)


def _tries(root: Section) -> list[tuple[int, str]]:
    """Each one's line and text. `Runs 8-9` is read as one run."""
    written = ((n, plain(BULLET.sub("", line)[:20_000])) for part in root.walk() for n, line in part.prose)
    found = ((n, text, _OPENING.match(text)) for n, text in written)
    return [(n, text[: label.start(1)] + text[label.end(1) :]) for n, text, label in found if label]
