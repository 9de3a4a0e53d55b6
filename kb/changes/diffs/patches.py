"""Reads the code that a diff changes, and gives the same change the same digest wherever it was made."""

import hashlib
import re
from typing import NamedTuple

from kb.changes.diffs.files import Sort, Syntax, sort_of, syntax_of
from kb.changes.diffs.parsing import NO_FILE, files_in

MAX_READ = 250_000  # characters
# Starts the line, above a diff's first file, that names a changed file which the diff lacks.
LEFT_OUT = "Left out: "

_STRING = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'"""
_COMMENTS = {
    Syntax.HASH_CODE: re.compile(rf"({_STRING})|#.*"),
    Syntax.SLASH_CODE: re.compile(rf"({_STRING})|//.*|/\*.*?(?:\*/|$)|^\s*\*(?:\s[^;=]*|/|)$"),
    Syntax.CONFIG: re.compile(rf"({_STRING})|(?<!\S)#.*|^\s*;.*"),
    Syntax.SHELL: re.compile(rf"({_STRING})|(?<!\S)#(?!SBATCH).*"),
}
# Git heads a hunk with such a line too: one that starts with a letter.
_OPENING = re.compile(r"[^\W\d][\w \t*&.]{0,100}")
MAX_LINE = 400  # a longer line is data or minified code


class Line(NamedTuple):
    sign: str  # "-", "+", " ", or "@" for the enclosing line that a hunk's header quotes
    text: str  # without its comment


class Patch(NamedTuple):
    """The part of a diff that is about one file."""

    path: str
    hunks: list[list[Line]]
    is_new: bool = False

    def lines(self, sign: str) -> list[str]:
        return [line.text for hunk in self.hunks for line in hunk if line.sign == sign and line.text]


def patches_in(diff: str) -> list[Patch]:
    patches = [Patch("", [])]
    for file in files_in(diff[:MAX_READ].replace("\r\n", "\n")):
        # Without the line `---`, hunks count as the previous file's. Stored digests rest on that.
        if any(line.startswith("--- ") for line in file.header):
            patches.append(Patch(file.path, [], file.old == NO_FILE))
        syntax = syntax_of(patches[-1].path)
        for hunk in file.hunks:
            lines = [("@", hunk.heading)] if hunk.header else []
            lines += [(line[0], line[1:]) for line in hunk.lines if line[:1] in ("-", "+", " ")]
            patches[-1].hunks.append([Line(sign, code_of(text, syntax)) for sign, text in lines])
    return [patch for patch in patches if patch.lines("-") or patch.lines("+")]


def work_in(diff: str) -> list[Patch]:
    """The patches of the experiment itself, without those of its notes, logs and charts."""
    return [patch for patch in patches_in(diff) if sort_of(patch.path) is Sort.WORK]


def is_partial(diff: str) -> bool:
    """Whether some of the experiment's files were left out, for their size or for being binary."""
    return diff.startswith(LEFT_OUT) or len(diff) > MAX_READ


def digest(diff: str, *, backwards: bool = False) -> str:
    """The same for the same change, whatever its line numbers, context, comments and notes.

    It is empty when no work changed. With `backwards`, it is that of the change which this one undoes.
    """
    parts = [line for line in diff.split("\n") if line.startswith(LEFT_OUT)]
    for patch in sorted(work_in(diff), key=lambda patch: patch.path):
        # Indentation has a meaning in Python and YAML, and none in C.
        keeps_indent = syntax_of(patch.path) in (Syntax.HASH_CODE, Syntax.CONFIG)
        signs = "+-" if backwards else "-+"
        removed, added = ([_squeezed(text, keeps_indent) for text in patch.lines(sign)] for sign in signs)
        if removed != added or _moves_lines(patch):
            parts += [patch.path, *(f"-{text}" for text in removed), *(f"+{text}" for text in added)]
            parts += _places(patch)
    whole = "\n".join(parts).encode(errors="replace")
    return hashlib.blake2b(whole, digest_size=12).hexdigest() if parts else ""


def scopes_in(diff: str) -> list[str]:
    """The names of the outermost classes and functions that it changes, as far as its hunks show them."""
    found = set()
    for patch in work_in(diff):
        for hunk in patch.hunks if syntax_of(patch.path) in (Syntax.HASH_CODE, Syntax.SLASH_CODE) else ():
            scope = None
            for line in hunk:
                if opening := _OPENING.match(line.text):
                    scope = opening[0].split()[-1]
                elif scope and line.sign in "-+" and line.text:
                    found.add(scope)
    return sorted(found)


def parents(lines: list[Line], index: int, path: str) -> list[str]:
    """The keys of a configuration file that enclose a line, as far as its hunk shows them."""
    if not path.lower().endswith((".yaml", ".yml", ".json", ".toml", ".ini", ".cfg")):
        return []
    other_side = "+" if lines[index].sign == "-" else "-"
    above = [
        line.text
        for line in reversed(lines[max(index - 50, 0) : index])
        if line.sign != other_side and line.text
    ]
    if path.lower().endswith((".toml", ".ini", ".cfg")):
        return [found[1] for text in above if (found := re.fullmatch(r"\s*\[+([\w.:-]+)\]+", text))][:1]
    found_keys, depth = [], _indent(lines[index].text)
    for text in above:
        if _indent(text) < depth:
            depth = _indent(text)
            if key := re.fullmatch(r"""[\s-]*["']?([\w.-]+)["']?\s*:\s*([{\[|>]|&\w+)?""", text):
                found_keys.append(key[1])
    return found_keys[::-1]


def _places(patch: Patch) -> list[str]:
    """Tells `lr: 0.1` under `actor:` from the same line under `critic:`."""
    if not patch.path.lower().endswith((".yaml", ".yml")):
        return []
    places = set()
    for hunk in patch.hunks:
        top_key = ""
        for line in hunk:
            if line.text and not _indent(line.text):
                top_key = line.text
            elif line.text and line.sign in "-+":
                places.add(top_key)
    return sorted(places - {""})


def _moves_lines(patch: Patch) -> bool:
    def side(hunk: list[Line], other: str) -> list[str]:
        return [_squeezed(line.text, False) for line in hunk if line.sign != other and line.text]

    return any(side(hunk, "+") != side(hunk, "-") for hunk in patch.hunks)


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip(" \t-"))


def _squeezed(text: str, keeps_indent: bool) -> str:
    indent = text[: len(text) - len(text.lstrip())] if keeps_indent else ""
    return indent + re.sub(r" ?(\W) ?", r"\1", " ".join(text.split()))


def code_of(text: str, syntax: Syntax) -> str:
    """A line without its comment."""
    if syntax in _COMMENTS and len(text) <= MAX_LINE:
        text = _COMMENTS[syntax].sub(lambda found: found[1] or "", text)
    return text.rstrip()
