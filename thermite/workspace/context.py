"""The common note in its frame, as a session is handed it at its start."""

import os
import re
from pathlib import Path

from thermite.workspace.directory import cannot_open, read_text
from thermite.workspace.head import Unreadable

COMMON = "common.md"
HOOK_LIMIT = 10_000  # Claude Code passes on no more of a SessionStart hook's output

_SOURCE = f"knowledge/{COMMON}"
_FRAME_TAG = re.compile(r"<(?=\s*+/\s*+knowledge|knowledge[\s>])", re.IGNORECASE)


def session_context(*, instance: Path) -> str:
    """At most `HOOK_LIMIT` characters, and none when there is no common note."""
    try:
        text = _common_note(instance)
    except Unreadable as error:
        return _framed(f"[All of {_SOURCE} is left out, because {error}.]")
    if not text:
        return ""
    if _length(_framed(text)) <= HOOK_LIMIT:
        return _framed(text)

    total = text.count("\n") + 1
    room = HOOK_LIMIT - _length(_framed(_cut_notice(first=total, last=total)))
    kept = text.encode("utf-16-le")[: 2 * room].decode("utf-16-le", errors="ignore")
    whole_lines = kept.rpartition("\n")[0]
    if len(whole_lines) > len(kept) // 2:
        return _framed(_cut_notice(first=whole_lines.count("\n") + 2, last=total) + whole_lines)
    # One very long line would otherwise take most of the note with it.
    return _framed(_cut_notice(first=kept.count("\n") + 1, last=total) + kept)


def overflow_warning(*, instance: Path) -> str | None:
    try:
        length = _length(_framed(_common_note(instance)))
    except Unreadable:
        return None  # already reported, as for any other note
    if length <= HOOK_LIMIT:
        return None
    return (
        f"it is {length:,} characters in its frame, so its end is left out: a session is handed at most "
        f"{HOOK_LIMIT:,}, so move detail into other notes"
    )


def _common_note(instance: Path) -> str:
    file = instance / _SOURCE
    if not os.path.lexists(file):
        return ""
    try:
        text = read_text(file, errors="replace")  # one bad byte should not cost every session the note
    except OSError as error:
        raise Unreadable(cannot_open(file, error)) from error
    return _FRAME_TAG.sub("&lt;", text).rstrip()


def _framed(text: str) -> str:
    return f'<knowledge source="{_SOURCE}">\n{text}\n</knowledge>\n'


def _cut_notice(*, first: int, last: int) -> str:
    return (
        f"[Cut to fit {HOOK_LIMIT:,} characters: lines {first} to {last} are left out or incomplete. "
        f"Read {_SOURCE} from line {first} for the rest.]\n"
    )


def _length(text: str) -> int:
    """The length as Claude Code measures it: in UTF-16 units, so an emoji counts twice."""
    return len(text.encode("utf-16-le")) // 2
