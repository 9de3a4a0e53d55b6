"""Reads the changed settings from a diff. Where a line is in doubt, it gives no change."""

import itertools
import re
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from kb.changes.diffs.bindings import Binding, Lexeme, bindings_in, tokens_in
from kb.changes.diffs.files import Syntax, is_test, syntax_of
from kb.changes.diffs.patches import MAX_LINE, Line, Patch, is_partial, parents, work_in
from kb.changes.setting import SettingChange

MAX_CHANGES = 40
MAX_TOKENS = 8000  # read from one diff, which bounds its cost. Files past that are rewrites
MAX_LINE_TOKENS = 100
MAX_TEXT = 100  # of a setting's name, and of a value

_ROUGH_TOKEN = re.compile(r"\w+|\S")
# Lines that only report, and sentences, as in a docstring.
_TALK = re.compile(
    r"""\s*(print\w*|e?println!|fprintf|assert\w*|raise|throw|echo|(console|log|logger|logging|plt|ax\d?)\.\w+)\b
      (?!\s*[:=])
    | \s*(\"\"\"|''')""",
    re.VERBOSE,
)
_KEYWORD = re.compile(
    "and|as|async|await|const|constexpr|def|else|export|final|fn|for|func|if|in|inline|int|is|let|long|mut"
    "|new|not|or|private|protected|pub|public|readonly|return|static|unsigned|val|var|void|while"
)
# `int(os.environ.get("DEPTH", 8))` and `${DEPTH:-8}` stand for their default.
_DEFAULTED = re.compile(
    r"""(?:\w+\()*[\w.]*(?:get|getenv|env\w*)\(\s*["'][\w.-]+["']\s*,\s*([^()]+?)\s*\)+
    | "?\$\{\w+:?[-=]([^{}]+)\}"?""",
    re.VERBOSE,
)


class _Code(NamedTuple):
    """A removed or added line."""

    text: str
    scope: tuple[str, ...]
    tokens: list[Lexeme]
    bindings: list[Binding]


def changes_in(diff: str) -> list[SettingChange]:
    """The assignments, keys, arguments and literals whose values `diff` changes, in its order."""
    return _read(diff)[0][:MAX_CHANGES]


def only_settings(diff: str) -> bool:
    """Whether `changes_in` tells all that `diff` does. If not, its outcome may be due to the other code."""
    changes, is_all = _read(diff)
    return is_all and 0 < len(changes) <= MAX_CHANGES and not is_partial(diff)


def _read(diff: str) -> tuple[list[SettingChange], bool]:
    changes: dict[Hashable, SettingChange] = {}
    is_all, room = True, MAX_TOKENS
    for patch in work_in(diff):
        if is_test(patch.path):
            continue
        size = sum(len(_ROUGH_TOKEN.findall(text)) + 2 for sign in "-+" for text in patch.lines(sign))
        if syntax_of(patch.path) is Syntax.TEXT or patch.is_new or size > room:
            is_all = False
            continue
        room -= size
        for change in _in_patch(patch):
            if change and all(len(str(part)) <= MAX_TEXT for part in change.values()):
                changes.setdefault(tuple(change.values()), change)
            else:
                is_all = False
    # Amid new code, a new name is a part of that code rather than a setting that was changed.
    return [change for change in changes.values() if is_all or change["before"] is not None], is_all


def _in_patch(patch: Patch) -> Iterator[SettingChange | None]:
    """Yields None for each difference that is not a setting's."""
    gone: list[_Code] = []
    come: list[_Code] = []
    for removed, added in _blocks(patch):
        _pair(removed, added, _exactly)
        keys = (_but_for_literals, _but_for_arguments, _statement_name)
        pairs = [pair for key in keys for pair in _pair(removed, added, key)]
        for old, new in pairs:
            yield from _compare(old, new, is_alone=not (removed or added))
        gone += removed
        come += added
    # A constant may have moved to another place in its file.
    for old, new in _pair(gone, come, _constant_name):
        yield from _compare(old, new, is_alone=False)
    known = {binding.name for code in gone for binding in code.bindings}
    known |= {found for hunk in patch.hunks for line in hunk if line.sign == " " for found in _assigned(line)}
    for code in come:
        only = code.bindings[0] if len(code.bindings) == 1 else None
        is_key = only is not None and (only.is_declared or patch.path.endswith(".json"))
        if only and is_key and only.name not in known and _is_plain(_bare(only.value), only):
            yield _change(code, only.name, None, only.value)
        else:
            yield None
    if gone:
        yield None


def _assigned(line: Line) -> list[str]:
    return re.findall(r"^\s*([A-Z_\d]+)\s*=", line.text)


