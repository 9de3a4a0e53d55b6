"""Finds where one line gives a name a value: an assignment, a key, an argument or a flag."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kb.changes.diffs.files import Syntax

_TOKEN = re.compile(
    r"""
      (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    | (?P<number>(?:(?<![\w)\]\s])\s*-|^\s*-)?
        (?:\d[\d_]*(?:\.\d+|\.(?![.\w])|\.(?=[ef]\b))?|(?<!\.)\.\d+)(?:[eE][-+]?\d+)?\w*)
    | (?P<word>(?:True|False|None|true|false|null|nil|TRUE|FALSE)\b)
    | (?P<name>[^\W\d]\w*(?:(?:\.|::|->)[^\W\d]\w*)*)
    | (?P<sign>[=!<>]==?|=>|:=|\*\*=?|//=?|<<=?|>>=?|[-+*/%&|^]=|\S)
    """,
    re.VERBOSE,
)
_KEY = re.compile(r"""\s*(?:- +|export +)?["']?([\w.@/-]+)["']?\s*(?::(?=\s)|[:?]?=)\s*(\S.*)""")
_DEFINE = re.compile(r"\s*#\s*define\s+(\w+)\s+(.*[^\\])")
_SHELL_VALUE = r"""("[^"]*"|'[^']*'|\$\(\([^()]*\)\)|\([^()]*\)|[^\s;\\"'()]+)(?![^\s;\\)])"""
_SHELL_BINDING = re.compile(
    rf"(?<!\S)(?:--([A-Za-z][\w.-]*)(?:=|\s+(?!-\D|[|&<>]|\d>))|\+*([A-Za-z_][\w.]*)=){_SHELL_VALUE}"
)
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_NOT_KEYS = {"else", "try", "finally", "default", "lambda", "except", "public", "private"}


class Lexeme(NamedTuple):
    kind: str
    text: str
    start: int
    end: int

    @property
    def is_literal(self) -> bool:
        return self.kind in ("string", "number", "word")


class Binding(NamedTuple):
    name: str
    value: str
    start: int  # of the value, in the line
    is_statement: bool  # rather than an argument or an entry within a statement
    is_declared: bool  # a constant, a configuration key or a flag: a setting whatever its value

    @property
    def end(self) -> int:
        return self.start + len(self.value)


def tokens_in(text: str) -> list[Lexeme]:
    return [
        Lexeme(found.lastgroup or "", found[0].strip(), found.end() - len(found[0].strip()), found.end())
        for found in _TOKEN.finditer(text)
    ]


def bindings_in(text: str, syntax: Syntax) -> list[Binding]:
    """The innermost ones: in `opt = Adam(lr=0.1)`, only `lr`."""
    if syntax is Syntax.SHELL:
        return list(_in_shell(text))
    if syntax is Syntax.CONFIG:
        key = _KEY.fullmatch(text)
        if flags := [binding for binding in _in_shell(text) if not key or binding.start > key.start(2)]:
            return flags
        if key and not key[2].startswith("{"):
            is_whole = key[2].count("[") == key[2].count("]") and not re.fullmatch(r"[|>][-+]?|&\w+", key[2])
            return [Binding(key[1], key[2], key.start(2), True, True)] if is_whole else []
        if not key:
            return []
    elif define := _DEFINE.fullmatch(text):
        return [Binding(define[1], define[2], define.start(2), True, True)]
    found = list(_in_code(text))
    return [outer for outer in found if not any(outer.start < inner.start < outer.end for inner in found)]


def _in_shell(text: str) -> Iterator[Binding]:
    if re.match(r"\s*(echo|printf)\b", text):
        return
    for found in _SHELL_BINDING.finditer(text):
        is_statement = not found[1] and found.end() == len(text) and len(text[: found.start()].split()) <= 1
        yield Binding(found[1] or found[2], found[3], found.start(3), is_statement, True)


def _in_code(text: str) -> Iterator[Binding]:
    tokens = tokens_in(text)
    opened: list[str] = []
    part_starts = [0]  # at each depth, the first token after the last separator
    for index, token in enumerate(tokens):
        if token.text in _OPENING:
            opened.append(token.text)
            part_starts.append(index + 1)
        elif token.text in _CLOSING and opened:
            opened.pop()
            part_starts.pop()
        elif token.text in (",", ";") and token.kind == "sign":
            if opened or token.text == ";" or not _assigns_several(text):
                part_starts[-1] = index + 1
        elif token.text in ("=", ":=", ":") and opened[-1:] != ["["]:
            target = tokens[part_starts[-1] : index]
            is_spaced = text[token.start - 1 : token.start] == " " or text[token.end :].startswith(" ")
            is_statement = not opened and token.text != ":" and (is_spaced or not text[0].isspace())
            if any(part.text == "=" for part in target):
                continue
            value = _value(tokens[index + 1 :], to_comma=not (is_statement and part_starts[-1] == 0))
            if not value:
                continue
            if token.text == ":":
                yield from _entry(text, target, value)
            else:
                yield from _assignment(text, target, value, is_statement)


def _assigns_several(text: str) -> bool:
    return re.match(r"\s*[\w.]+(\s*,\s*[\w.]+)+ :?= ", text) is not None


def _value(tokens: list[Lexeme], *, to_comma: bool) -> list[Lexeme]:
    """The tokens up to the value's end. There are none if it goes on in the next line."""
    depth = 0
    for index, token in enumerate(tokens):
        depth += (token.text in _OPENING) - (token.text in _CLOSING)
        if depth < 0 or (depth == 0 and token.text == ";"):
            return tokens[:index]
        if depth == 0 and token.text == ",":
            following = [later.text for later in tokens[index + 1 : index + 3]]
            if to_comma or not following or following[1:] == ["="]:  # else it is a tuple's comma
                return tokens[:index]
    goes_on = depth or (tokens and tokens[-1].kind == "sign" and tokens[-1].text not in _CLOSING)
    return [] if goes_on else tokens


def _entry(text: str, target: list[Lexeme], value: list[Lexeme]) -> Iterator[Binding]:
    """`"key": value` or `key: value`, but not a type's annotation."""
    if len(target) != 1 or target[0].kind not in ("name", "string") or target[0].text in _NOT_KEYS:
        return
    is_quoted = target[0].kind == "string"
    has_literal = any(token.is_literal for token in value)
    is_annotated = value[0].kind == "name" and any(token.text in ("=", "|") for token in value)
    if is_quoted or (has_literal and not is_annotated):
        yield _binding(text, target[0].text.strip("\"'"), value, is_statement=False)


def _assignment(
    text: str, target: list[Lexeme], value: list[Lexeme], is_statement: bool
) -> Iterator[Binding]:
    texts = [token.text for token in target]
    if "," in texts and _assigns_several(text):
        if [token.text for token in value[1::2]] == texts[1::2] and len(value) == len(target):
            for name, part in zip(texts[::2], value[::2], strict=True):
                yield _binding(text, name, [part], is_statement=False)
        return
    if ":" in texts:  # `name: type = value`
        if texts[0] in ("if", "elif", "else", "for", "while", "case", "default"):
            return
        target = target[: texts.index(":")]
    elif texts[:1] in (["var"], ["const"]) and len(texts) == 3 and not text.endswith(";"):
        target = target[:2]  # Go puts the type last
    if len(target) > 3 and (target[-3].text, target[-2].kind, target[-1].text) == ("[", "string", "]"):
        yield _binding(text, target[-2].text[1:-1], value, is_statement=is_statement)
    elif target and target[-1].kind == "name":
        is_constant = is_statement and bool({"constexpr", "static"} & set(texts))
        binding = _binding(text, target[-1].text, value, is_statement=is_statement)
        yield binding._replace(is_declared=True) if is_constant else binding


def _binding(text: str, name: str, value: list[Lexeme], *, is_statement: bool) -> Binding:
    name = re.sub(r"^(self|this)(\.|->)", "", name)
    written = text[value[0].start : value[-1].end]
    return Binding(name, written, value[0].start, is_statement, len(name) > 1 and name.isupper())
