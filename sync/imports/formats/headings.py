"""Which of a journal's headings are experiments."""

import re
from collections import Counter

from kb.text.verdicts import BASELINE, CRASH, DISCARD, KEEP, PENDING, RAN
from sync.imports import trackers
from sync.imports.dates import date_in
from sync.imports.formats.entries import Entry, fill_in, role_of
from sync.imports.formats.markdown import Section, plain
from sync.imports.formats.prose import (
    Measurement,
    Verdict,
    decision_in,
    from_prose,
    is_only_verdict,
    measurements_in,
    names_metric,
    sign_of,
    verdict_in,
)

_ID = (
    r"[ _#№.:-]{0,2}(?:\d+(?:[.-]\d+)*(?:[a-z]|-(?-i:[A-Z]))?"
    r"|(?<= )(?-i:[A-Z]\d*)(?= *(?:$|[:.(—–-])))(?![^\W_])"
)
_EXPERIMENT = re.compile(
    r"(?:exp(?:t|eriment[oe]?|érience)?|esperimento|eksperyment|run|trial|iter(?:ation)?|attempt|try|versuch"
    rf"|deney|эксперимент|опыт|итерация|实验|實驗|実験|실험){_ID}|e-?\d+[a-z]?\b",
    re.I,
)
# These also number phases, chapters and releases, so they need a result as well.
_NUMBERED = re.compile(
    rf"(?:round|lap|cycle|phase|step|test|idea|hypothesis|version|ablation|model|v){_ID}"
    r"|(?-i:[A-Z]{1,5}-?\d+[a-z]?)\b|#?\d+(?:\.\d+)*[a-z]?(?=[.):]| |$)",
    re.I,
)
# Any word with a number, such as "Screen 2:". It stays in the title, since it may be "Depth 12:".
_COUNTED = re.compile(r"([^\W\d_]+) ?#?\d+(?:[–-]\d+|[a-z])? *(?:[:：(—–]|- )")
_ASIDE = re.compile(
    r"\b(?:scoreboard|leaderboard|summary|overview|set-?up|how to|next steps|(?:key )?(?:findings"
    r"|insights|learnings|takeaways)$|lessons|conventions|current (?:\w+ )?(?:best|state|status)|contents"
    r"|what worked|baselines|^tried)\b",
    re.I,
)
_TEMPLATE = re.compile(
    r"^\W*(?:\w+ ){0,2}template\b(?! \w+ \w)|\btemplate\W*$|\b(?-i:N{1,3}|X{2,3})(?::| [—–-]|$)"
    r"|YYYY|[<{\[](?:title|name)",
    re.I,
)
_PLANNED = re.compile(
    r"\b(?:planned|queued?|backlog|to.?do|to try|next|future|upcoming|proposed|ideas)\b", re.I
)
_DAY_WITHOUT_YEAR = re.compile(
    r"(?:^|\()(\d\d? )?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?(?(1)| \d\d?)\b"
)
_LAST_PART = re.compile(r"\s[—–-]+\s|\s?[:(\[→]\s?|\s(?=[^\w\s(\[])")
_STATED = re.compile(r" [—–] ([^\W\d][\w@/²]{1,40}) ?= ?(-?\d[\d.,]*\d|\d)")
_START = re.compile(r"^(?!.*\b(?:vs|over|on|than|beats?)\b)[^+]*\bbaseline\b(?! *\+| with)", re.I)
_EDGES = " \t:：.,—–-|·"


