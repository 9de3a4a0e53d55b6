"""Makes a diff's change in a file that has changed since.

It is a three-way merge whose base is the diff's own old lines, since the machine that ports a try seldom has
the try's commits. Lines are known by their shape, so values that differ around a change are no obstacle.
"""

import difflib
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kb.changes.diffs.files import syntax_of
from kb.changes.diffs.parsing import FileDiff
from kb.changes.values import CodeLine, read_line, scope_of, span_of, split_lines
from kb.protocol.errors import Conflict
from kb.protocol.text import cut

Lines = list[CodeLine]
CONTEXT = 3


class Merged(NamedTuple):
    text: str
    # The new values of settings whose lines are gone or look different, to be set by name.
    settings: dict[str, str]


class _Edit(NamedTuple):
    """Adjacent lines that a diff replaces, with the rest of their hunk."""

    before: Lines  # as earlier edits leave them
    removed: Lines
    added: Lines
    after: Lines
    at: int  # where the diff expects it


def merged(text: str, file: FileDiff) -> Merged:
    """Raises Conflict. A change that the text has already is passed over."""
    merge = _Merge(text, file.path)
    edits = list(_edits(file))
    moved = {line.shape for edit in edits for line in edit.removed}
    for edit in edits:
        merge.take(edit, moved=moved)
    ended = [
        line.text if line.text.endswith("\n") else line.text + merge.line_end for line in merge.lines[:-1]
    ]
    return Merged("".join([*ended, *(line.text for line in merge.lines[-1:])]), merge.settings)


def _edits(file: FileDiff) -> Iterator[_Edit]:
    """Lines that change only in their values are edits of their own, since they may lie apart by now."""
    syntax = syntax_of(file.path)
    for hunk in file.hunks:
        rest = [(sign, read_line(text.removeprefix("\ufeff"), syntax)) for sign, text in hunk.signed()]
        before: Lines = []
        for is_context, run in itertools.groupby(list(rest), lambda entry: entry[0] == " "):
            lines = list(run)
            del rest[: len(lines)]
            removed, added = ([line for sign, line in lines if sign != other] for other in "+-")
            after = [line for sign, line in rest if sign != "+"]
            if not is_context and _shapes(removed) == _shapes(added):
                for n, (old, new) in enumerate(zip(removed, added, strict=True)):
                    at = hunk.start + len(before) + n
                    yield _Edit(before + added[:n], [old], [new], removed[n + 1 :] + after, at)
            elif not is_context:
                yield _Edit(before, removed, added, after, hunk.start + len(before))
            before = before + added


