"""pi-autoresearch's autoresearch.md or .auto/prompt.md. Only what was tried counts, not its rules."""

import re
from collections.abc import Iterator

from kb.protocol.text import cut
from kb.text.verdicts import BASELINE, DISCARD, KEEP
from sync.imports.formats import journal, markdown
from sync.imports.formats.entries import Entry, only_values
from sync.imports.formats.headings import entries_in, is_explicit, split_label
from sync.imports.formats.markdown import BULLET, Section, plain
from sync.imports.formats.prose import (
    Verdict,
    decision_in,
    from_prose,
    is_only_verdict,
    measurements_in,
    sign_of,
    verdict_in,
)
from sync.imports.formats.tabled import Listing
from sync.imports.log import Sheet, Undecided, Warnings

_TRIED = re.compile(r"\W*(?:what(?:['’]s| has| was| we['’]ve| we)(?: been)? tried|tried so far)", re.I)
_SUMS_UP = re.compile(r"\W*(?:(?:key )?wins\b|dead.?ends|what (?:worked|did(?:n['’]t| not) work))", re.I)
_RULES = re.compile(r"\W*(?:files in scope|off.limits)", re.I)
_GROUPS = {
    DISCARD: r"dead.?ends?|fail|(?:n['’]t|not) (?:work|help)|discard|revert|reject|losses|no (?:gain|effect)",
    KEEP: r"\bwins?\b|worked|\bkept\b|\bkeeps\b|success|improvements|landed",
    "": r"insight|learn|lesson|observ|notes?\b|architect|current|next|ideas|remaining|to try|profil|summary",
}
_BOLD = re.compile(r"\*\*([^*]{1,200})\*\*")
_FAILED = re.compile(r"\b(?:(?:did not|didn['’]t) (?:help|improve|work)|regressed|worse)\b", re.I)
# All that stands before the colon in `Exp 4 (KEPT): …` or `experiment: …`, after any label.
_ONLY_OPENS = re.compile(r"\((.{1,40})\)|experiment|tried|attempt|idea|hypothesis|change", re.I)
_KEPT = re.compile(r"(?:kept|discarded|reverted|rejected) (?:and|but|after|as|for|with)\b", re.I)
_REMARK = re.compile(
    r"\W*(?:do not|don['’]t|never|avoid re"
    r"|(?:next|note|insight|lesson|current (?:best|state))\w*(?: \w+)?\W*:)",
    re.I,
)
_BREAK = re.compile(r"[:：] (?![^()]{0,80}\))| [—–-]+ | → (?=\D)|\. (?=[A-Z])| \((?=\w+\)$)")


def claims(name: str, lines: list[str]) -> bool:
    if not markdown.is_markdown(name, lines) or "idea" in name:
        return False
    headings = [line.lstrip("# ") for line in lines[:5000] if line.startswith("#")]
    has_rules = any(map(_RULES.match, headings))
    return has_rules or (any(map(_TRIED.match, headings)) and name.endswith(("autoresearch.md", "prompt.md")))


def read(lines: list[str], warnings: Warnings) -> Sheet:
    root = markdown.outline(lines)
    entries = [
        entry for section, group in _tried(root) for entry in _entries(section, lines, group, warnings)
    ]
    if not entries:
        raise Undecided("file: this session file lists nothing under “What's Been Tried”")
    return journal.sheet_of(entries, root, warnings)


def _tried(section: Section) -> Iterator[tuple[Section, Verdict | None]]:
    """The outermost sections that list tries, each with what its heading says of them."""
    if _TRIED.match(section.heading):
        yield section, None
    elif _SUMS_UP.match(section.heading):
        yield section, _group(section.heading)
    else:
        for child in section.children:
            yield from _tried(child)


