"""One name for each thing, whatever its writers call it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from kb.text import vocabulary
from kb.text.subjects import Terms, subject_terms, words_apart
from kb.text.terms import query_terms

_LONGEST_SPELLING = 4  # terms
_OPTIONAL_ENDINGS = query_terms("size ratio value")


def _spellings() -> dict[Terms, str]:
    lines = [line.split(",") for line in vocabulary.SAME.strip().splitlines()]
    return {subject_terms(name): subject_terms(names[0])[0] for names in lines for name in names}


_SPELLINGS = _spellings()
WELL_KNOWN = frozenset(_SPELLINGS.values())


@lru_cache(maxsize=1 << 15)
def canonical(terms: Terms) -> Terms:
    """`terms` with each well-known name in its one spelling: "learning rate" becomes `lr`."""
    found, place = [], 0
    while place < len(terms):
        lengths = range(min(_LONGEST_SPELLING, len(terms) - place), 0, -1)
        length = next((n for n in lengths if terms[place : place + n] in _SPELLINGS), 1)
        found.append(_SPELLINGS.get(terms[place : place + length], terms[place]))
        place += length
    return tuple(dict.fromkeys(found))


def canonical_terms(text: str) -> Terms:
    return canonical(subject_terms(text))


LIGHT = frozenset(term for word in vocabulary.LIGHT.split() for term in canonical_terms(word))


def as_a_subject(terms: Terms) -> Terms:
    """`terms` as all that a change names."""
    return tuple(vocabulary.ALONE.get(term, term) for term in terms) if LIGHT.issuperset(terms) else terms


def _near() -> dict[str, set[str]]:
    near = defaultdict(set)
    for line in vocabulary.NEAR.strip().splitlines():
        terms = canonical(tuple(query_terms(line)))
        for term in terms:
            near[term].update(set(terms) - {term})
    return dict(near)


NEAR = _near()


@lru_cache(maxsize=1 << 15)
def setting_key(setting: str) -> str:
    """The same for `MATRIX_LR`, `matrixLr` and "matrix learning rate"."""
    # Not `subject_terms`, which leaves out the words that tell "lower limit" from "higher limit".
    terms = as_a_subject(canonical(tuple(query_terms(words_apart(setting)))))
    if len(terms) > 1 and terms[-1] in _OPTIONAL_ENDINGS:
        terms = terms[:-1]
    return " ".join(terms) or setting.casefold()


class Names:
    """Which settings are one. `aliases` are lists of names, and lists that share a name are joined."""

    def __init__(self, aliases: Iterable[Sequence[str]] = ()) -> None:
        self._groups: dict[str, dict[str, str]] = {}  # by key: each name of its group, by that name's key
        for names in aliases:
            group: dict[str, str] = {}
            for name in names:
                group |= self._groups.get(setting_key(name), {setting_key(name): name})
            self._groups.update(dict.fromkeys(group, group))

    def key(self, setting: str) -> str:
        """The same for every spelling and alias of a setting."""
        return min(self.keys(setting))

    def keys(self, setting: str) -> list[str]:
        """The `setting_key` of each of its names."""
        return list(self._groups.get(setting_key(setting), [setting_key(setting)]))

    def aliases(self, setting: str) -> list[str]:
        """Its other names, as the owner or a log wrote them."""
        own = setting_key(setting)
        return [name for key, name in self._groups.get(own, {}).items() if key != own]

    def within(self, terms: Terms) -> Iterable[tuple[Terms, Terms]]:
        """Each name that `terms` hold, with each other name of that setting."""
        for key, names in self._groups.items():
            name = canonical_terms(names[key])
            if name and set(name) <= set(terms):
                yield from ((name, canonical_terms(other)) for other in self.aliases(names[key]))
