"""A description in the form that is compared: its clauses, without their values.

The tries of a sweep differ only in values, so they share one wording and are scored once.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import Any, NamedTuple

from kb.changes.language import ARROW, pattern
from kb.changes.moves import Move, read_idea
from kb.engine.tried.spellings import Terms
from kb.protocol.items.wire import SettingChange
from kb.text.names import MINOR, as_a_subject, canonical, canonical_terms, setting_key
from kb.text.subjects import HUMP, subject_terms
from kb.text.values import VALUE, amount, value_key, way
from kb.text.vocabulary import DIRECTIONS, ON, SWITCHES

MAX_TERMS = 16  # of one clause, so that a set of its places fits in 16 bits
MAX_CLAUSES = 24
MAX_GIST = 200

_VALUES = pattern(rf"(?:\b(?:from|to|by) |=|{ARROW} ?)?{VALUE}")


class Role(IntEnum):
    HEAD = 0  # what the try is about
    ASIDE = 1  # commentary
    RESTATED = 2  # what its run had already kept


class Clause(NamedTuple):
    terms: Terms
    phrase: str  # a way to ask for it, such as "increase MATRIX_LR"
    role: Role = Role.HEAD
    direction: int = 0
    off: bool = False  # it takes the thing away, which is more than lowering it
    on: bool = False  # it puts the thing in, which is not the same as raising it
    given_up: frozenset[str] = frozenset()
    setting: str | None = None  # the name of the setting that it gives a value
    initials: frozenset[str] = frozenset()  # the terms that are written like `TLS`

    @property
    def is_setting(self) -> bool:
        return self.setting is not None or (self.direction != 0 and len(self.terms) <= 3)

    @property
    def noun(self) -> str | None:
        """What its setting is: `lr` in `TIED_EMBED_LR`, and `warmup` in "momentum warmup"."""
        named = [term for term in canonical_terms(self.setting or "") if term not in MINOR]
        return named[-1] if named else None


class Wording(NamedTuple):
    clauses: tuple[Clause, ...]

    @property
    def head(self) -> list[Clause]:
        return [clause for clause in self.clauses if clause.role == Role.HEAD]

    @property
    def gist(self) -> str:
        """The text that is embedded."""
        phrases = [clause.phrase for clause in self.clauses if clause.role != Role.RESTATED]
        head = len(self.head)
        text = ", ".join(phrases[:head]) + (". " + ", ".join(phrases[head:]) if phrases[head:] else "")
        return HUMP.sub(" ", text.replace("_", " "))[:MAX_GIST]


def wording_of(text: str, changes: Sequence[SettingChange] = (), restated: Sequence[str] = ()) -> Wording:
    """`changes` tell which way a bare value went, and add the settings that `text` does not name."""
    unnamed = list(changes)
    repeated = {term for said in restated for term in subject_terms(said)}
    clauses = []
    for move in read_idea(text):
        change = None if move.aside else _take_change(move, unnamed)
        own = subject_terms(change["setting"]) if change else ()
        if not move.aside and (old := tuple(t for t in move.terms if t in repeated and t not in own)):
            clauses.append(Clause(canonical(old)[:MAX_TERMS], " ".join(old), Role.RESTATED))
            move = replace(move, terms=tuple(term for term in move.terms if term not in old))
            move = replace(move, text=" ".join(w for w in move.text.split() if w not in restated))
        if move.terms:
            clauses.append(_clause(move, change))
    clauses += filter(None, map(_clause_of_change, unnamed))
    if not any(clause.role == Role.HEAD for clause in clauses):  # a rerun of what was kept
        clauses = [c._replace(role=Role.HEAD) if c.role == Role.RESTATED else c for c in clauses]
    return Wording(tuple(sorted(dict.fromkeys(clauses), key=lambda clause: clause.role))[:MAX_CLAUSES])


def wording_of_item(item: Mapping[str, Any]) -> Wording:
    """Of an experiment or an attempt. One that an earlier version filed has only its title."""
    idea = item.get("idea") or {}
    return wording_of(idea.get("text", item["title"]), item.get("changes") or (), idea.get("restated", ()))


def direction_of(change: SettingChange) -> int:
    before, after = amount(change["before"]), amount(change["after"])
    if before is not None and after is not None:
        return way(before, after)
    return -1 if after == 0 else SWITCHES.get(value_key(change["after"] or ""), 0)


def _take_change(move: Move, changes: list[SettingChange]) -> SettingChange | None:
    """The change that this move tells of, taken out of `changes`."""
    said = f" {setting_key(move.change.setting)}" if move.change else ""
    for change in changes:
        if said.endswith(f" {setting_key(change['setting'])}"):
            changes.remove(change)
            return change
    return None


def _clause(move: Move, change: SettingChange | None) -> Clause:
    direction = move.direction or (direction_of(change) if change else 0)
    off = move.after == 0
    terms = canonical(move.terms)[:MAX_TERMS]
    terms = as_a_subject(terms) if direction or move.change else terms
    return Clause(
        terms,
        _phrase(_VALUES.sub(" ", move.text), -1 if off else direction, off),
        Role.ASIDE if move.aside else Role.HEAD,
        -1 if off else direction,
        off,
        direction > 0 and not move.before and not ON.isdisjoint(re.findall(r"\w+", move.text.lower())),
        frozenset(canonical(tuple(t for t in move.terms if t in move.given_up))).intersection(terms),
        change["setting"] if change else move.change.setting if move.change else None,
        move.names.intersection(terms),
    )


def _clause_of_change(change: SettingChange) -> Clause | None:
    setting, before, after = change["setting"], change["before"], change["after"]
    direction = direction_of(change)
    off = amount(after) == 0 or SWITCHES.get(value_key(after or "")) == -1
    # A value that is a word is part of the idea: "optimizer adamw -> lion".
    old, new = (
        value[:80] if value and amount(value) is None and value_key(value) not in SWITCHES else ""
        for value in (before, after)
    )
    terms = as_a_subject(canonical_terms(f"{setting} {new} {old}")[:MAX_TERMS])
    given_up = frozenset(canonical_terms(old)).difference(canonical_terms(f"{setting} {new}"))
    phrase = _phrase(f"{setting} {new}", direction, off)
    on = SWITCHES.get(value_key(after or "")) == 1
    clause = Clause(terms, phrase, Role.HEAD, direction, off, on, given_up.intersection(terms), setting)
    return clause if terms else None


def _phrase(text: str, direction: int, off: bool) -> str:
    words = text.split()
    if direction and DIRECTIONS.keys().isdisjoint(re.findall(r"\w+", text.lower())):
        words.insert(0, "remove" if off else "increase" if direction > 0 else "decrease")
    return " ".join(words)