def entries_in(section: Section, lines: list[str], *, date: str = "", planned: bool = False) -> list[Entry]:
    """The experiments in a section: those under it, or else itself."""
    heading = section.heading
    date = dated(heading) or date
    is_labelled = _EXPERIMENT.match(_bare(heading)) is not None
    if section.level > 1 and _is_template(section):
        return []
    planned = planned or (section.level > 1 and not is_labelled and _PLANNED.search(heading) is not None)
    parts = [child for child in section.children if not _is_field(child)]
    inner = _entries_among(parts, lines, date, planned)
    if _is_aside(section) and not is_labelled:
        return list(filter(is_explicit, inner))  # people add entries at the end, whatever stands above
    if len(inner) == 1 and split_label(heading)[0] and not is_explicit(inner[0]):
        inner = []  # such as "v5 results" under "Phase 5"
    is_whole = is_labelled or (section.level > 1 and len(parts) < len(section.children))
    if any(not is_whole or _stands_alone(entry, is_labelled) for entry in inner):
        own = Section(section.level, heading, section.line, parts[0].line - 1, section.prose, section.tables)
        may_be_try = is_labelled or (section.level > 1 and _names_day(heading))
        entry = _entry(own, lines, date) if may_be_try else None
        is_try = entry and entry.roles & {"verdict", "result"} and (entry.verdict or not is_labelled)
        return [entry, *inner] if entry and is_try else inner
    if section.level == 0:
        return []
    entry = _entry(section, lines, date)
    is_judged = entry.verdict is not None and entry.verdict.meaning not in (RAN, PENDING)
    has_result = bool(entry.roles & {"result", "verdict"}) or entry.is_measured
    if is_labelled:
        only_planned = planned or ("idea" in entry.roles and entry.roles <= {"idea", "plan", "date"})
        has_output = "```" in entry.text or any(part.tables for part in section.walk())
        if only_planned and not (entry.verdict or entry.measurements or has_output):
            entry.verdict = Verdict("", PENDING)
        return [entry]
    if planned and not (has_result or "status" in entry.roles or _split_verdict(heading)[1]):
        return []  # a chapter of ideas, which may well call one of them a dead end
    series = _series(heading)
    if series or ("date" in entry.roles and section.level > 1):
        # A bare number is as often a chapter's, and a chapter quotes numbers too.
        has_numbers = any(names_metric(n) for part in section.walk() for t in part.tables for n in t.names)
        has_numbers |= bool(entry.measurements) and series in ("dated", "")
        is_shown = has_numbers and not entry.label[:1].isdigit()
        is_told = "idea" in entry.roles and entry.roles & {"conclusion", "finding"}
        return [entry] if is_judged or has_result or (section.level > 1 and (is_shown or is_told)) else []
    says_so = (
        _split_verdict(heading)[1] or entry.roles & {"verdict", "status"} or {"idea", "result"} <= entry.roles
    )
    return [entry] if says_so and (is_judged or has_result) and section.level > 1 else []


def _entries_among(sections: list[Section], lines: list[str], date: str, planned: bool) -> list[Entry]:
    """Where half of a series such as Phase 1, Phase 2… are experiments, or a quarter of a diary, all are."""
    found = [entries_in(section, lines, date=date, planned=planned) for section in sections]
    series = [_series(section.heading) for section in sections]
    sizes = Counter(series)
    tried = Counter(
        name
        for name, section, entries in zip(series, sections, found, strict=True)
        if entries and entries[0].line == section.line
    )
    with_fields = Counter(name for name, own in zip(series, found, strict=True) if own and own[0].roles)
    for index, (name, section) in enumerate(zip(series, sections, strict=True)):
        in_series = name.strip("#") and tried[name] >= max(2, sizes[name] / (4 if name == "dated" else 2))
        has_others = any(entry.line != section.line for entry in found[index])
        if not in_series or has_others or _is_aside(section) or _is_template(section):
            continue
        entry = found[index][0] if found[index] else _entry(section, lines, dated(section.heading) or date)
        # Where nearly all have fields, one that has none only introduces those after it.
        is_filled = entry.roles or is_explicit(entry) or _split_verdict(section.heading)[1]
        found[index] = [entry] if is_filled or with_fields[name] < 0.75 * sizes[name] else []
    return [entry for entries in found for entry in entries]


def _series(heading: str) -> str:
    """What the headings of one series share: `Phase #`, or that they are dated."""
    if label := split_label(heading)[0]:
        return re.sub(r"\d.*|(?<= )[A-Z]$", "#", label)
    counted = _COUNTED.match(_bare(heading))
    return "dated" if _names_day(heading) else f"{counted[1]} #" if counted else ""


def _stands_alone(entry: Entry, is_in_experiment: bool) -> bool:
    """Whether it is a try of its own under a heading that is one too, and not its step 1 or its table 2."""
    if is_in_experiment and not is_explicit(entry):
        return bool(entry.label and entry.verdict and not entry.verdict.in_prose)
    return bool(entry.label) or _names_day(entry.text.partition("\n")[0])


def _date_in(heading: str) -> re.Match[str] | None:
    """In `thresholds 5/10/20%`, what looks like a date with a short year is a list of values."""
    found = date_in(heading)
    if found and "first" in found.groupdict() and len(found["year"]) == 2:
        opens = not re.search(r"\w *$", heading[: found.start()])
        return found if opens and not re.match(r"[%/]| ?[^\W\d]", heading[found.end() :]) else None
    return found


def dated(heading: str) -> str:
    """The heading from its date on, since a time may follow."""
    found = _date_in(heading)
    return heading[found.start() :] if found else ""


def _names_day(heading: str) -> bool:
    return bool(_date_in(heading) or _DAY_WITHOUT_YEAR.search(heading))


def _is_template(section: Section) -> bool:
    """One that has an ordinary heading gives itself away by its date."""
    unfilled = (re.split("[:：]", plain(line))[0] for _, line in section.prose if "YYYY" in line)
    return bool(_TEMPLATE.search(section.heading)) or "date" in map(role_of, unfilled)


