"""Makes past tries' changes in a working tree. It writes only when all of them fit, and runs only git."""

import builtins
import difflib
import os
import re
import symtable
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from kb.changes.diffs import Sort, files_in, is_partial, sort_of
from kb.changes.diffs.files import Syntax, is_test, syntax_of
from kb.changes.diffs.parsing import NO_FILE, FileDiff
from kb.changes.values import places_of, span_of, split_lines
from kb.engine.merging import merged
from kb.protocol.errors import Conflict
from kb.protocol.screening import MARK
from kb.protocol.text import REDACTED
from thermite.loop import git
from thermite.loop.groundwork import lacking_groundwork

Wire = Mapping[str, Any]

MAX_SEARCHED_BYTES = 500_000  # of a file in which a setting is looked for
# What a try without a diff may put in code. Its values may have been read from a description.
_PLAIN_VALUES = (r"-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|\d+ ?\*\* ?\d+", r"true|false", r"[(\[][-+\de., ]+[)\]]")


class NotPorted(Conflict):
    """`extra` has the `item` that did not fit."""


def port(
    *, root: Path, items: Sequence[Wire], steps_before: Callable[[Wire], Iterable[Wire]] = lambda item: ()
) -> str:
    """Makes the changes of these tries in order. Returns their diff, which is empty if the code has them.

    `steps_before` gives the tries that a try's run had kept before it.
    """
    tree = Tree(root)
    for item in items:
        try:
            tree.take(item, steps_before(item))
        except Conflict as conflict:
            raise NotPorted(conflict.message, item=item) from None
    return tree.write()


