"""A journal in Markdown, such as EXPERIMENTS.md: an experiment to a heading, or to a row of its tables."""

import re
from collections import Counter
from collections.abc import Iterator

from kb.protocol.errors import TooLarge
from kb.text.verdicts import DISCARD, KEEP, PENDING, RAN, UNCLEAR
from sync.imports import directions, trackers
from sync.imports.columns import NAMES
from sync.imports.descriptions import describes_baseline
from sync.imports.formats import markdown
from sync.imports.formats.entries import Entry
from sync.imports.formats.headings import dated, entries_in, is_explicit
from sync.imports.formats.markdown import Section
from sync.imports.formats.prose import Measurement, speaks_of_loss
from sync.imports.formats.tabled import Listing
from sync.imports.log import MAX_COLUMNS, Record, Sheet, Undecided, Warnings, key_of, words_of

_ROLES = {"description": "title", "status": "verdict", "time": "date", "id": "label", "commit": "commit"}
_A_RECORD = re.compile(
    r"experiment|result|journal|ablation|\b(?:log|lab|runs|ledger)\b|эксперимент|[实實実][验驗験]", re.I
)
_SPLITS = {
    "val",
    "valid",
    "validation",
    "test",
    "train",
    "dev",
    "eval",
    "cv",
    "oof",
    "lb",
    "public",
    "private",
}
_SPELLINGS = {"accuracy": "acc", "validation": "val", "valid": "val", "perplexity": "ppl"}
_UNNAMED = "result"
_GOAL = re.compile(r"\b(lower|higher) is better|\b(minimi[sz]e|maximi[sz]e)\b", re.I)


def claims(name: str, lines: list[str]) -> bool:
    if not markdown.is_markdown(name, lines) or sum(map(len, lines)) > markdown.MAX_CHARACTERS:
        return False
    root = markdown.outline(lines)
    headed = entries_in(root, lines)
    sure = [listing for listing, _ in _listings(root) if listing.is_sure]
    judged = list(filter(_is_kept_or_discarded, headed))
    numbered = list(filter(is_explicit, headed))
    if "idea" in name:
        return sum(map(is_explicit, judged)) >= 2
    is_record = bool(
        _A_RECORD.search(" ".join([key_of(name).replace("_", " "), *(s.heading for s in root.children[:1])]))
    )
    if judged or (numbered and any(entry.roles or entry.measurements for entry in numbered)):
        return is_record or bool(numbered) or sum("verdict" in entry.roles for entry in judged) >= 2
    if sum(len(section.tables) for section in root.walk()) < 2 and not headed and _is_only_table(root):
        return False  # the reader of tables takes it
    likely = any(listing.is_likely for listing, _ in _listings(root))
    return any(listing.verdict is not None or listing.id is not None for listing in sure) or (
        is_record and bool(headed or sure or likely or len(numbered) > 1)
    )


def is_outnumbered(root: Section, lines: list[str], tries: int) -> bool:
    """Whether headings such as "Week 3" only gather the tries that are listed under them."""
    entries = _with_tables(entries_in(root, lines), root, Warnings())
    return tries > 2 * len(entries) and not any(map(is_explicit, entries))


def _is_only_table(root: Section) -> bool:
    """Whether the table's header is one that a loop's log has."""
    tables = [table for section in root.walk() for table in section.tables]
    keys = {key_of(name) for table in tables for name in table.names}
    return not keys.isdisjoint(NAMES["description"]) and not keys.isdisjoint(NAMES["status"][:1])


def read(lines: list[str], warnings: Warnings) -> Sheet:
    root = markdown.outline(lines)
    entries = _with_tables(entries_in(root, lines), root, warnings)
    if not entries:
        raise Undecided("file: the journal holds no experiments")
    read_lines = {line for entry in entries for line in entry.lines}
    if left := [
        s.line for s in root.walk() if s.level > 1 and read_lines.isdisjoint(range(s.line, s.end + 1))
    ]:
        warnings.add("left out: a section that is not an experiment", *left)
    return sheet_of(entries, root, warnings)


def _listings(section: Section, date: str = "") -> Iterator[tuple[Listing, str]]:
    date = dated(section.heading) or date
    if not re.search("template", section.heading, re.I):
        for table in section.tables:
            if len(table.names) > MAX_COLUMNS:
                raise TooLarge(f"file: line {table.line}: a row has at most {MAX_COLUMNS} columns")
            yield Listing(table), date
        for child in section.children:
            yield from _listings(child, date)