def _entries(
    section: Section, lines: list[str], group: Verdict | None, warnings: Warnings
) -> Iterator[Entry]:
    for line, text, label in _bullets(section):
        verdict = _group(label) or group
        entry = entry_of(line, text, verdict)
        is_remark = _REMARK.match(text) or (verdict and verdict.meaning == "")
        if is_remark and not (entry.verdict or entry.label):
            warnings.add("left out: a remark, not a try", line)
        else:
            yield entry
    for listing in map(Listing, section.tables):
        if listing.is_sure or listing.is_likely:
            for entry in listing.entries(""):
                entry.verdict = entry.verdict or (group if group and group.meaning else None)
                yield entry
    for child in section.children:
        if (headed := entries_in(child, lines)) and all(map(is_explicit, headed)):
            yield from headed
        else:
            yield from _entries(child, lines, _group(child.heading) or group, warnings)


def _group(heading: str) -> Verdict | None:
    """What a heading such as "Dead ends" says of the bullets under it."""
    found = ((meaning, re.search(pattern, heading, re.I)) for meaning, pattern in _GROUPS.items())
    return next((Verdict(cut(heading.strip(": "), 40), meaning) for meaning, match in found if match), None)


def _bullets(section: Section) -> list[tuple[int, str, str]]:
    """Each outermost bullet's line, its text with all that is indented under it, and the label above it."""
    bullets: list[tuple[int, str, str]] = []
    label, is_open = "", False
    for number, line in section.prose:
        if (bullet := BULLET.match(line)) and not line.startswith(("  ", "\t")):
            bullets.append((number, line[bullet.end() :], label))
            is_open = True
        elif is_open and line.startswith((" ", "\t")):
            first, text, above = bullets.pop()
            bullets.append((first, f"{text[:20_000]}\n{line.strip()}", above))
        elif line.strip():
            label, is_open = plain(line) if len(line) < 60 else "", False
    return bullets


def entry_of(line: int, text: str, group: Verdict | None) -> Entry:
    """Such as `Reuse the buffer: kept, 200 ms to 150 ms` or `Experiment 3 discarded: unroll the loop`."""
    whole = plain(re.sub(r"\n(?=\w+: )", " — ", text))  # a further line may be a field, such as `lesson: …`
    label, rest = split_label(whole)
    head, *others = _BREAK.split(rest[:2000])
    bold = _BOLD.match(text)
    says_verdict = (
        bool(others) and len(head.split()) <= 3 and bool(is_only_verdict(head) or _KEPT.match(head))
    )
    if bold and not (label or says_verdict) and len(name := plain(bold[1]).strip(":. ")) > len(head):
        head, others = name, _BREAK.split(plain(text[bold.end() : 2000]).lstrip(":—–- "))
    verdict = sign_of(whole)
    if says_verdict or (others and is_only_verdict(head) and len(head.split()) <= 3):
        verdict, (head, *others) = verdict_in(head), others
    elif others and (opening := _ONLY_OPENS.fullmatch(head.removeprefix(label).strip())):
        verdict, (head, *others) = verdict_in(opening[1] or "") or verdict, others
    said = [verdict, *(verdict_in(part) for part in others if is_only_verdict(part))]
    said += [group if group and group.meaning else None, decision_in(whole, in_passing=False)]
    said.append(verdict_in(" ".join(word for word in head.split() if word.isupper())))
    # In a long sentence, "faster" may be about anything. "Did not help" seldom is.
    briefly = [verdict_in(part) for part in others[:1] if len(part.split()) <= 8]
    said += [found for found in briefly if found and found.meaning in (KEEP, DISCARD)]
    said += [Verdict(failed[0], DISCARD)] if (failed := _FAILED.search(" ".join([head, *others[:1]]))) else []
    verdict = next(filter(None, said), None)
    if re.match(r"baseline\b", head, re.I) or (verdict is None and head.lower().endswith("baseline")):
        verdict = Verdict("baseline", BASELINE)
    verdict = verdict and verdict._replace(in_prose=True)
    measured = from_prose(m for part in [head, *others] for m in measurements_in(part) if m.name or m.before)
    return Entry(line, head.strip(" .") or whole, text, label, verdict, only_values(measured))
