"""Takes the new end of a long log without reading the rest again.

An answer's token holds an excerpt of the log: its header, the rows that later ones are compared with, and
its last rows. The excerpt and the new lines are read as one small log, whose rows then get their own numbers.
"""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from django.core import signing

from kb.protocol.errors import Conflict, Refusal
from kb.text.verdicts import BASELINE, KEEP
from sync.imports.contents import Entries, Results, read_with
from sync.imports.formats import lines_of
from sync.imports.history import History, Turn, digest
from sync.imports.log import NONE, Choices, Row, Warnings
from sync.imports.request import ImportRequest, Resume

# The columns, the metric and its direction are guessed from a log's first 1,000 rows. By then they stand.
SHORTEST = 1000

_LAST_ROWS = 20
_MOST_CHARACTERS = 500_000
_SALT = "sync.imports.tails"


class Stale(Conflict):
    def __init__(self) -> None:
        super().__init__("resume: these lines cannot be read alone: send the whole file", code="stale")


@dataclass
class Checkpoint:
    campaign: str
    token: int | None
    history: dict[str, Any]  # without its rows
    choices: dict[str, str]
    excerpt: list[str]
    check: str  # of how the excerpt's rows read in the whole log
    rows: list[tuple[int, int]]  # the number and the segment of each row of the excerpt
    summary: dict[str, Any]
    # Where the log ends.
    offset: int = 0
    lines: int = 0
    number: int = 0
    segment: int = 0
    champions: int = 0
    shared: list[int] = field(default_factory=list)  # the excerpt's rows that another run has recorded
    turn: Turn | None = None


class Tail:
    """The excerpt with the new lines, as a log whose `entries` are the new rows."""

    def __init__(self, request: ImportRequest, token: str) -> None:
        try:
            self.earlier = earlier = Checkpoint(**signing.loads(token, salt=_SALT))
        except signing.BadSignature:
            raise Stale from None
        if (earlier.campaign, earlier.token) != (request.campaign, request.token):
            raise Stale
        self.history = History(**earlier.history)
        self.history.take({"shared": earlier.shared, "turn": earlier.turn})
        self.content = "".join(f"{line}\n" for line in earlier.excerpt).encode() + request.content
        warnings, old = Warnings(), len(earlier.rows)
        try:
            log = read_with(request.name, self.content, Choices(**earlier.choices), warnings)  # type: ignore[arg-type]
        except Refusal:
            raise Stale from None
        if not isinstance(log, Results) or log.sheet.editable or _check(log.rows[:old]) != earlier.check:
            raise Stale
        if log.notes or max(log.sheet.header_lines, default=0) > len(earlier.excerpt):
            raise Stale
        self.warnings = warnings.about_lines(
            after=len(earlier.excerpt), shift=earlier.lines - len(earlier.excerpt)
        )
        self.log = self._renumbered(log)
        self.entries: Entries = [(index, row.number) for index, row in enumerate(self.log.rows)][old:]

    def _renumbered(self, log: Results) -> Results:
        earlier, old = self.earlier, len(self.earlier.rows)
        segments = {row.segment: segment for row, (_, segment) in zip(log.rows, earlier.rows, strict=False)}
        first_new = max(segments) + 1
        for index, row in enumerate(log.rows):
            row.number = earlier.rows[index][0] if index < old else earlier.number + index - old + 1
            row.segment = segments.get(row.segment, earlier.segment + 1 + row.segment - first_new)
        renumbered = Results(log.rows, log.about, log.sheet)
        renumbered.columns = log.columns
        renumbered.champions = [n - log.champions[old - 1] + earlier.champions for n in log.champions]
        return renumbered

    def summary(self) -> dict[str, Any]:
        whole, new = self.earlier.summary, [self.log.rows[index] for index, _ in self.entries]
        statuses = Counter(whole["statuses"]) + Counter(row.word for row in new if row.word)
        bests = {name: self.log.summary()[name] or whole[name] for name in ("best", "best_measurement")}
        return {**whole, **bests, "rows": whole["rows"] + len(new), "statuses": dict(statuses)}


def resume_after(
    request: ImportRequest, log: Results, history: History, summary: dict[str, Any], tail: Tail | None
) -> Resume | None:
    """What lets the caller send only the lines after these, if the log is long and allows it."""
    sheet, columns = log.sheet, log.columns
    if (
        summary["rows"] < SHORTEST
        or sheet.editable
        or not (sheet.by_line and columns and columns.description)
    ):
        return None
    if request.content[-1:] not in (b"\n", b"") or history.dropped:
        return None
    lines = lines_of(tail.content if tail else request.content)[:-1]
    kept = _needed(log.rows, summary)
    ends = [*(row.line for row in log.rows[1:]), len(lines) + 1]
    notes = {note.line for note in log.notes.values()}
    wanted = {*sheet.header_lines, *(n for i in kept for n in range(log.rows[i].line, ends[i]))} - notes
    rows = [log.rows[index] for index in kept]
    last = rows[-1].metric
    choices = {
        role: str(name or NONE) for role, name in columns.used().items() if role not in ("commit", "settings")
    }
    checkpoint = Checkpoint(
        campaign=request.campaign,
        token=request.token,
        history={name: getattr(history, name) for name in ("run", "ledger", "folder", "origin", "through")},
        choices=choices | ({"direction": last.direction} if last and last.direction else {}),
        excerpt=[lines[number - 1] for number in sorted(wanted)],
        check=_check(rows),
        rows=[(row.number, row.segment) for row in rows],
        summary=summary,
        offset=len(request.content) + (tail.earlier.offset if tail else 0),
        lines=len(lines) + (tail.earlier.lines - len(tail.earlier.excerpt) if tail else 0),
        number=max(max(history.rows, default=0), *(row.number for row in log.rows)),
        segment=max(tail.earlier.segment if tail else 0, *(row.segment for row in log.rows)),
        champions=log.champions[-1],
        shared=[row.number for row in rows if row.number in history.shared],
        turn=history.turn,
    )
    if sum(map(len, checkpoint.excerpt)) > _MOST_CHARACTERS:
        return None
    return {
        "offset": checkpoint.offset,
        "token": signing.dumps(asdict(checkpoint), salt=_SALT, compress=True),
    }


def _needed(rows: list[Row], summary: dict[str, Any]) -> list[int]:
    """The indexes of the last rows, and in each group's present segment of the best and the last kept row."""
    present = {row.group: row.segment for row in rows}
    peak = (summary["best_measurement"] or {}).get("row")
    current = [index for index, row in enumerate(rows) if row.segment == present[row.group]]
    kept = [index for index in current if rows[index].status in (KEEP, BASELINE)]
    measured = [index for index in kept if rows[index].value is not None and not rows[index].is_too_good]
    sign = -1 if summary["direction"] == "lower" else 1
    measured.sort(key=lambda index: (sign * (rows[index].value or 0), -index))
    needed = {index for chosen in (kept, measured) for index in {rows[i].group: i for i in chosen}.values()}
    return sorted({*needed, *current[-_LAST_ROWS:], *(i for i in current if rows[i].number == peak)})


def _check(rows: list[Row]) -> str:
    return digest(repr([(row.written, row.word, row.value, row.metric, row.commit, row.at) for row in rows]))
