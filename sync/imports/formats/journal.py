"""A journal in Markdown, such as EXPERIMENTS.md: an experiment to a heading, a row of a table, or a line."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from kb.protocol.errors import TooLarge
from kb.text.verdicts import BASELINE, DISCARD, FAILED, KEEP, RAN, UNCLEAR
from sync.imports import directions
from sync.imports.columns import NAMES
from sync.imports.descriptions import describes_baseline
from sync.imports.formats import bullets, markdown
from sync.imports.formats.entries import Entry, VerdictTag
from sync.imports.formats.headings import dated, entries_in, is_explicit
from sync.imports.formats.markdown import Section
from sync.imports.formats.tabled import TriesTable
from sync.imports.log import MAX_COLUMNS, Record, Sheet, Warnings, key_of, words_of
from sync.imports.metrics import warn_of_guess

ASK_AN_AGENT = "`thermite import --with AGENT` has your agent read it"

_ROLES = {"description": "title", "status": "verdict", "time": "date", "id": "label", "commit": "commit"}
_A_RECORD = re.compile(
    r"experiment|result|journal|ablation|\b(?:(?:work)?log|lab|runs)\b|эксперимент|[实実][验験]"
)
_SAYS_NOTHING = re.compile(r"\bval(?:id(?:ation)?)?\b|(?<=acc)uracy")
_UNNAMED = "result"
_GOAL = re.compile(r"\b(lower|higher) is better|\b(minimi[sz]e|maximi[sz]e)\b", re.I)


def claims(name: str, lines: list[str]) -> bool:
    if not markdown.is_markdown(name, lines) or sum(map(len, lines)) > markdown.MAX_CHARACTERS:
        return False
    root = markdown.outline(lines)
    entries = _entries(name, root, lines)
    if "idea" in name:
        return sum(is_explicit(entry) and entry.verdict is not None for entry in entries) >= 2
    if _is_only_table(root) and all(len(entry.lines) == 1 for entry in entries):
        return False  # the reader of tables takes it
    is_plain = sum(is_explicit(entry) + bool(entry.verdict and entry.verdict.word) for entry in entries) > 1
    return bullets.is_session(name, root) or is_plain or (bool(entries) and is_record(name, lines))


def is_record(name: str, lines: list[str]) -> bool:
    """Whether a Markdown file's name or title says that it is about experiments."""
    title = next((line for line in lines[:100] if line.startswith("#")), "")
    return markdown.is_markdown(name, lines) and bool(_A_RECORD.search(" ".join(words_of(f"{name} {title}"))))


def read(name: str, lines: list[str], warnings: Warnings) -> Sheet:
    root = markdown.outline(lines)
    entries = _entries(name, root, lines)
    if unjudged := [entry.lines[0] for entry in entries if not (entry.verdict or _is_start(entry, entries))]:
        warnings.add(f"unclear, with no tag or labelled verdict: {ASK_AN_AGENT}", *sorted(unjudged))
    sheet = sheet_of(entries, lines, warnings, reader="rules")
    sheet.about = [section.heading for section in root.children[:1]]
    goals = {directions.spelled(found[1] or found[2]) for found in _GOAL.finditer(" ".join(lines[:40]))}
    sheet.direction = goals.pop() if len(goals) == 1 else None
    return sheet


def _is_only_table(root: Section) -> bool:
    """Whether it has one table, with a header that a loop's log or a tracker's export has."""
    tables = [table for section in root.walk() for table in section.tables]
    keys = {key_of(name) for table in tables for name in table.names}
    return len(tables) == 1 and all(keys & set(n) for n in (["status", "created"], NAMES["description"]))


def _entries(name: str, root: Section, lines: list[str]) -> list[Entry]:
    """The entries under headings, and the rows and lines outside them that tell of further experiments."""
    # An entry that was pasted again is the same entry.
    headed = list({entry.text: entry for entry in entries_in(root, lines)[::-1]}.values())
    listings = list(_listings(root))
    if bullets.is_session(name, root):
        headed, listed = list(filter(is_explicit, headed)), list(bullets.tried_in(root))
    else:
        listed = bullets.numbered_in(root)
    # Beside headed entries, a table with neither numbers nor verdicts only sums them up.
    tables = [t.entries(date) for t, date in listings if t.is_sure and (t.id or t.verdict or not headed)]
    # A heading such as "Round 2" above a list of tries is no try itself.
    starts = {entry.lines[0] for entry in [*listed, *(row for rows in tables for row in rows)] if entry.label}
    headed = [entry for entry in headed if is_explicit(entry) or starts.isdisjoint(entry.lines)]
    if not (headed or tables or listed):
        tables = [listing.entries(date) for listing, date in listings if listing.is_likely][:1]
    inside = {line for entry in headed for line in entry.lines}
    known = {entry.key: entry for entry in headed} | {key_of(entry.title): entry for entry in headed}
    placed = [(entry.lines[0], entry) for entry in headed]
    for rows in [*tables, *([entry] for entry in listed)]:
        for row in rows if rows and rows[0].lines[0] not in inside else ():
            if entry := known.get(row.key) or known.get(key_of(row.title)):  # a summary of the entries
                entry.verdict = entry.verdict or row.verdict
                entry.measurements = row.measurements + entry.measurements
            else:
                placed.append((min(rows[0].lines[0], rows[-1].lines[0]), row))
    entries = [entry for _, entry in sorted(placed, key=lambda pair: pair[0])]
    # As in a log without statuses, a table's numbers decide, if its rows are one series that nothing judges.
    numbers = [[int(n) for n in re.findall(r"\d{1,9}", entry.label)] for entry in entries if entry.label]
    is_series = numbers in (sorted(numbers), sorted(numbers)[::-1]) if numbers else len(tables) == 1
    if is_series and not (headed or listed or any(listing.verdict for listing, _ in listings)):
        for entry in entries:
            entry.verdict = entry.verdict or (VerdictTag("", RAN) if entry.measurements else None)
    return entries


