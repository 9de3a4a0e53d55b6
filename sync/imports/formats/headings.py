"""Which of a journal's headings are experiments."""

import re
from dataclasses import replace

from kb.text.verdicts import BASELINE, KEEP, MEANING_OF_SIGN, PENDING, RAN
from sync.imports import trackers
from sync.imports.dates import date_in
from sync.imports.formats.entries import Entry, Measurement, VerdictTag, measurements_in, tag_in
from sync.imports.formats.fields import fill_in, role_of
from sync.imports.formats.markdown import Section

_ID = (
    r"[ _#№.:-]{0,2}(?:\d+(?:[.-]\d+)*(?:[a-z]|-(?-i:[A-Z]))?"
    r"|(?<= )(?-i:[A-Z]\d*)(?= *(?:$|[:.(—–-])))(?![^\W_])"
)
EXPERIMENT = re.compile(
    r"(?:exp(?:t|eriment[oe]?|érience)?|run|trial|iter(?:ation)?|attempt|try|versuch"
    rf"|эксперимент|实验|實驗|実験|실험){_ID}|e-?\d+[a-z]?\b",
    re.I,
)
# These also number phases, chapters and releases, so they need a result as well.
_NUMBERED = re.compile(
    rf"(?:round|lap|cycle|phase|step|test|idea|hypothesis|version|ablation|model|v){_ID}"
    r"|(?-i:[A-Z]{1,5}-?\d+[a-z]?)\b|#?\d+(?:\.\d+)*[a-z]?(?=[.):]| |$)",
    re.I,
)
_ASIDE = re.compile(
    r"\b(?:scoreboard|leaderboard|summary$|overview|current (?:\w+ )?(?:best|state|status))", re.I
)
_TEMPLATE = re.compile(
    r"^\W*(?:\w+ ){0,2}template\W*$|\b(?-i:N{1,3}|X{2,3})(?::| [—–-]|$)|YYYY|: [<{\[]\w.*[]}>]$", re.I
)
_PLANNED = re.compile(r"\b(?:planned|queued?|backlog|to.?do|to try|next|future|upcoming|proposed)\b", re.I)
_LAST_PART = re.compile(rf"\s[—–-]+\s|\s?[:(\[→]\s?|\s(?=[{''.join(MEANING_OF_SIGN)}])")
_STATED = re.compile(r" [—–] ([^\W\d][\w@/²]{1,40}) ?= ?(-?\d[\d.,]*\d|\d)")
_EDGES = " \t:：.,—–-|·"


def entries_in(section: Section, lines: list[str], *, date: str = "", planned: bool = False) -> list[Entry]:
    """The experiments in a section: itself, or those under it."""
    heading = section.heading
    if section.level > 1 and _TEMPLATE.search(heading):
        return []
    date, is_named = dated(heading) or date, EXPERIMENT.match(_bare(heading)) is not None
    planned = planned or (section.level > 1 and not is_named and _PLANNED.search(heading) is not None)
    inner = [e for child in section.children for e in entries_in(child, lines, date=date, planned=planned)]
    if is_named and not any(map(is_explicit, inner)):
        inner = []  # they are its steps
    if not is_named and (section.level < 2 or role_of(heading.partition(":")[0]) or _ASIDE.search(heading)):
        return inner
    if inner:
        end = min(child.line for child in section.children if child.end >= inner[0].lines[0]) - 1
        section = replace(section, end=end, children=[c for c in section.children if c.line <= end])
    entry = _entry(section, lines, date)
    roles = fill_in(entry, section)
    has_result = "result" in roles or bool(entry.measurements)
    if planned and not (entry.verdict or has_result):
        entry.verdict = VerdictTag("", PENDING) if is_named else None
    # A tick also marks a phase or a chapter that is done.
    word, meaning = entry.verdict or ("", RAN)
    is_judged = "verdict" in roles or (meaning != RAN and MEANING_OF_SIGN.get(word) != KEEP)
    is_told = has_result and bool(entry.label or dated(heading) or roles & {"idea", "date"})
    return [entry, *inner] if is_judged or is_told or (is_named and not inner) else inner


def is_explicit(entry: Entry) -> bool:
    return EXPERIMENT.match(entry.label) is not None


def split_label(text: str) -> tuple[str, str]:
    """`Exp 12` and the rest."""
    text = _bare(text)
    label = EXPERIMENT.match(text) or _NUMBERED.match(text)
    if label is None:
        return "", text
    rest = text[label.end() :].lstrip(f"{_EDGES})]")
    # "v2 of the loader", "4 heads", "WRN-28-10" and "exp01_resnet" need their first word.
    stands_apart = not re.match(r"[-_/]\w" if label.re is EXPERIMENT else r"[-_/ ]\w", text[label.end() :])
    return label[0], rest if stands_apart and not rest.startswith(("(", "（")) else text


def dated(heading: str) -> str:
    """The heading from its date on, since a time may follow."""
    found = _date_in(heading)
    return heading[found.start() :] if found else ""


def _date_in(heading: str) -> re.Match[str] | None:
    """In `thresholds 5/10/20%`, what looks like a date with a short year is a list of values."""
    found = date_in(heading)
    return found if found and (not found.start() or re.search(r"\d{4}", found[0])) else None


def _bare(heading: str) -> str:
    """Without its date, and whatever signs stand before its first word."""
    while found := _date_in(heading):
        clock = re.match(r"[ ,T]*\d\d?:\d\d(?::\d\d)?(?: ?(?:UTC|Z|[AP]M))?", heading[found.end() :])
        heading = heading[: found.start()] + heading[found.end() + (clock.end() if clock else 0) :]
    return re.sub(r"^[^\w#]+|[(\[（][ ,—–-]*[)\]）]|, (?=\))|(?<=\(), ", "", heading).strip(_EDGES)


def _split_verdict(heading: str) -> tuple[str, VerdictTag | None]:
    """A heading such as `Wider head — KEPT (new best)`, without its verdict."""
    for start in _LAST_PART.finditer(heading):
        rest = heading[start.end() :]
        is_inside = re.match(r"[^()]*\) +[^\W\d]", rest)  # as in "a (rejected) or b"
        if (verdict := tag_in(rest)) and (verdict.word.isupper() or not is_inside):
            return heading[: start.start()].strip(_EDGES), verdict
    return heading, tag_in(heading[:1]) if heading[:1] in MEANING_OF_SIGN else None


def _entry(section: Section, lines: list[str], date: str) -> Entry:
    heading, verdict = _split_verdict(section.heading)
    # Loops write their metric between the title and the verdict, as in `wider — hits=7 (KEEP)`.
    stated = _STATED.search(heading) if verdict else None
    stated = stated if stated and not trackers.names_setting(stated[1]) else None
    label, title = split_label(heading[: stated.start()] if stated else heading)
    text = "\n".join(lines[section.line - 1 : section.end]).strip("#\n -")
    entry = Entry(range(section.line, section.end + 1), title.strip(_EDGES), text, label, verdict, date=date)
    entry.measurements = [m for part in _LAST_PART.split(title)[1:] for m in measurements_in(part) if m.name]
    if stated:
        entry.measurements.insert(0, Measurement(stated[1], stated[2]))
        if verdict and verdict.meaning == KEEP and entry.key in ("0", "1"):
            # A loop keeps its first run, which beats nothing.
            entry.verdict = verdict._replace(meaning=BASELINE)
    if title.startswith("{"):
        entry.settings = {name: value for name, value in trackers.settings_in("", title).items() if name}
    return entry
