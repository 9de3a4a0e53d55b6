"""Finds the values in a line of code, so that one can be changed whatever else the line now holds."""

import functools
import re
from typing import NamedTuple

from kb.changes.diffs.bindings import Binding, bindings_in, tokens_in
from kb.changes.diffs.files import Syntax, syntax_of
from kb.changes.diffs.patches import MAX_LINE, Line, code_of, parents
from kb.changes.diffs.settings import default_in


class CodeLine(NamedTuple):
    text: str  # as in its file
    code: str  # without its comment
    shape: str  # the same for lines that differ only in their values, and empty for a blank line or a comment
    spans: tuple[tuple[int, int], ...]  # of its values
    bindings: tuple[Binding, ...]

    @property
    def values(self) -> list[str]:
        return [self.code[start:end] for start, end in self.spans]

    @property
    def declared(self) -> Binding | None:
        """The constant, configuration key or flag that the whole line sets."""
        return self.bindings[0] if len(self.bindings) == 1 and self.bindings[0].is_declared else None

    def with_values(self, values: dict[tuple[int, int], str]) -> str:
        text = self.text
        for (start, end), value in sorted(values.items(), reverse=True):
            text = text[:start] + value + text[end:]
        return text


@functools.lru_cache(maxsize=20_000)
def read_line(text: str, syntax: Syntax) -> CodeLine:
    code = code_of(text.rstrip("\r\n"), syntax)
    # After a comment in the middle of a line, places in `code` are not places in `text`.
    if syntax is Syntax.TEXT or len(code) > MAX_LINE or not text.startswith(code):
        return CodeLine(text, code, code, (), ())
    bindings = tuple(one for one in bindings_in(code, syntax) if one.is_declared or is_literal(one.value))
    spans = [span_of(binding) for binding in bindings]
    spans += [
        (token.start, token.end)
        for token in tokens_in(code)
        if token.kind in ("number", "word") and not any(a < token.end and token.start < b for a, b in spans)
    ]
    line = CodeLine(code, code, code, tuple(sorted(spans)), bindings)
    shape = re.sub(r"(?<=\S)\s+", "", line.with_values(dict.fromkeys(spans, "\0"))).rstrip(",")
    # A line of nothing but values, as in a list, is known only by them.
    return line._replace(text=text, shape=shape) if re.search(r"\w", shape) else line._replace(text=text)


def is_literal(value: str) -> bool:
    return not any(token.kind == "name" for token in tokens_in(default_in(value)))


def span_of(binding: Binding) -> tuple[int, int]:
    """Of its value, or of the default where that is read from the environment."""
    value = default_in(binding.value)
    start = binding.start + binding.value.rindex(value)
    return start, start + len(value)


def scope_of(lines: list[CodeLine], index: int, path: str) -> list[str]:
    """The keys of a configuration file that enclose a line."""
    above = lines[max(index - 50, 0) : index + 1]
    return parents([Line(" ", line.code) for line in above], len(above) - 1, path)


def places_of(setting: str, text: str, path: str) -> list[tuple[int, CodeLine, Binding]]:
    """Each line of a file that gives the setting a value. Its name may start with enclosing keys."""
    lines = [read_line(line, syntax_of(path)) for line in split_lines(text)]
    return [
        (index, line, binding)
        for index, line in enumerate(lines)
        for binding in line.bindings
        if setting.lower().endswith(binding.name.lower())
        and ".".join(["", *scope_of(lines, index, path), binding.name])
        .lower()
        .endswith(f".{setting.lower()}")
    ]


def split_lines(text: str) -> list[str]:
    """As git does. `str.splitlines` also breaks at a form feed."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)