def _listings(section: Section, date: str = "") -> Iterator[tuple[TriesTable, str]]:
    date = dated(section.heading) or date
    if not re.search("template", section.heading, re.I):
        for table in section.tables:
            if len(table.names) > MAX_COLUMNS:
                raise TooLarge(f"file: line {table.line}: a row has at most {MAX_COLUMNS} columns")
            yield TriesTable(table), date
        for child in section.children:
            yield from _listings(child, date)


def _is_start(entry: Entry, entries: list[Entry]) -> bool:
    """The oldest entry may be the first or the last."""
    is_oldest = entry.key in ("0", "1") or (entry is entries[0] and not entry.label)
    is_compared = re.search(r"\b(?:vs|over|on|than|beats?|with)\b|\+", entry.title, re.I)
    return describes_baseline(entry.title, first=is_oldest and not is_compared)


def sheet_of(entries: list[Entry], lines: list[str], warnings: Warnings, *, reader: str) -> Sheet:
    """A record for each entry, with a column for each metric. The other lines become a document."""
    sheet = Sheet(editable=True, reader=reader)
    sheet.keep_other_lines(lines, {line for entry in entries for line in entry.lines}, warnings)
    if not entries:
        warnings.add("found no experiments" + (f": {ASK_AN_AGENT}" if reader == "rules" else ""))
        return sheet
    names = _metric_names(entries)
    sheet.metric = _metric(entries, names, warnings)
    seen: Counter[str] = Counter()
    for entry in entries:
        word, meaning = entry.verdict or ("", UNCLEAR)
        is_settings = entry.settings and entry.title.startswith("{")  # its changes are a better title
        cells = {"title": "" if is_settings else entry.title, "verdict": word}
        cells |= {"label": entry.label, "date": entry.date, "commit": entry.commit}
        cells |= {f"params.{name}": value for name, value in entry.settings.items()}
        for measured in reversed(entry.measurements[:100]):
            cells |= {names[measured.name]: measured.value, f"{names[measured.name]} before": measured.before}
        if reader == "rules" and meaning in (KEEP, UNCLEAR, RAN) and _is_start(entry, entries):
            meaning = BASELINE
        elif meaning == FAILED:
            meaning = DISCARD  # its measurement may stand in a sentence
        elif meaning == RAN and (word or sheet.metric not in cells):
            meaning = UNCLEAR
        seen[entry.key] += 1
        key, first, last = f"{entry.key} {seen[entry.key]}", entry.lines[0], entry.lines[-1]
        sheet.add(Record(first, cells, meaning=meaning, text=entry.text, key=key, last_line=last))
    filled = {name for record in sheet.records for name, cell in record.cells.items() if cell}
    sheet.roles = {role: name if name in filled else None for role, name in _ROLES.items()}
    sheet.roles |= dict.fromkeys(["group", "reason", "metric_name", "size", "error"])
    return sheet


def _metric(entries: list[Entry], names: dict[str, str], warnings: Warnings) -> str | None:
    """Of the metrics that a third of the entries give, the one with which most results open."""
    given = [list(dict.fromkeys(names[m.name] for m in entry.measurements)) for entry in entries]
    counts, firsts = Counter(chain(*given)), Counter(own[0] for own in given if own)
    common = [name for name in counts if 3 * counts[name] >= len(entries)]
    if not common:
        way = f": to use one, pass --metric with one of {', '.join(counts)}" if counts else ""
        warnings.add(f"there is no metric, since few entries have a labelled measurement{way}")
        return None
    chosen = min(common, key=lambda n: (n == _UNNAMED, directions.is_resource(n), -firsts[n], -counts[n]))
    warn_of_guess(chosen, common, warnings)
    return chosen


def _metric_names(entries: list[Entry]) -> dict[str, str]:
    """The commonest spelling of each metric's name: `Val accuracy`, `val_acc` and `acc (mean)` are one."""
    measured = [measurement for entry in entries for measurement in entry.measurements]
    names = [name for name, _ in Counter(m.name for m in measured if m.name).most_common()]
    keys = {name: key_of(_SAYS_NOTHING.sub("", " ".join(words_of(name.partition("(")[0])))) for name in names}
    spellings = {keys[name]: name for name in reversed(names[: MAX_COLUMNS // 4])}
    # Bare numbers in Result fields are a metric of their own, named after their unit.
    units = (re.sub(r".*[\d%] ?", "", m.value) for m in measured if not m.name)
    unnamed = next((unit for unit in units if directions.named(f"x {unit}")), _UNNAMED)
    return {"": unnamed} | {name: spellings.get(keys[name], "other") for name in names}
