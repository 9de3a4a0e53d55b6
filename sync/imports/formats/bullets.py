"""Experiments of one line each: `Run 7: wider head (kept)`, or a bullet of pi-autoresearch's session file."""

import re
from collections.abc import Iterator

from kb.protocol.text import cut
from kb.text.verdicts import BASELINE, DISCARD, KEEP, RAN
from sync.imports.formats.entries import Entry, VerdictTag, measurements_in, tag_in
from sync.imports.formats.headings import split_label
from sync.imports.formats.markdown import BULLET, Section, plain

_NUMBERED = re.compile(
    r"(?:exp|experiment|run|trial|iteration|attempt)(s?) ?#?\d+[\w–-]*(?: \(\w+\))?:", re.I
)
_TRIED = re.compile(r"\W*(?:what(?:['’]s| has| was| we['’]ve| we)(?: been)? tried|tried so far)", re.I)
_SUMS_UP = re.compile(r"\W*(?:(?:key )?wins\b|dead.?ends|what (?:worked|did(?:n['’]t| not) work))", re.I)
_RULES = re.compile(r"\W*(?:files in scope|off.limits)", re.I)
# What a heading says of the bullets under it. The last kind lists no tries.
_GROUPS = {
    DISCARD: r"dead.?ends?|fail|(?:n['’]t|not) (?:work|help)|discard|revert|reject|losses|no (?:gain|effect)",
    KEEP: r"\bwins?\b|worked|\bkept\b|\bkeeps\b|success|improvements|landed",
    "": r"insight|learn|lesson|observ|notes?\b|architect|current|next|ideas|remaining|to try|profil|summary",
}
_REMARK = re.compile(r"\W*(?:next|note|insight|lesson|current (?:best|state))\w*(?: \w+)?\W*:", re.I)
_OPENER = re.compile("experiment|tried|attempt|idea|hypothesis|change", re.I)
_BREAK = re.compile(r"[:：] (?![^()]{0,80}\))| [—–-]+ | → (?=\D)|\. (?=[A-Z])| \((?=[^()]*\)[.:]?$|\w+\):)")


def numbered_in(root: Section) -> list[Entry]:
    """The lines that open with an experiment's number, if there are several. `Runs 8-9` is one run."""
    written = ((n, plain(BULLET.sub("", line)[:20_000])) for part in root.walk() for n, line in part.prose)
    found = [(n, text, label) for n, text in written if (label := _NUMBERED.match(text))]
    entries = [_entry(range(n, n + 1), text[: m.start(1)] + text[m.end(1) :], None) for n, text, m in found]
    return entries if len(entries) >= 3 else []


def is_session(name: str, root: Section) -> bool:
    headings = [section.heading for section in root.walk()]
    has_tries = any(map(_TRIED.match, headings)) and name.endswith(("autoresearch.md", "prompt.md"))
    return has_tries or any(map(_RULES.match, headings))


def tried_in(
    section: Section, *, is_inside: bool = False, group: VerdictTag | None = None
) -> Iterator[Entry]:
    """A session file's bullets under "What's Been Tried", "Key wins" or "Dead ends"."""
    is_inside = is_inside or bool(_TRIED.match(section.heading) or _SUMS_UP.match(section.heading))
    group = (_group(section.heading) or group) if is_inside else None
    for lines, text, label in section.bullets() if is_inside else ():
        verdict = _group(label) or group
        entry = _entry(lines, text, verdict if verdict and verdict.meaning else None)
        if not (_REMARK.match(text) or (verdict and not (verdict.meaning or entry.verdict or entry.label))):
            yield entry
    for child in section.children:
        yield from tried_in(child, is_inside=is_inside, group=group)


def _group(heading: str) -> VerdictTag | None:
    """A heading such as "Wins and dead ends" says nothing of any one bullet."""
    found = [meaning for meaning, pattern in _GROUPS.items() if re.search(pattern, heading, re.I)]
    return (
        VerdictTag(cut(heading.strip(": "), 40), found[0]) if found and found[:2] != [DISCARD, KEEP] else None
    )


def _entry(lines: range, text: str, group: VerdictTag | None) -> Entry:
    """Such as `Reuse the buffer: kept, 200 ms to 150 ms` or `Experiment 3 discarded: unroll the loop`."""
    whole = plain(re.sub(r"\n(?=\w+: )", " — ", text))  # a further line may be a field, such as `lesson: …`
    label, rest = split_label(whole)
    parts = [part for part in _BREAK.split(rest[:2000].removeprefix(f"{label} (")) if part.strip()] or [whole]
    tags = [tag_in(whole[:1]), *map(tag_in, parts)]
    said = {tag.meaning: tag for tag in [*tags, group] if tag and tag.meaning != RAN}
    titles = (part for part, tag in zip(parts, tags[1:], strict=True) if not (tag or _OPENER.fullmatch(part)))
    title = next(titles, whole).strip(" .")
    verdict = said.popitem()[1] if len(said) == 1 else None
    if re.match(r"baseline\b", title, re.I):
        verdict = VerdictTag("baseline", BASELINE)
    measured = [m for part in parts[1:] for m in measurements_in(part) if m.name or m.before]
    return Entry(lines, title, text, label, verdict, measured)