def _is_aside(section: Section) -> bool:
    if section.level < 2 or not _ASIDE.search(section.heading):
        return False
    roles, parts = _labels(section), {role_of(child.heading) for child in section.children}
    return "verdict" not in roles and not (_series(section.heading) and {"idea", "result"} <= roles | parts)


def _labels(section: Section) -> set[str | None]:
    """The roles of its own fields. "Kept: 55" is a tally, not a verdict."""
    fields = (plain(line).partition(":") for _, line in section.prose)
    return {role_of(label) for label, colon, value in fields if colon and not re.match(r" *\d", value)}


def is_explicit(entry: Entry) -> bool:
    return _EXPERIMENT.match(entry.label) is not None


def split_label(text: str) -> tuple[str, str]:
    """`Exp 12` and the rest."""
    text = _bare(text)
    label = _EXPERIMENT.match(text) or _NUMBERED.match(text)
    if label is None:
        return "", text
    rest = text[label.end() :].lstrip(f"{_EDGES})]")
    # "v2 of the loader" and "4 heads" need their first word.
    # So do "WRN-28-10" and "exp01_resnet".
    stands_apart = not re.match(r"[-_/]\w" if label.re is _EXPERIMENT else r"[-_/ ]\w", text[label.end() :])
    return label[0], rest if stands_apart and not rest.startswith(("(", "（")) else text


def _is_field(section: Section) -> bool:
    return role_of(section.heading.partition(":")[0]) is not None and not any(
        _EXPERIMENT.match(_bare(part.heading))
        or _date_in(part.heading)
        or (
            (_split_verdict(part.heading)[1] or "verdict" in _labels(part))
            and part is not section
            and part.prose
            and not role_of(part.heading.partition(":")[0])
        )
        or re.match(r"\w{1,12} ?\d", part.heading)
        for part in section.walk()
    )


def _bare(heading: str) -> str:
    """Without its date, and whatever signs stand before its first word."""
    while found := _date_in(heading):
        clock = re.match(r"[ ,T]*\d\d?:\d\d(?::\d\d)?(?: ?(?:UTC|Z|[AP]M))?", heading[found.end() :])
        heading = heading[: found.start()] + heading[found.end() + (clock.end() if clock else 0) :]
    return re.sub(r"^[^\w#]+|[(\[（][ ,—–-]*[)\]）]|, (?=\))|(?<=\(), ", "", heading).strip(_EDGES)


def _split_verdict(heading: str) -> tuple[str, Verdict | None]:
    """A heading such as `Wider head — KEPT (new best)`, without its verdict."""
    for cut_at in _LAST_PART.finditer(heading):
        rest = heading[cut_at.end() :].strip(")] ")
        verdict = verdict_in(rest) if is_only_verdict(rest) else None
        if verdict and (verdict.word.isupper() or verdict.meaning != "baseline"):
            return heading[: cut_at.start()].strip(_EDGES), verdict
    for index, character in enumerate(heading[1:], 1):
        # Whatever words follow a ❌, the try failed. A ✅ may only mean that it is done.
        verdict = verdict_in(heading[index:]) if sign_of(character) and heading[index - 1] == " " else None
        if verdict and (verdict.word != character or verdict.meaning in (DISCARD, CRASH)):
            return heading[:index].strip(_EDGES), verdict
    if heading and not heading[0].isalnum() and is_only_verdict(heading[0]):
        return heading, verdict_in(heading[0])
    shouted = decision_in(" ".join(word for word in heading.split() if word.isupper()))
    return heading, shouted


def _entry(section: Section, lines: list[str], date: str) -> Entry:
    heading, verdict = _split_verdict(section.heading)
    # Loops write their metric between the title and the verdict, as in `wider — hits=7 (KEEP)`.
    stated = _STATED.search(heading) if verdict else None
    stated = stated if stated and not trackers.names_setting(stated[1]) else None
    label, title = split_label(heading[: stated.start()] if stated else heading)
    text = "\n".join(lines[section.line - 1 : section.end]).strip("#\n -")
    entry = fill_in(Entry(section.line, title.strip(_EDGES), text, label, verdict, date=date), section)
    if stated:
        entry.measurements.insert(0, Measurement(stated[1], stated[2]))
    entry.measurements += from_prose(m for m in measurements_in(section.heading) if m.name)
    is_start = entry.key in ("0", "1") and _START.search(entry.title)
    if is_start and entry.verdict and entry.verdict.meaning == KEEP:
        entry.verdict = entry.verdict._replace(meaning=BASELINE)  # it is kept, but beats nothing
    return entry