class _Merge:
    def __init__(self, text: str, path: str) -> None:
        self.path, self.syntax = path, syntax_of(path)
        self.lines = [read_line(line, self.syntax) for line in split_lines(text)]
        self.line_end = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
        self.settings: dict[str, str] = {}

    def take(self, edit: _Edit, *, moved: set[str]) -> None:
        if not any(_shapes(edit.removed + edit.added)):
            return self._take_comment(edit)
        start = self._place(edit, edit.removed)
        replaces_code = start is not None and any(_shapes(edit.removed))
        done = None if replaces_code else self._place(edit, edit.added, snugly=True)
        if done is not None and self._has(done, edit.added):
            return None
        if start is None:
            return self._set_by_name(edit)
        today = self.lines[start : start + len(edit.removed)]
        self._refuse_doubles(edit, start)
        written = self._with_todays_values(edit, today)
        for line in edit.added:  # a second definition would override the first, or be overridden
            if line.shape not in moved and _is_constant(line) and line.shape in _shapes(self.lines):
                self._note_setting(edit, line)
                written.remove(line.text)
        return self._write(start, len(today), written)

    def _refuse_doubles(self, edit: _Edit, start: int) -> None:
        """Where the file has some of the new code in that place already, it would then run twice."""
        hunk, first = edit.before + edit.removed + edit.after, start - len(edit.before)
        there = Counter(line.code for line in self.lines[max(first, 0) : first + len(hunk)])
        gained = there - Counter(line.code for line in hunk)
        for line in (line for line in edit.added if line.shape not in _shapes(edit.removed)):
            if line.code in gained and len(re.findall(r"\w+", line.code)) > 2 and not _is_constant(line):
                raise Conflict(f"{self.path} has a part of the change already: `{_quoted(line)}`")

    def _take_comment(self, edit: _Edit) -> None:
        """A comment that no longer fits is left out."""
        start, old = (
            self._place(edit, edit.removed, snugly=True),
            [line.text.strip() for line in edit.removed],
        )
        done = self._place(edit, edit.added, snugly=True) if edit.added else None
        if done is not None and self._texts(done, edit.added) == [line.text.strip() for line in edit.added]:
            return
        if start is not None and self._texts(start, edit.removed) == old:
            self._write(start, len(old), [line.text for line in edit.added])

    def _texts(self, start: int, like: Lines) -> list[str]:
        return [line.text.strip() for line in self.lines[start : start + len(like)]]

    def _has(self, start: int, lines: Lines) -> bool:
        return all(a.values == b.values for a, b in zip(self.lines[start:], lines, strict=False))

    def _write(self, start: int, count: int, texts: list[str]) -> None:
        ended = (text.rstrip("\r\n") + self.line_end * text.endswith("\n") for text in texts)
        self.lines[start : start + count] = [read_line(text, self.syntax) for text in ended]

    def _place(self, edit: _Edit, lines: Lines, *, snugly: bool = False) -> int | None:
        """Where the file has lines of these shapes amid the edit's context, if one place fits best."""
        shapes, wanted = _shapes(self.lines), _shapes(lines)
        above, below = _nearest(_shapes(edit.before)[::-1], CONTEXT), _nearest(_shapes(edit.after), CONTEXT)
        scope = scope_of(edit.before + lines, len(edit.before), self.path) if lines else []
        ranks = {}
        for start in range(len(shapes) - len(wanted) + 1):
            end = start + len(wanted)
            if shapes[start:end] != wanted:
                continue
            up = _nearest(reversed(shapes[max(start - 50, 0) : start]), 2 * CONTEXT)
            down = _nearest(shapes[end : end + 50], 2 * CONTEXT)
            # New lines go only between their own neighbours: what else was put there may do the same job.
            if (snugly or not any(wanted)) and not all(
                a[:1] in ([], b[:1]) for a, b in ((above, up), (below, down))
            ):
                continue
            if scope and scope_of(self.lines, start, self.path)[-len(scope) :] != scope:
                continue
            near = sum(shape in up for shape in above) + sum(shape in down for shape in below)
            exact = _same(edit.before[::-1], self.lines[max(start - 50, 0) : start][::-1])
            ranks[start] = (near, exact + _same(lines + edit.after, self.lines[start : end + 50]))
        best = [start for start, rank in ranks.items() if rank == max(ranks.values())]
        if not best:
            return None
        near, exact = ranks[best[0]]
        if exact == len(edit.before + lines + edit.after) and (above or below or any(wanted) or not shapes):
            return min(best, key=lambda start: abs(start - edit.at))  # as `git apply` does
        is_distinct = len(ranks) == 1 and (len(_nearest(wanted, 2)) == 2 or any(x.declared for x in lines))
        return best[0] if len(best) == 1 and (is_distinct or 2 * near >= max(len(above + below), 1)) else None

    def _with_todays_values(self, edit: _Edit, today: Lines) -> list[str]:
        """The added lines, in which each value that the edit leaves alone stays as it is today."""
        written = [line.text for line in edit.added]
        matcher = difflib.SequenceMatcher(None, _shapes(edit.removed), _shapes(edit.added), autojunk=False)
        kept = {a + n: b + n for a, b, size in matcher.get_matching_blocks() for n in range(size)}
        for index, (old, now) in enumerate(zip(edit.removed, today, strict=True)):
            if old.values != now.values:
                if index not in kept:
                    raise Conflict(f"{self.path}: the line `{_quoted(now)}` has changed since")
                values = zip(now.spans, old.values, edit.added[kept[index]].values, strict=True)
                written[kept[index]] = now.with_values({span: new for span, was, new in values if was != new})
        return written

    def _set_by_name(self, edit: _Edit) -> None:
        """For an edit that has no place in the file. It may still only give constants their values."""
        removed, added = ([line for line in lines if line.shape] for lines in (edit.removed, edit.added))
        if not (all(line.declared for line in added) and set(_shapes(removed)) <= set(_shapes(added))):
            what = "the lines from `{}`" if removed else "the place for `{}`"
            raise Conflict(
                f"{self.path}: {what.format(_quoted((removed or added)[0]))} cannot be found for sure"
            )
        for line in added:
            if line.code not in [old.code for old in removed]:
                self._note_setting(edit, line)

    def _note_setting(self, edit: _Edit, line: CodeLine) -> None:
        assert line.declared
        hunk = edit.before + edit.added
        scope = scope_of(hunk, hunk.index(line, len(edit.before)), self.path)
        self.settings[".".join([*scope, line.declared.name])] = line.code[slice(*span_of(line.declared))]


def _shapes(lines: Lines) -> list[str]:
    return [line.shape for line in lines]


def _nearest(shapes: Iterable[str], count: int) -> list[str]:
    return list(itertools.islice(filter(None, shapes), count))


def _same(some: Lines, others: Lines) -> int:
    """How many lines are equal, from the start."""
    pairs = zip(some, others, strict=False)
    return sum(
        1 for _ in itertools.takewhile(lambda pair: pair[0].text.rstrip() == pair[1].text.rstrip(), pairs)
    )


def _is_constant(line: CodeLine) -> bool:
    return bool(line.declared and line.declared.is_statement and line.code[0].isalpha())


def _quoted(line: CodeLine) -> str:
    return cut(line.code.strip(), 80)