def _blocks(patch: Patch) -> Iterator[tuple[list[_Code], list[_Code]]]:
    """The lines removed and added at each place."""
    for hunk in patch.hunks:
        for is_changed, run in itertools.groupby(enumerate(hunk), lambda entry: entry[1].sign in "-+"):
            if is_changed:
                sides: dict[str, list[_Code]] = {"-": [], "+": []}
                for index, line in run:
                    if line.text:
                        sides[line.sign].append(_code(hunk, index, patch.path))
                yield sides["-"], sides["+"]


def _code(hunk: list[Line], index: int, path: str) -> _Code:
    text, syntax = hunk[index].text, syntax_of(path)
    tokens = tokens_in(text) if len(text) <= MAX_LINE else []
    is_code = syntax in (Syntax.HASH_CODE, Syntax.SLASH_CODE)
    if not 0 < len(tokens) <= MAX_LINE_TOKENS or (is_code and (_TALK.match(text) or _is_sentence(tokens))):
        return _Code(text, (), [Lexeme("sign", text, 0, len(text))], [])
    bindings = bindings_in(text, syntax)
    if any(binding.name == "default" for binding in bindings):
        bindings = _named_by_option(bindings, [line.text for line in hunk[max(index - 4, 0) : index + 1]])
    return _Code(text, tuple(parents(hunk, index, path)), tokens, bindings)


def _is_sentence(tokens: list[Lexeme]) -> bool:
    words = "".join(
        "w" if token.kind in ("name", "number") and not _KEYWORD.fullmatch(token.text) else " "
        for token in tokens
    )
    return "www" in words and tokens[0].text != "#"


def _named_by_option(bindings: list[Binding], lines: list[str]) -> list[Binding]:
    """The `default` of `add_argument("--lr", default=0.1)` is the setting `lr`."""
    options = re.findall(
        r"""["']--([\w.-]+)["']|^\s*(\w+)\s*[:=].*[Ff]ield\(""", "\n".join(lines), re.MULTILINE
    )
    if not options:
        return [binding for binding in bindings if binding.name != "default"]
    name = "".join(options[-1])
    return [binding._replace(name=name) if binding.name == "default" else binding for binding in bindings]


def _pair(
    removed: list[_Code], added: list[_Code], key: Callable[[_Code], Hashable]
) -> list[tuple[_Code, _Code]]:
    """Takes out of both lists the lines that have the same key, where neither side has more of them."""
    groups: dict[Hashable, tuple[list[_Code], list[_Code]]] = {}
    for side, codes in enumerate((removed, added)):
        for code in codes:
            if (found := key(code)) is not None:
                groups.setdefault((code.scope, found), ([], []))[side].append(code)
    pairs = [
        pair for old, new in groups.values() if len(old) == len(new) for pair in zip(old, new, strict=True)
    ]
    taken = {id(code) for pair in pairs for code in pair}
    for codes in (removed, added):
        codes[:] = [code for code in codes if id(code) not in taken]
    return pairs


def _indent(code: _Code) -> int:
    return code.tokens[0].start


def _exactly(code: _Code) -> Hashable:
    return _indent(code), "".join(token.text for token in code.tokens).rstrip(",\\")


def _but_for_literals(code: _Code) -> Hashable:
    names = tuple(binding.name for binding in code.bindings)
    return names, "".join("\0" if token.is_literal else token.text for token in code.tokens).rstrip(",\\")


def _but_for_arguments(code: _Code) -> Hashable:
    """What is left of a line without its arguments and entries. If nothing is, the first one's name."""
    text = code.text
    for binding in reversed(code.bindings):
        if not binding.is_statement:
            head = re.sub(
                r"""(?<![\w."'+-])[\w."'+-]++\s*+(:[^=,(:]*+=|[:=])?\s*$""", "", text[: binding.start]
            )
            text = head + text[binding.end :]
    return re.sub(r"[\s,\\]", "", text) or (code.bindings[0].name if code.bindings else None)


def _statement_name(code: _Code) -> str | None:
    return code.bindings[0].name if len(code.bindings) == 1 and code.bindings[0].is_statement else None


def _constant_name(code: _Code) -> str | None:
    name = _statement_name(code)
    return name if name and name.isupper() and not _indent(code) else None


