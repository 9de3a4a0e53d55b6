"""Makes one diff out of consecutive ones, without the files that they change."""

import difflib
import itertools
from collections.abc import Iterator, Sequence

from kb.changes.diffs import Sort, files_in, is_partial, sort_of
from kb.changes.diffs.parsing import NO_FILE, NO_LINE_END, FileDiff, Hunk
from kb.protocol.errors import Refusal

MAX_LINES = 200_000  # of a file


def combined(diffs: Sequence[str]) -> str:
    """A diff that `git apply` takes where it takes the first. Notes and logs are left out."""
    files: list[_File] = []
    for step, diff in enumerate(diffs, 1):
        if is_partial(diff):
            raise Refusal(f"the diff of step {step} lacks a file that was too large or binary")
        for part in (part for part in files_in(diff) if sort_of(part.path) is Sort.WORK):
            file = next((file for file in files if file.is_changed_by(part)), None)
            if file is None:
                files.append(file := _File(part))
            if not file.take(part):
                raise Refusal(
                    f"step {step} does not follow from those before it, in {part.path or 'its diff'}"
                )
    return "".join(itertools.chain.from_iterable(file.diff() for file in files))


class _File:
    """As much of a file as its diffs show."""

    def __init__(self, first: FileDiff) -> None:
        self.first = self.last = first
        self.original: list[str | None] = []  # None where no diff shows the line
        self.now: list[int | str] = []  # an original line's index, or an added line
        self.mode = ""

    def is_changed_by(self, part: FileDiff) -> bool:
        return self.last.path == (part.path if part.old == NO_FILE else part.old)

    def take(self, part: FileDiff) -> bool:
        """Whether the file was as `part` expects it."""
        if part is not self.first:
            # Git's hashes of the content also tell of a change in between that no hunk shows.
            left, found = self.last.says("index ").partition("..")[2][:7], part.says("index ")[:7]
            if (self.last.new == NO_FILE) != (part.old == NO_FILE) or (left and found and left != found):
                return False
        self.last, self.mode = part, part.says("new file mode") or part.says("new mode") or self.mode
        return bool(part.path) and all(map(self._take_hunk, part.hunks))

    def _take_hunk(self, hunk: Hunk) -> bool:
        at, lines = hunk.start, hunk.signed()
        if at > MAX_LINES or " +" not in hunk.header:
            return False
        for sign, text in lines:
            for _ in range(at + (sign != "+") - len(self.now)):
                self.now.append(len(self.original))
                self.original.append(None)
            if sign == "+":
                self.now.insert(at, text)
            elif isinstance(line := self.now[at], int) and self.original[line] is None:
                self.original[line] = text
            elif self._text(line) != text:
                return False
            if sign == "-":
                del self.now[at]
            else:
                at += 1
        return True

    def _text(self, line: int | str) -> str | None:
        return self.original[line] if isinstance(line, int) else line

    def _restored(self) -> Iterator[int | str]:
        """`now`, where a line that was removed and put back is the original again."""
        start, added = 0, []
        for line in [*self.now, len(self.original)]:
            if isinstance(line, str):
                added.append(line)
                continue
            gap: list[int | str] = [*added]
            matcher = difflib.SequenceMatcher(None, self.original[start:line], added) if added else None
            for old, new, size in matcher.get_matching_blocks() if matcher else ():
                gap[new : new + size] = range(start + old, start + old + size)
            yield from [*gap, line]
            start, added = line + 1, []

    def diff(self) -> Iterator[str]:
        # Each original line is numbered, so that none is taken for another that reads the same.
        before = [f"{number}:{text or ''}" for number, text in enumerate(self.original)]
        after = [before[one] if isinstance(one, int) else f":{one}" for one in [*self._restored()][:-1]]
        hunks = [*difflib.unified_diff(before, after)][2:]
        old, new = self.first.old, self.last.new
        was = self.first.says("old mode") or self.first.says("deleted file mode") or "100644"
        header = []
        if old == NO_FILE:
            header = [f"new file mode {self.mode or '100644'}"]
        elif new == NO_FILE:
            header = [f"deleted file mode {self.last.says('deleted file mode') or was}"]
        else:
            header += [f"old mode {was}", f"new mode {self.mode}"] if self.mode not in ("", was) else []
            header += [f"rename from {old}", f"rename to {new}"] if old != new else []
        if old == new == NO_FILE or not (header or hunks):
            return
        a, b = f"a/{new if old == NO_FILE else old}", f"b/{old if new == NO_FILE else new}"
        a, b = (f'"{name}"' if "\\" in name else name for name in (a, b))  # git wrote it with escapes
        if hunks:
            header += [f"--- {old if old == NO_FILE else a}", f"+++ {new if new == NO_FILE else b}"]
        yield from (f"{line}\n" for line in [f"diff --git {a} {b}", *header])
        for line in hunks:
            text = line if line.startswith("@@") else line[0] + line.partition(":")[2]
            yield text if text.endswith("\n") else f"{text}\n{NO_LINE_END}\n"
