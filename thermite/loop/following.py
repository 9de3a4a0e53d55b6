"""Follows a log as it is written, and sends control only what is new. `attach` and `import` both use it."""

import codecs
import collections
import io
import json
import re
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from kb.protocol.errors import Refusal
from thermite.loop import state
from thermite.loop.connection import Answer
from thermite.loop.history import Facts

ROWS_PER_REQUEST = 2500
MOST_REQUESTS = 5  # control reads the whole file for each
BATCH_BYTES = 4_000_000  # of diffs in one request
# A last line with no line break may be half written. After this long, it is taken if it looks whole.
SETTLE_SECONDS = 5
_LONGEST_LINE = 999_000  # control refuses the whole log for a line much longer than this

# Posts a form's fields and its files to /v1/imports.
Upload = Callable[[dict[str, Any], dict[str, tuple[str, bytes]]], Answer]


class LogPosition(NamedTuple):
    """How much of a log control has."""

    size: int = 0
    checksum: int = 0
    resume: str | None = None  # with this, control reads the next lines without the rest

    def known_in(self, content: bytes) -> int:
        """The bytes at the start of `content` that control has: 0 once the log has been rewritten."""
        is_start = len(content) >= self.size and zlib.crc32(memoryview(content)[: self.size]) == self.checksum
        return self.size if is_start else 0


def send(
    upload: Upload,
    name: str,
    content: bytes,
    *,
    position: LogPosition | None = None,
    facts: dict[str, Facts] | None = None,
    on_part: Callable[[int, int], None] = lambda added, remaining: None,
) -> tuple[Answer, LogPosition]:
    """Imports what control lacks. A long log goes in several requests, each told to `on_part`."""
    position, batches = position or LogPosition(), list(_in_batches(facts or {}))
    known = position.known_in(content)

    def post(fields: dict[str, Any], part: bytes, batch: dict[str, Facts]) -> Answer:
        more = {"facts": ("facts.json", json.dumps(batch).encode())} if batch else {}
        return upload(fields, {"file": (name, part), **more})

    answers = []
    if known and position.resume and len(batches) == 1:
        try:
            answers = [post({"resume": position.resume}, content[known:], batches[0])]
        except Refusal as refusal:
            if refusal.extra.get("code") != "stale":
                raise
    if not answers:
        known, answers = 0, [post({"limit": ROWS_PER_REQUEST}, content, batches[0])]
        limit = max(ROWS_PER_REQUEST, answers[0]["remaining"] // (MOST_REQUESTS - 1) + 1)
        while remaining := answers[-1]["remaining"]:
            on_part(sum(answer["added"] for answer in answers), remaining)
            answers.append(post({"limit": limit}, content, batches[0]))
        answers += [post({}, content, batch) for batch in batches[1:]]
    whole: Answer = answers[-1] | {
        count: sum(a[count] for a in answers) for count in ("added", "updated", "diffs")
    }
    for listed in ("warnings", "diffs_taken"):
        if entries := [entry for answer in answers for entry in answer.get(listed, ())]:
            whole[listed] = list(dict.fromkeys(entries))
    checksum = zlib.crc32(memoryview(content)[known:], position.checksum if known else 0)
    return whole, LogPosition(len(content), checksum, whole.pop("resume", {}).get("token"))


def whole_rows(path: Path, *, earlier: bytes = b"", settle: float = 0, content: bytes | None = None) -> bytes:
    """The file's finished lines, or those of its `content`. `earlier` is what this gave the last time."""
    raw = state.read_bytes(path) if content is None else content
    if path.suffix.lower() == ".json" or raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw
    end = raw.rfind(b"\n") + 1
    header = next((line for line in io.BytesIO(earlier or raw) if not line.startswith(b"#")), b"")
    is_whole = raw[end:].strip() and _looks_whole(raw[end:], header)
    if is_whole and (not settle or time.time() - path.stat().st_mtime >= settle):
        raw, end = raw + b"\n", len(raw) + 1
    if raw.startswith(earlier) and end >= len(earlier):
        return earlier + _repaired(raw[len(earlier) : end], header)
    rows = _repaired(raw[:end], header)
    return _with_header(rows, earlier) if path.suffix.lower() in (".tsv", ".csv") else rows


def lines_gained(earlier: bytes, content: bytes) -> list[bytes]:
    """The lines that `earlier` lacks, in whatever order it has the others."""
    if content.startswith(earlier):
        return content[len(earlier) :].splitlines(keepends=True)
    held, gained = collections.Counter(earlier.splitlines()), []
    for line in content.splitlines(keepends=True):
        held[text := line.rstrip(b"\r\n")] -= 1
        if held[text] < 0:
            gained.append(line)
    return gained


def _repaired(rows: bytes, header: bytes) -> bytes:
    """One damaged row must not cost another. A writer that is killed may stop inside a character, and a
    power cut leaves NULs. The next row then follows on the same line."""
    lines = re.sub(rb"\0+\n?", b"\n", rows).decode(errors="replace").encode().split(b"\n")
    for index, line in enumerate(lines):
        cut, mark, rest = line.rpartition("\ufffd".encode())
        if mark and not _looks_whole(line, header, exactly=True) and _looks_whole(rest, header, exactly=True):
            lines[index] = cut + mark + b"\n" + rest
        elif len(line) > _LONGEST_LINE:
            lines[index] = line[:_LONGEST_LINE].decode(errors="ignore").encode()
    return b"\n".join(lines)


def _with_header(rows: bytes, earlier: bytes) -> bytes:
    """`sort` moves a table's header in among its rows, and `tail` leaves it out."""
    old, lines = earlier.splitlines(keepends=True), rows.splitlines(keepends=True)
    head = old[: next((index + 1 for index, line in enumerate(old) if not line.startswith(b"#")), 0)]
    if not lines or lines[: len(head)] == head or not (lines[0] in old or set(head) <= set(lines)):
        return rows
    return b"".join([*head, *(line for line in lines if line not in head)])


def _looks_whole(line: bytes, header: bytes, *, exactly: bool = False) -> bool:
    if not header.lstrip().startswith(b"{"):
        separator = max([b"\t", b",", b";", b"|"], key=header.count)
        spare = line.count(separator) - header.count(separator)
        return spare == 0 or (spare > 0 and not exactly)
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _in_batches(facts: dict[str, Facts]) -> Iterator[dict[str, Facts]]:
    """Parts that each fit in a request. Only a diff can follow its row, so the first has all else."""
    batch = {key: {**known, "diff": None} for key, known in facts.items()}
    size = 0
    for key, known in facts.items():
        length = len(known.get("diff") or "")
        if size + length > BATCH_BYTES:
            yield batch
            batch, size = {}, 0
        batch[key] = known
        size += length
    yield batch