def _compare(old: _Code, new: _Code, *, is_alone: bool) -> Iterator[SettingChange | None]:
    """`is_alone` says that no code was rewritten around the line, so that any literal in it is a setting."""
    olds, news = _by_name(old), _by_name(new)
    if _statement_name(old) and not _statement_name(new):  # a call that got its first named argument
        olds = {}
    explained = []
    is_all = olds.keys() <= news.keys() and _indent(old) == _indent(new)
    same_shape = _but_for_literals(old) == _but_for_literals(new)
    for key, binding in news.items():
        earlier = olds.get(key)
        if earlier and "".join(earlier.value.split()) == "".join(binding.value.split()):
            continue
        if _is_setting(earlier, binding):
            explained.append(binding)
            if not earlier or _bare(earlier.value) != _bare(binding.value):
                yield _change(new, binding.name, earlier and earlier.value, binding.value)
        elif not same_shape:
            is_all = False
    if not is_all:
        yield None
    if same_shape:
        yield from _literals(old, new, explained, is_alone=is_alone)


def _literals(
    old: _Code, new: _Code, explained: list[Binding], *, is_alone: bool
) -> Iterator[SettingChange | None]:
    """A literal with no name of its own is named by its line: `nn.Dropout(…)`."""
    differing = [
        (before, after)
        for before, after in zip(old.tokens, new.tokens, strict=False)
        if _bare(before.text) != _bare(after.text)
        and not any(binding.start < after.end and after.start < binding.end for binding in explained)
    ]
    if not differing:
        return
    values = {(before.text, after.text) for before, after in differing}
    has_name = any(token.kind == "name" and not _KEYWORD.fullmatch(token.text) for token in new.tokens)
    is_text = any(
        token.kind == "string" and not re.fullmatch(r".[\w-]+.", token.text) for _, token in differing
    )
    is_retyped = any(before.kind != after.kind for before, after in differing)  # `null` to 0 is a rewrite
    if not (is_alone and has_name) or is_text or is_retyped:
        yield None
        return
    if len(values) > 1:  # such as a shape, (3, 3) to (5, 7): one change that runs from the first to the last
        (old_first, first), (old_last, last) = differing[0], differing[-1]
        before, after = old.text[old_first.start : old_last.end], new.text[first.start : last.end]
        place = f"{new.text[: first.start]}…{new.text[last.end :]}"
    else:
        [(before, after)], place = values, new.text
        for _, token in reversed(differing):
            place = f"{place[: token.start]}…{place[token.end :]}"
    place = re.sub(r"^[\w<>\s]+ (?=\w+ = )", "", " ".join(place.split()))  # without its type
    yield _change(new, place.rstrip(",;:{\\ "), before, after)


def _by_name(code: _Code) -> dict[tuple[str, int], Binding]:
    found: dict[tuple[str, int], Binding] = {}
    for binding in code.bindings:
        found[binding.name, sum(name == binding.name for name, _ in found)] = binding
    return found


def _is_setting(old: Binding | None, new: Binding) -> bool:
    if new.name in ("help", "description", "version") or re.fullmatch(r"[a-z_.]|\d+", new.name):
        return False
    if old is None:
        return _is_plain(new.value, new)
    if new.is_declared:
        return True
    sides = [tokens_in(default_in(binding.value)) for binding in (old, new)]
    if any(token.text == new.name and new.is_statement for side in sides for token in side):
        return False  # `x = x * 2` is a step, not a setting
    names = [[token.text for token in side if token.kind == "name"] for side in sides]
    if not any(names):
        return True
    if all(re.fullmatch(r"\w+((\.|::)\w+)+(\(\))?", binding.value) for binding in (old, new)):
        # One choice among a library's: `nn.ReLU()` to `nn.GELU()`.
        homes = {re.split(r"\W", binding.value)[0] for binding in (old, new)}
        return len(homes) == 1 and homes <= {"nn", "F", "torch", "np", "jnp", "mx", "tf", "optim"}
    has_call = any(re.search(r"[\w>][(\[]", default_in(binding.value)) for binding in (old, new))
    return not has_call and names[0] == names[1] and all(any(t.is_literal for t in side) for side in sides)


def _is_plain(value: str, binding: Binding) -> bool:
    """Whether a value is written out, rather than worked out from other names."""
    is_word = binding.is_declared and not binding.name.isupper() and re.fullmatch(r"[\w./-]+", value)
    return bool(is_word) or not any(token.kind == "name" for token in tokens_in(default_in(binding.value)))


def default_in(value: str) -> str:
    found = _DEFAULTED.fullmatch(value)
    return found[1] or found[2] if found else value


def _bare(value: str) -> str:
    value = default_in(value)
    return value[1:-1] if re.fullmatch(r""""[^"]+"|'[^']+'""", value) else value


def _change(code: _Code, name: str, before: str | None, after: str) -> SettingChange:
    return {
        "setting": ".".join([*code.scope, name]),
        "before": before and _bare(before),
        "after": _bare(after),
    }
