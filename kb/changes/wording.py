"""A description in the form that is compared: its clauses as stems, without their values.

"MATRIX_LR 0.04 -> 0.06, GELU instead of ReLU (it diverged)" is `=+ matrix lr :. gelu /! relu (. diverg`.
Each clause starts with a mark of two signs: its role, then its way. The tries of a sweep differ only in
values, so they share one wording and are scored once.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kb.changes.language import ARROW, pattern
from kb.changes.moves import Move, read_idea
from kb.text.names import as_a_subject, canonical, canonical_terms, setting_key
from kb.text.subjects import HUMP, Terms, subject_terms
from kb.text.values import VALUE, amount, value_key, way
from kb.text.vocabulary import DIRECTIONS, ON, SWITCHES

Wording = str
Change = Mapping[str, Any]

# Roles: a setting that gets a value, any other subject, what a subject replaces, and commentary.
SETTING, SUBJECT, REPLACED, ASIDE = ROLES = ("=", ":", "/", "(")
# Ways. To put a thing in is not to raise it, and to take it out is more than to lower it.
UNSAID, UP, DOWN, IN, OUT = WAYS = (".", "+", "-", "*", "!")
DIRECTION = {UNSAID: 0, UP: 1, DOWN: -1, IN: 1, OUT: -1}

MAX_CLAUSES = 24
MAX_TERMS = 24  # of one clause
MAX_GIST = 200

_VALUES = pattern(rf"(?:\b(?:from|to|by) |=|{ARROW} ?)?{VALUE}")


class Clause(NamedTuple):
    role: str
    way: str
    terms: Terms
    text: str = ""


def wording_of(text: str, changes: Sequence[Change] = (), restated: Sequence[str] = ()) -> Wording:
    """`changes` tell which way a bare value went, and add the settings that `text` does not name."""
    clauses = list(_clauses(text, changes))
    changed = {term for change in changes for term in canonical_terms(change["setting"])}
    repeated = {term for said in restated for term in canonical_terms(said)} - changed
    head = [clause for clause in clauses if clause.role != ASIDE]
    if not all(repeated.issuperset(clause.terms) for clause in head):  # else it reruns what was kept
        head = [clause._replace(terms=tuple(t for t in clause.terms if t not in repeated)) for clause in head]
    said = {term for clause in head for term in clause.terms}
    rest = dict.fromkeys(term for clause in clauses for term in clause.terms if term not in said)
    kept = [*head[:MAX_CLAUSES], Clause(ASIDE, UNSAID, tuple(rest))]
    return " ".join(
        dict.fromkeys(f"{c.role}{c.way} {' '.join(c.terms[:MAX_TERMS])}" for c in kept if c.terms)
    )


def gist_of(text: str, changes: Sequence[Change] = ()) -> str:
    """The text that is embedded: the description without its values, and with its directions in words."""
    phrases = dict.fromkeys(map(_phrase, sorted(_clauses(text, changes), key=lambda c: c.role == ASIDE)))
    return HUMP.sub(" ", ", ".join(filter(None, phrases)).replace("_", " "))[:MAX_GIST]


def clauses_of(wording: Wording) -> list[Clause]:
    found: list[tuple[str, list[str]]] = []
    for token in wording.split():
        if token[0] in ROLES:
            found.append((token, []))
        else:
            found[-1][1].append(token)
    return [Clause(mark[0], mark[1], tuple(terms)) for mark, terms in found]


def subjects_of(wording: Wording) -> list[tuple[frozenset[str], int]]:
    """The terms and the direction of each thing that a try is about."""
    clauses = clauses_of(wording)
    return [(frozenset(c.terms), DIRECTION[c.way]) for c in clauses if c.role in (SETTING, SUBJECT)]


def direction_of(change: Change) -> int:
    before, after = amount(change["before"]), amount(change["after"])
    if before is not None and after is not None:
        return way(before, after)
    return -1 if after == 0 else SWITCHES.get(value_key(change["after"] or ""), 0)


def _clauses(text: str, changes: Sequence[Change]) -> Iterator[Clause]:
    unnamed = list(changes)
    for move in read_idea(text):
        terms = canonical(move.terms)
        if move.aside:
            yield Clause(ASIDE, UNSAID, terms, move.text)
            continue
        change = _take_change(move, unnamed)
        direction = move.direction or (direction_of(change) if change else 0)
        puts_in = not move.before and not ON.isdisjoint(re.findall(r"\w+", move.text.lower()))
        going = OUT if move.after == 0 else IN if puts_in and direction > 0 else _way(direction)
        old = canonical(tuple(term for term in move.terms if term in move.given_up))
        new = tuple(term for term in terms if term not in old)
        new = as_a_subject(new) if direction or move.change else new
        yield Clause(SETTING if move.change else SUBJECT, going, new, move.text)
        yield Clause(REPLACED, OUT, old)
    for change in unnamed:
        yield from _clauses_of_change(change)


def _take_change(move: Move, changes: list[Change]) -> Change | None:
    """The change that this move tells of, taken out of `changes`."""
    said = f" {setting_key(move.change.setting)}" if move.change else ""
    for change in changes:
        if said.endswith(f" {setting_key(change['setting'])}"):
            changes.remove(change)
            return change
    return None


def _clauses_of_change(change: Change) -> Iterator[Clause]:
    # A value that is a word is part of the idea: "optimizer adamw -> lion".
    old, new = (
        value[:80] if value and amount(value) is None and value_key(value) not in SWITCHES else ""
        for value in (change["before"], change["after"])
    )
    switch = -1 if amount(change["after"]) == 0 else SWITCHES.get(value_key(change["after"] or ""))
    going = {1: IN, -1: OUT}[switch] if switch else _way(direction_of(change))
    text = f"{change['setting']} {new}"
    terms = as_a_subject(canonical(subject_terms(text)))
    yield Clause(SETTING, going, terms, text)
    yield Clause(REPLACED, OUT, tuple(term for term in canonical_terms(old) if term not in terms))


def _way(direction: int) -> str:
    return (UNSAID, UP, DOWN)[direction]


def _phrase(clause: Clause) -> str:
    words = _VALUES.sub(" ", clause.text).split()
    verb = {UP: "increase", DOWN: "decrease", OUT: "remove"}.get(clause.way)
    is_said = not DIRECTIONS.keys().isdisjoint(re.findall(r"\w+", clause.text.lower()))
    return " ".join([verb, *words] if verb and words and not is_said else words)
