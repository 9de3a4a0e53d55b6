"""A description in the form that is compared: its clauses as stems, without their values.

"MATRIX_LR 0.04 -> 0.06, GELU instead of ReLU (it diverged)" is `=+ matrix lr :. gelu /! relu (. diverg`.
Each clause starts with a mark of two signs: its role, then its way. The tries of a sweep differ only in
values, so they share one wording and are scored once.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kb.changes.language import ARROW, pattern
from kb.changes.moves import Move, Written, read_description, words_only_in
from kb.changes.setting import SettingChange
from kb.text.names import as_a_subject, canonical_terms, setting_key
from kb.text.subjects import HUMP, Terms
from kb.text.values import VALUE, amount, value_key, way
from kb.text.vocabulary import DIMENSIONS, OFF, ON, SWITCHES

Wording = str

# Roles: a setting that gets a value, any other subject, what a subject replaces, and commentary.
SETTING, SUBJECT, REPLACED, ASIDE = ROLES = ("=", ":", "/", "(")
# Ways. To put a thing in is not to raise it, and to take it out is more than to lower it.
UNSAID, UP, DOWN, IN, OUT = WAYS = (".", "+", "-", "*", "!")
DIRECTION = {UNSAID: 0, UP: 1, DOWN: -1, IN: 1, OUT: -1}

MAX_CLAUSES = 24
MAX_TERMS = 24  # of one clause
MAX_GIST = 200

_VERBS = {UP: "increase", DOWN: "decrease", OUT: "remove"}
_VALUES = pattern(rf"(?:\b(?:from|to|by) |=|{ARROW} ?)?{VALUE}")


class Clause(NamedTuple):
    role: str
    way: str
    terms: Terms


def wording_of(text: str, changes: Sequence[SettingChange] = (), restated: Sequence[str] = ()) -> Wording:
    """`changes` tell which way a bare value went, and add the settings that `text` does not name."""
    moves = list(_moves(text, changes))
    new = [(move, going) for move, going in moves if not (move.change and move.change.setting in restated)]
    clauses: list[Clause] = []
    for move, going in new or moves:  # a rerun restates all that it names
        old = canonical_terms(move.replaced)
        # What stands between two numbers, as in "8 GB down to 4", is no part of the name.
        name = canonical_terms(move.change.setting) if move.change and amount(move.change.after) else ()
        terms = (*(term for term in canonical_terms(move.text) if term not in old + name), *name)
        # "fewer layers" is about depth, but "wider layers" is not.
        if (move.change or going != UNSAID) and set(terms).isdisjoint(DIMENSIONS.values()):
            terms = as_a_subject(terms)
        clauses += Clause(SETTING if move.change else SUBJECT, going, terms), Clause(REPLACED, OUT, old)
    said = {term for clause in clauses for term in clause.terms}
    rest = canonical_terms(" ".join([read_description(text).commentary, *restated]))
    clauses[MAX_CLAUSES:] = [Clause(ASIDE, UNSAID, tuple(term for term in rest if term not in said))]
    return " ".join(
        dict.fromkeys(f"{c.role}{c.way} {' '.join(c.terms[:MAX_TERMS])}" for c in clauses if c.terms)
    )


def gist_of(text: str, changes: Sequence[SettingChange] = ()) -> str:
    """The text that is embedded: the description without its values, and with its directions in words."""
    phrases = [
        f"{'' if move.verb else _VERBS.get(going, '')} {move.text}" for move, going in _moves(text, changes)
    ]
    said = _VALUES.sub(" ", ", ".join(filter(None, [*phrases, read_description(text).commentary[:MAX_GIST]])))
    return " ".join(HUMP.sub(" ", said.replace("_", " ")).split()).replace(" ,", ",")[:MAX_GIST]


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


def direction_of(change: SettingChange) -> int:
    before, after = amount(change["before"]), amount(change["after"])
    if before is not None and after is not None:
        return way(before, after)
    return -1 if after == 0 else SWITCHES.get(value_key(change["after"] or ""), 0)


def _moves(text: str, changes: Sequence[SettingChange]) -> Iterator[tuple[Move, str]]:
    """Those of `text`, then one for each change that it does not name. Each comes with its way."""
    unnamed = {setting_key(change["setting"]): change for change in changes}
    for move in read_description(text).moves:
        change = move.change and unnamed.pop(setting_key(move.change.setting), move.change.as_change())
        yield move, _way(move, change)
    for change in unnamed.values():
        # A value that is a word is part of the idea: "optimizer adamw -> lion".
        old, new = (
            value[:80] if value and amount(value) is None and value_key(value) not in SWITCHES else ""
            for value in (change["before"], change["after"])
        )
        written = Written(change["setting"], old, new)
        move = Move(
            f"{written.setting} {new}",
            replaced=words_only_in(old, f"{written.setting} {new}"),
            change=written,
        )
        yield move, _way(move, change)


def _way(move: Move, change: SettingChange | None) -> str:
    after = change["after"] if change else None
    switch = -1 if amount(after) == 0 else SWITCHES.get(value_key(after or ""))
    if switch == -1 or (move.verb in OFF and not change):
        return OUT
    if switch or move.verb in ON:
        return IN
    return (UNSAID, UP, DOWN)[move.direction or (direction_of(change) if change else 0)]
