"""Splits a note into its head and its body.

The head looks like YAML, but a YAML loader would misread what people write there: it rejects a colon in a
summary, drops what follows a `#`, and turns the tags `no` and `007` into other things. So fields are found
by line, every value stays text, and the library only ever sees one quoted or folded scalar. That also
leaves no alias to expand and no nesting to follow.
"""

import re
from typing import NamedTuple

import yaml

MAX_HEAD = 16_000

Value = str | list[str]
Field = tuple[str, Value]

_OPENING = re.compile(r"\s*+---[ \t]*+(?=\n|\Z)")
_CLOSING = re.compile(r"\n---[ \t]*+(?:\n|\Z)")
# A name at the margin, and all that follows it until the next line that starts one.
_FIELD = re.compile(r"""\n["']?(\w[\w .-]*+)["']?[ \t]*+:[ \t]*+(.*+(?:\n(?![\w"']).*+)*+)""")
_REMARKS = re.compile(r"(?:\n[ \t]*+(?:#.*+)?(?=\n|\Z))*+")
_IN_QUOTES = r"""(?:"(?:[^"\\]|\\[\s\S])*+"|'(?:[^']|'')*+')"""
_QUOTED = re.compile(rf"({_IN_QUOTES})(?:\s++#.*+)*+")
_FOLDED = re.compile(r"[|>][-+1-9]{0,2}(?:[ \t]++#.*+)?[ \t]*+(?:\n|\Z)")
_COMMENT = re.compile(r"(?<=\s)#.*")
_MARGIN_COMMENT = re.compile(r"\n#.*")
_PLAIN_LIST = re.compile(r"""\[([^][{}"'#&*?\n]*+)\]""")
_URL_WITH_QUERY = r"\w++://[^][\s,?]*+\?(?:[^][\s,]|\[\w*+\]|,(?![]\s<\"']|\w++://))*+"
_LIST_ITEM = re.compile(
    rf"""(?:\s|(?<=\s)\#.*+\n)*+
    ({_IN_QUOTES}|{_URL_WITH_QUERY}|(?:[^][{{}},\s]|\s++(?!\#.*+\n))*+)
    (?:\s++(?:\#.*+)?)*+([],])""",
    re.VERBOSE,
)
_DASH_ITEM = re.compile(rf"-(?!\S)[ \t]*+({_IN_QUOTES}?.*+(?:\n(?![ \t]*+-(?!\S)).*+)*+)")
_LEADING_COMMENTS = re.compile(r"\A(?:\s++|#.*+)++")
_ALIAS_OR_NESTING = re.compile(r"[&*][\w-]++(?:\s|\Z)|[\[{]|-\s|[\w-]++:\n")


class Unreadable(Exception):
    """The file cannot be read as a note. The message says why, and which rule that breaks."""


class Parsed(NamedTuple):
    fields: list[Field]  # in the order written, repeats included
    body: str


def parse_note(text: str) -> Parsed:
    """`text` has `\\n` line ends."""
    opening = _OPENING.match(text)
    if not opening:
        raise Unreadable("there is no head: a note opens with its four fields between two --- lines")
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        raise Unreadable("the head is never closed: a --- line ends it")
    position, end = opening.end(), closing.start()
    if end - position > MAX_HEAD:
        raise Unreadable(f"the head is too long: it holds at most {MAX_HEAD:,} characters")

    fields = []
    while position < end:
        if field := _FIELD.match(text, position, end):
            name = field[1].rstrip()
            fields.append((name, _value(name, field[2].rstrip())))
            position = field.end()
        elif (remarks := _REMARKS.match(text, position, end)) and remarks[0]:
            position = remarks.end()
        else:
            line = text.count("\n", 0, position) + 2
            raise Unreadable(f"line {line} is not a field: the head is `name: value` lines, closed by ---")
    return Parsed(fields, text[closing.end() :].lstrip("\n"))


def _value(name: str, written: str) -> Value:
    if written[:1] in "|>" and _FOLDED.match(written):
        return _yaml_scalar(written + "\n", otherwise=written).strip()
    if name == "summary":
        return _summary(written)
    if plain := _PLAIN_LIST.fullmatch(written):  # as most lists are, and several times quicker
        return [item for part in plain[1].split(",") if (item := part.strip())]
    written = _LEADING_COMMENTS.sub("", written)
    if written.startswith("["):
        return _bracketed_list(name, written)
    if _DASH_ITEM.match(written):
        return [_scalar(name, item.strip()) for item in _DASH_ITEM.findall(written)]
    return _scalar(name, written)


def _summary(written: str) -> Value:
    """Prose, in which `:`, `#`, `*` and `[` mean nothing special."""
    text = _MARGIN_COMMENT.sub("", written).strip() if "\n" in written else written
    if text[:1] in "\"'" and (quoted := _QUOTED.fullmatch(text)):
        return _unquoted(quoted[1]).strip()
    if _PLAIN_LIST.fullmatch(text) or (written.startswith("\n") and _DASH_ITEM.match(text)):
        return _value("the summary", text)
    return _unwrapped(text)


def _bracketed_list(name: str, written: str) -> list[str]:
    items, position = [], 1
    while found := _LIST_ITEM.match(written, position):
        if found[1]:
            items.append(_scalar(name, found[1].rstrip()))
        position = found.end()
        if found[2] == "]":
            if _COMMENT.sub("", written[position:]).strip():
                break
            return items
    raise Unreadable(f"the list in {name} is malformed or nested: a list is flat, as in [one, two, three]")


def _scalar(name: str, written: str) -> str:
    if quoted := _QUOTED.fullmatch(written):
        return _unquoted(quoted[1])
    if _ALIAS_OR_NESTING.match(written):
        raise Unreadable(f"{name} holds more than text: a field has no nesting, anchor or alias")
    return _unwrapped(_COMMENT.sub("", written).rstrip() if "#" in written else written)


def _unwrapped(text: str) -> str:
    """As in YAML, a wrapped line is still one line, and only an empty line breaks it."""
    if "\n" not in text:
        return text
    return "\n".join(" ".join(part.split()) for part in re.split(r"\n[ \t]*+\n", text))


def _unquoted(written: str) -> str:
    inside = written[1:-1]
    if "\\" in inside or "''" in inside or "\n" in inside:
        return _yaml_scalar(written, otherwise=inside)  # "C:\Users" has no valid escape, and means itself
    return inside


def _yaml_scalar(written: str, *, otherwise: str) -> str:
    """Reads tokens only, so that nothing which follows the scalar is ever built."""
    try:
        match list(yaml.scan(written, Loader=yaml.CBaseLoader)):
            case [_, yaml.ScalarToken(value=value), _]:
                return str(value)
            case _:
                return otherwise
    except yaml.YAMLError:
        return otherwise
