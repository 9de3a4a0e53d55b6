"""Takes a unified diff apart into its files and their hunks. Every reader of diffs starts here."""

import re
from itertools import pairwise
from typing import NamedTuple

NO_FILE = "/dev/null"
NO_LINE_END = "\\ No newline at end of file"


class Hunk(NamedTuple):
    header: str  # its line of @@, which a diff that was written by hand may lack
    lines: list[str]

    @property
    def heading(self) -> str:
        """The enclosing line of code that the header quotes."""
        return self.header[2:].partition("@@ ")[2]

    @property
    def start(self) -> int:
        """How many lines of the new file come before it. 0 if the header does not say."""
        found = re.search(r" \+(\d{1,9})(,0)?\b", self.header)
        return max(int(found[1]) - (not found[2]), 0) if found else 0

    def signed(self) -> list[tuple[str, str]]:
        """Each line's sign, and its text with its line end."""
        lines = "\n".join(self.lines).rstrip("\n").split("\n")
        return [
            (line[:1] or " ", line[1:] + ("" if following.startswith("\\") else "\n"))
            for line, following in zip(lines, [*lines[1:], ""], strict=True)
            if line[:1] in ("", " ", "-", "+") and self.lines
        ]


class FileDiff(NamedTuple):
    """Its paths are empty for hunks that name no file."""

    header: list[str]
    hunks: list[Hunk]

    @property
    def old(self) -> str:
        return (
            NO_FILE if self.says("new file mode") and not self.says("--- ") else self._side(0, "rename from")
        )

    @property
    def new(self) -> str:
        return NO_FILE if self.says("deleted file") and not self.says("--- ") else self._side(1, "rename to")

    @property
    def path(self) -> str:
        return self.old if self.new == NO_FILE else self.new

    @property
    def text(self) -> str:
        """Its part of the diff, as it was written."""
        hunks = (line for hunk in self.hunks for line in [*filter(None, [hunk.header]), *hunk.lines])
        return "".join(f"{line}\n" for line in (*self.header, *hunks))

    def says(self, name: str) -> str:
        """The rest of the header's line that starts with `name`, such as "new file mode"."""
        return next((line[len(name) :].strip() for line in self.header if line.startswith(name)), "")

    def _side(self, side: int, renamed: str) -> str:
        for names in reversed([*pairwise([*self.header, ""])]):
            if names[0].startswith("--- "):
                return _path(names[side][4:])
        both = self.says("diff --git ")  # `a/PATH b/PATH`, where PATH may itself hold spaces
        return self.says(renamed).strip('"') or _path(both[len(both) // 2 + 1 :])


def files_in(diff: str) -> list[FileDiff]:
    """Hunks' line counts are not relied on: agents also write diffs by hand.

    Whatever stands above the first file's header is a file with no name.
    """
    lines = diff.removeprefix("\ufeff").removesuffix("\n").split("\n")
    files, in_header = [FileDiff([], [])], False
    for line, following, third in zip(lines, [*lines[1:], ""], [*lines[2:], "", ""], strict=False):
        names_file = line.startswith("--- ") and following.startswith("+++ ")
        if names_file and files[-1].says("index "):  # in git's own hunks, these are changed lines
            names_file = third.startswith("@@")
        if line.startswith("diff ") or (names_file and not in_header):
            files.append(FileDiff([], []))
            in_header = True
        file = files[-1]
        if line.startswith("@@"):
            file.hunks.append(Hunk(line, []))
            in_header = False
        elif in_header:
            file.header.append(line)
            in_header = not line.startswith("+++ ")
        elif file.hunks:
            file.hunks[-1].lines.append(line)
        else:
            file.hunks.append(Hunk("", [line]))
    return [file for file in files if file.header or file.text.strip()]


def _path(written: str) -> str:
    return re.sub(r"^[abciow]/", "", written.split("\t")[0].strip().strip('"'))