def _with_tables(headed: list[Entry], root: Section, warnings: Warnings) -> list[Entry]:
    """The entries under headings, and the rows of tables that tell of further experiments."""
    listings = [(listing, date) for listing, date in _listings(root) if listing.table.rows]
    sure = {listing for listing, _ in listings if listing.is_sure}
    lists = sure | {listing for listing, _ in listings if listing.is_likely and listing.verdict is not None}

    def is_round(entry: Entry) -> bool:
        """A heading such as "Round 2" above a table of tries is no try itself."""
        own = [listing for listing in lists if listing.table.line in entry.lines]
        return not is_explicit(entry) and any(
            listing.id is not None
            or (len(listing.table.rows) > 2 and not (entry.verdict and "verdict" in entry.roles))
            for listing in own
        )

    in_rounds = {line for entry in filter(is_round, headed) for line in entry.lines}
    sure |= {listing for listing in lists if listing.table.line in in_rounds}
    headed = [entry for entry in headed if entry.line not in in_rounds]
    # Beside "Experiment 7", a plain "1." numbers the lessons or the steps of a plan.
    if sum(map(is_explicit, headed)) >= 3 or any(listing.verdict is not None for listing in sure):
        headed = [e for e in headed if not e.label[:1].isdigit() or e.roles & {"verdict", "status", "result"}]
    inside = {line for entry in headed for line in entry.lines}
    outside = [(listing, date) for listing, date in listings if listing.table.line not in inside]
    has_sure = bool(headed) or any(listing in sure for listing, _ in outside)
    placed = [(entry.line, entry) for entry in headed]
    by_key = {entry.key: entry for entry in headed if entry.label}
    values = _precise(headed)
    told = {(key_of(entry.title), *(m.value for m in entry.measurements[:1])) for entry in headed}
    for listing, date in outside:
        if not (listing in sure or (listing.is_likely and not has_sure)):
            warnings.add("left out: a table that does not list experiments", listing.table.line)
            continue
        for row in listing.entries(date):
            gist = (key_of(row.title), *(m.value for m in row.measurements[:1]))
            if row.label and (entry := by_key.get(row.key)):  # a summary of the entries
                if not (entry.verdict and entry.verdict.word and entry.verdict.meaning != RAN):
                    entry.verdict = row.verdict or (None if row.is_measured else entry.verdict)
                entry.measurements = row.measurements + entry.measurements
                entry.is_measured |= row.is_measured
                entry.date, entry.text = entry.date or row.date, f"{entry.text}\n{row.text}"
            elif (
                gist in told
                or (gist[:1] in told and not listing.is_sure)
                or gist[-1] in values
                or set() < _precise([row]) <= values
            ):
                warnings.add("left out: it repeats an experiment", row.line)
            else:
                told |= {gist} if listing.is_sure else {gist, gist[:1]}
                placed.append((listing.table.line, row))
    return [entry for _, entry in sorted(placed, key=lambda pair: pair[0])]


def _is_kept_or_discarded(entry: Entry) -> bool:
    return entry.verdict is not None and entry.verdict.meaning in (KEEP, DISCARD)


def _are_one_series(entries: list[Entry]) -> bool:
    """Whether each can be compared with those before it: they are numbered in order, or one table's rows."""
    numbers = [[int(n) for n in re.findall(r"\d{1,9}", entry.label)] for entry in entries]
    ordered = list(filter(None, numbers))
    if len(ordered) < len(numbers) - 1:
        return len({entry.table for entry in entries}) == 1 and entries[0].table > 0
    return ordered in (sorted(ordered), sorted(ordered, reverse=True))


def _precise(entries: list[Entry]) -> set[str]:
    """The measurements that have too many digits to recur by chance."""
    return {m.value for entry in entries for m in entry.measurements if len(m.value) > 4}


