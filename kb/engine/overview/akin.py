"""Names that may mean one setting, such as "batch" and "total batch size". They only hold claims back."""

from collections.abc import Sequence
from functools import lru_cache
from weakref import WeakKeyDictionary

from kb.changes.wording import Wording, subjects_of, wording_of
from kb.engine.tried import RunTries
from kb.protocol.tries import Try
from kb.text.names import LIGHT, canonical_terms
from kb.text.values import value_key

Name = frozenset[str]  # its terms
_Won = tuple[Name, int, bool]  # what won, its direction, and whether the try's changes are unread

_won: WeakKeyDictionary[RunTries, tuple[list[Try], set[_Won]]] = WeakKeyDictionary()


@lru_cache(maxsize=1 << 12)
def telling_terms(setting: str) -> Name:
    return _telling(frozenset(canonical_terms(setting)))


def are_akin(one: Name, other: Name) -> bool:
    return bool(one and other) and (one <= other or other <= one)


def may_change(one: Try, setting: str, *, before: str | None = None, after: str | None = None) -> bool:
    """Whether its description may tell of a change to this setting, from and to these values if given."""
    if one.from_code:
        return False
    terms = telling_terms(setting)
    if one.rewrote or not one.changes:
        return any(are_akin(terms, said) for said, _ in _subjects(one.wordings[0]))
    return any(
        are_akin(terms, telling_terms(change["setting"]))
        and _may_equal(change["before"], before)
        and _may_equal(change["after"], after)
        for change in one.changes
    )


def may_have_won_in(idea: str, runs: Sequence[RunTries]) -> bool:
    """Whether the description of an untagged win may tell of the idea with this name."""
    # Unread words come with others that name nothing, so there the last word of a name is enough.
    last = [term for term in canonical_terms(idea) if term not in LIGHT][-1:]
    return any(
        (are_akin(terms, theirs) and direction * way >= 0)
        or (is_unread and direction * way > 0 and not theirs.isdisjoint(last))
        for terms, direction in _subjects(wording_of(idea))
        for run in runs
        for theirs, way, is_unread in _won_subjects(run)
    )


def _won_subjects(run: RunTries) -> set[_Won]:
    wins, subjects = _won.get(run, (None, set()))
    if wins is not run.wins:  # the run makes that list anew after each change
        described = (one for one in run.wins if not (one.is_tagged or one.from_code))
        subjects = {(*said, not one.changes) for one in described for said in _subjects(one.wordings[0])}
        _won[run] = run.wins, subjects
    return subjects


@lru_cache(maxsize=1 << 14)
def _subjects(wording: Wording) -> tuple[tuple[Name, int], ...]:
    return tuple((_telling(terms), direction) for terms, direction in subjects_of(wording))


def _telling(terms: Name) -> Name:
    return terms - LIGHT or terms


def _may_equal(one: str | None, other: str | None) -> bool:
    return one is None or other is None or value_key(one) == value_key(other)
