"""The ways in which two writers spell one name: `LR` and "learning rate", `grad_clip` and `gradclip`."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

SHORTEST_PART = 3
LONGEST_PART = 16
LONGEST_INITIALS = 4

# Such as `db` or `cfg`. Many words hold these letters, so it takes a shared word beside it.
_CONSONANTS = re.compile(r"[a-z][b-df-hj-np-tv-z]{1,3}")

Terms = tuple[str, ...]
Pair = tuple[str, str]


def alike(one: Terms, other: Terms) -> set[Pair]:
    """Each term of `one` with each term of `other` that it stands for, alone or with its neighbours."""
    # Most clauses have nothing in common, and this finds that out quickly.
    if not (any(map(_letters(other).__contains__, one)) or any(map(_letters(one).__contains__, other))):
        return set()
    return {*_shortenings(one, other), *((long, short) for short, long in _shortenings(other, one))}


def shorter_forms(terms: Terms) -> Iterator[str]:
    """What another writer may have put for `terms`, to look for beside them."""
    words = [term for term in terms if term.isascii()]
    for place in range(len(words)):
        joined = "".join(words[place : place + 2])[:LONGEST_PART]
        yield from (joined[:length] for length in range(SHORTEST_PART, len(joined) + 1))
        for length in range(2, LONGEST_INITIALS + 1):
            if len(run := words[place : place + length]) == length:
                yield _initials(run)


def initials_in(terms: Terms) -> Iterator[tuple[str, int]]:
    """The initials of each run of neighbours, and the place where it starts."""
    letters = _initials(terms)
    if letters.isascii():
        for length in range(2, LONGEST_INITIALS + 1):
            yield from ((letters[place : place + length], place) for place in range(len(terms) - length + 1))


def _shortenings(short: Terms, long: Terms) -> Iterator[Pair]:
    initials = _initials(long)
    for term in short:
        if term in long:
            yield term, term
        elif term.isascii() and len(term) > 1:
            meant = [word for word in long if word not in short and is_part(term, word)]
            meant += [word for two in pairwise(long) if joins(term, *two) for word in two]
            if len(term) <= LONGEST_INITIALS and (start := initials.find(term)) >= 0:
                meant += long[start : start + len(term)]
            if not meant and _CONSONANTS.fullmatch(term) and not set(short).isdisjoint(long):
                meant = [word for word in long if word not in short and re.match(".*".join(term), word)]
            yield from ((term, word) for word in meant)


@lru_cache(maxsize=1 << 15)
def _letters(terms: Terms) -> str:
    """A text that holds every shortening of `terms`."""
    return f"{''.join(terms)} {_initials(terms)}"


def _initials(words: Sequence[str]) -> str:
    return "".join(word[:1] for word in words)


def joins(word: str, first: str, second: str) -> bool:
    """The stemmer may cut more from a compound than from its last part."""
    return len(word) > len(first) + 1 and (first + second).startswith(word)


def is_part(part: str, word: str) -> bool:
    """`grad` of `gradient` and `line` of `cacheline`, but not `load` of `unload`."""
    if len(part) < SHORTEST_PART or (part[-1].isdigit() and word[-1].isdigit()):  # `int1` is not `int16`
        return False
    return word.startswith(part) or (word.endswith(part) and len(word) - len(part) > SHORTEST_PART)