def sheet_of(entries: list[Entry], root: Section, warnings: Warnings) -> Sheet:
    """A record for each entry, with a column for each thing that the journal measures."""
    names = _metric_names(entries)
    sheet = Sheet(about=[section.heading for section in root.children[:1]], editable=True)
    counts = Counter(
        name for entry in entries for name in dict.fromkeys(names[m.name] for m in entry.measurements)
    )
    stated = " ".join(
        markdown.plain(line) for section in list(root.walk())[:4] for _, line in section.prose[:12]
    )
    # A number that only a few entries mention is not what the journal is after.
    listed = Counter(names.get(name) for entry in entries for name in entry.columns)
    leading = Counter(names[entry.measurements[0].name] for entry in entries if entry.measurements)
    most = max(counts.values(), default=0)
    common = [n for n in counts if 2 * counts[n] >= most and 3 * max(counts[n], listed[n]) >= len(entries)]
    ranks = {n: (n == _UNNAMED, trackers.rank(n)[0], 2 * leading[n] <= most, -counts[n]) for n in common}
    sheet.metric = min(common, key=lambda name: (ranks[name], trackers.rank(name)), default=None)
    if not common:
        way = f": to use one, pass --metric with {', '.join(list(counts)[:8])[:300]}" if counts else ""
        warnings.add(f"there is no metric, since few entries have a measurement that can be read{way}")
    if len(common) > 1:
        others = ", ".join(name for name in common if name != sheet.metric)[:300]
        warnings.add(
            f"{sheet.metric} is taken as the metric: if that is wrong, pass --metric with one of {others}"
        )
    goals = {directions.spelled(found[1] or found[2]) for found in _GOAL.finditer(stated)}
    sheet.direction = goals.pop() if len(goals) == 1 else None
    # Where many entries have a verdict, the rest are surveys and checks, whose numbers decide nothing.
    few_have_verdicts = 4 * sum(map(_is_kept_or_discarded, entries)) < len(entries)
    numbers_decide = few_have_verdicts and _are_one_series([entry for entry in entries if entry.is_measured])
    seen: Counter[str] = Counter()
    for entry in entries:
        cells = {"title": entry.title, "verdict": entry.verdict.word if entry.verdict else ""}
        cells |= {"label": entry.label, "date": entry.date, "commit": entry.commit}
        cells |= {f"params.{name}": value for name, value in entry.settings.items()}
        firsts = {names[measured.name]: measured for measured in reversed(entry.measurements[:100])}
        for name, measured in firsts.items():
            cells |= {name: measured.value, f"{name} before": measured.before}
        in_prose = {name for name, measured in firsts.items() if measured.in_prose}
        meaning = entry.verdict.meaning if entry.verdict else RAN
        is_measured = entry.is_measured and sheet.metric in cells
        is_start = describes_baseline(entry.title, first=entry is entries[0] or entry is entries[-1])
        is_compared = numbers_decide or is_start or cells.get(f"{sheet.metric} before")
        # The metric may be better and the try given up, or a conclusion may weigh it against another.
        has_words = ("conclusion" in entry.roles and len(firsts) > 1) or speaks_of_loss(entry.text)
        is_doubted = "verdict" in entry.roles or (has_words and not (is_start or entry is entries[0]))
        if entry.verdict and entry.verdict.in_prose and meaning not in (RAN, UNCLEAR):
            in_prose.add("verdict")
        if meaning == RAN and (is_doubted or not (is_measured and is_compared)):
            meaning = UNCLEAR
            if cells["verdict"] or not describes_baseline(entry.title, first=False):
                warnings.add("no verdict is found: imported with no outcome of its own", entry.line)
        seen[entry.key] += 1
        key = f"{entry.key} {seen[entry.key]}" if meaning != PENDING or entry.label else f"{entry.key} 1"
        sheet.add(
            Record(entry.line, cells, meaning=meaning, text=entry.text, key=key, in_prose=frozenset(in_prose))
        )
    filled = {name for record in sheet.records for name, cell in record.cells.items() if cell}
    sheet.roles = {role: name if name in filled else None for role, name in _ROLES.items()}
    sheet.roles |= {"group": None, "reason": None, "metric_name": None}
    return sheet


def _metric_names(entries: list[Entry]) -> dict[str, str]:
    """One name for the spellings of each metric: `loss` is `val_loss`, unless there is a `train loss` too."""
    counts = Counter(m.name for entry in entries for m in entry.measurements if m.name)
    parts = {name: _parts(name) for name, _ in counts.most_common(MAX_COLUMNS // 4)}
    names: dict[str, str] = {}
    for name, (stem, split) in parts.items():
        splits = {other for same, other in parts.values() if same == stem and other}
        alike = [n for n, part in parts.items() if part[0] == stem and (part[1] == split or len(splits) < 2)]
        names[name] = alike[0]
    # Bare numbers in Result fields are a metric of their own, named after their unit.
    units = Counter(_unit(m) for entry in entries for m in entry.measurements if not m.name)
    names[""] = next(iter(units.most_common(1)), ("", 0))[0] or _UNNAMED
    return {name: names.get(name, "other") for name in [*counts, ""]}


def _parts(name: str) -> tuple[frozenset[str], frozenset[str]]:
    words = {_SPELLINGS.get(word, word) for word in words_of(re.sub(r"\(.*", "", name) or name)}
    return frozenset(words - _SPLITS or words), frozenset(words & _SPLITS)


def _unit(measured: Measurement) -> str:
    unit = re.search(r"[^\W\d]+$", measured.value)
    return unit[0] if unit and directions.named(f"x {unit[0]}") else ""