class Tree:
    """A working tree with changes that are not written yet. A file that does not exist is None."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.git_folder = (root / git.run(root, "rev-parse", "--git-common-dir").removesuffix("\n")).resolve()
        self.on_disk: dict[str, str | None] = {}
        self.texts: dict[str, str | None] = {}
        self.modes: dict[str, int] = {}

    def take(self, item: Wire, earlier: Iterable[Wire] = ()) -> None:
        if item.get("retracted"):
            raise Conflict(f"the owner retracted it: {item['retracted']['why']}")
        if item.get("suspect"):
            raise Conflict(f"it is suspect. {' '.join(item['suspect'])}")
        diff, before = item.get("diff") or "", dict(self.texts)
        if is_partial(diff):
            raise Conflict("its diff lacks a file that was too large or binary")
        files = [file for file in files_in(diff) if sort_of(file.path) is Sort.WORK]
        if not (files or item.get("changes")):
            raise Conflict("it has no diff and no known settings")
        if lacking := lacking_groundwork(diff, earlier, self._text_or_nothing):
            raise Conflict(lacking)
        for file in files:
            self._take_file(file)
        for change in [] if files else item["changes"]:
            self._set(change["setting"], change["after"] or "", is_code=False)
        for name, text in self.texts.items():
            if text != before.get(name, self.on_disk[name]):
                self._check(name, text)

    def write(self) -> str:
        changed = [name for name, text in self.texts.items() if text != self.on_disk[name]]
        for count, name in enumerate(changed, 1):
            try:
                self._put(name, self.texts[name])
            except OSError:
                for written in changed[:count]:
                    if self._read(written) != self.on_disk[written]:
                        self._put(written, self.on_disk[written])
                raise
        sides = (
            (name, *(split_lines(texts[name] or "") for texts in (self.on_disk, self.texts)))
            for name in changed
        )
        lines = (
            line
            for name, old, new in sides
            for line in difflib.unified_diff(old, new, f"a/{name}", f"b/{name}")
        )
        return os.fsencode("".join(line.rstrip("\r\n") + "\n" for line in lines)).decode(errors="replace")

    def _take_file(self, file: FileDiff) -> None:
        mode = file.says("new file mode") or file.says("new mode")
        if not file.path or mode not in ("", "100644", "100755") or "Subproject commit" in file.text:
            raise Conflict(f"{file.path or 'its diff'} is not a plain file’s change")
        lines = [line for hunk in file.hunks for line in hunk.signed()]
        if any(sign == "+" and (MARK in text or REDACTED in text) for sign, text in lines):
            raise Conflict(f"{file.path}: a secret or redacted text was taken out of its diff")
        if NO_FILE in (file.old, file.new):
            whole, today = "".join(text for _, text in lines), self._text(file.path)
            if today is not None and today.replace("\r\n", "\n") != whole.replace("\r\n", "\n"):
                raise Conflict(
                    f"{file.path} is {'there already' if file.old == NO_FILE else 'no longer the same'}"
                )
            self.texts[file.path] = None if file.new == NO_FILE else today or whole
        else:
            if file.old != file.new and self._text(file.old) is not None:
                if self._text(file.new) is not None:
                    raise Conflict(f"{file.new} is there already")
                self.texts[file.new], self.texts[file.old] = self.texts[file.old], None
                self.modes[file.new] = (
                    (self.root / file.old).stat().st_mode if self.on_disk[file.old] else 0o644
                )
            self._merge(file)
        if mode:
            self.modes[file.path] = 0o755 if mode == "100755" else 0o644

    def _merge(self, file: FileDiff) -> None:
        if (today := self._text(file.path)) is None:
            raise Conflict(f"{file.path} is not in this repository")
        mark = "\ufeff" if today.startswith("\ufeff") else ""
        text, settings = merged(today.removeprefix(mark), file)
        self.texts[file.path] = mark + text
        for setting, value in settings.items():
            self._set(setting, value, is_code=True, likely=file.path)

    def _set(self, setting: str, value: str, *, is_code: bool, likely: str = "") -> None:
        """Gives a setting its value in the one place that defines it."""
        places = self._places(setting, [likely]) if likely else []
        places = places or self._places(setting, self._files_naming(setting.rpartition(".")[2]))
        places = [place for place in places if place[3].is_declared] or ([] if is_code else places)
        if len(places) != 1:
            raise Conflict(f"{setting} is set in {f'{len(places)} places' if places else 'no place'} here")
        [(name, index, line, binding)] = places
        span = span_of(binding)
        if not is_code or syntax_of(name) is not syntax_of(likely):
            value = _written_like(line.code[slice(*span)], value, setting=setting)
        lines = split_lines(self.texts[name] or "")
        lines[index] = line.with_values({span: value})
        self.texts[name] = "".join(lines)

    def _places(self, setting: str, names: list[str]) -> list[tuple[str, int, Any, Any]]:
        return [
            (name, *place) for name in names for place in places_of(setting, self._text(name) or "", name)
        ]

    def _files_naming(self, word: str) -> list[str]:
        try:
            found = git.run(self.root, "grep", "-zlIiF", "--no-textconv", "-e", word.replace("\0", "")).split(
                "\0"
            )[:-1]
        except git.GitError:  # no file does
            return []
        code = (name for name in found if syntax_of(name) is not Syntax.TEXT and not is_test(name))
        return [
            n for n in code if sort_of(n) is Sort.WORK and (self.root / n).stat().st_size < MAX_SEARCHED_BYTES
        ]

    def _check(self, name: str, text: str | None) -> None:
        try:
            committed = git.run(self.root, "cat-file", "blob", f"HEAD:{name}")
        except git.GitError:
            committed = ""
        head, today, ported = (
            Counter(line.rstrip("\r\n") for line in split_lines(one or "") if line.strip())
            for one in (committed, self.on_disk[name], text)
        )
        if (today - head) & (today - ported) or (head - today) & (ported - today):
            raise Conflict(
                f"{name} has uncommitted work that this would overwrite: commit or undo that first"
            )
        if name.endswith(".py") and (faults := _faults(text) - _faults(self.on_disk[name])):
            raise Conflict(f"{name} {min(faults)}")

    def _text(self, name: str) -> str | None:
        if name not in self.texts:
            path = self.root / name
            parts = re.split(r"[/\\]", name.lower())
            is_plain = name.isprintable() and "\\" not in name and not {"", ".", "..", ".git"} & set(parts)
            if not is_plain or path.resolve() != path or path.is_relative_to(self.git_folder):
                raise Conflict(f"{name} lies outside the working tree, or behind a link")
            # This command may leave an agent's sandbox, which guards such files as .mcp.json and .codex/.
            if any(part.startswith(".") for part in parts):
                raise Conflict(f"{name} is hidden, so it may hold settings that run commands")
            self.texts[name] = self.on_disk[name] = self._read(name)
        return self.texts[name]

    def _text_or_nothing(self, name: str) -> str:
        with suppress(Conflict):
            return self._text(name) or ""
        return ""

    def _read(self, name: str) -> str | None:
        path = self.root / name
        if path.exists() and not path.is_file():
            raise Conflict(f"{name} is not a plain file here")
        return path.read_bytes().decode(errors="surrogateescape") if path.exists() else None

    def _put(self, name: str, text: str | None) -> None:
        path = self.root / name
        if text is None:
            return path.unlink()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="surrogateescape"))
        return path.chmod(self.modes[name]) if name in self.modes else None


def _written_like(today: str, value: str, *, setting: str) -> str:
    """A value that is known only as text, in the form of the one that it replaces."""
    word = value.strip("\"'")
    if today[0] in "\"'" and re.fullmatch(r"[\w./-]+", word):
        return f"{today[0]}{word}{today[0]}"
    if not any(all(re.fullmatch(kind, one, re.I) for one in (today, value)) for kind in _PLAIN_VALUES):
        raise Conflict(f"{setting} is {today} here, and “{value}” cannot be written in its place for sure")
    if today[0] in "([":
        return f"{today[0]}{value[1:-1]}{today[-1]}"
    return value.capitalize() if today.istitle() and today.isalpha() else value.lower()


def _faults(text: str | None) -> set[str]:
    """What would stop a Python file. A name that it lacks shows that the try rests on an earlier one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tables = [symtable.symtable((text or "").removeprefix("\ufeff"), "", "exec")]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {"would not be valid Python"}
    for table in tables:
        tables += table.get_children()
    names = [name for table in tables for name in table.get_symbols() if name.is_global()]
    known = {name.get_name() for name in names if name.is_assigned() or name.is_imported()}
    lacking = {name.get_name() for name in names} - known - set(dir(builtins)) - {"__file__"}
    return set() if "import *" in (text or "") else {f"would use {name}, which it lacks" for name in lacking}
