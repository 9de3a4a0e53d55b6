"""Where a query's words are in a text. Plain text and offsets: whoever shows it does the escaping."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import NamedTuple

from kb.engine.search.rule import query_words
from kb.protocol.text import one_line
from kb.text.terms import PIECE, is_unspaced, query_terms, token_terms

EXCERPT_LENGTH = 240
_MAX_PLACES = 200  # of one word: a page of nothing but that word must not be slow


@dataclass(frozen=True)
class Excerpt:
    text: str
    marks: tuple[tuple[int, int], ...]  # start and end in `text`, in order and apart

    def parts(self) -> list[tuple[str, bool]]:
        """The text in pieces, each with whether it is marked."""
        edges = [0, *(edge for mark in self.marks for edge in mark), len(self.text)]
        pieces = [(self.text[edges[n] : edges[n + 1]], n % 2 == 1) for n in range(len(edges) - 1)]
        return [(text, marked) for text, marked in pieces if text]


class _Place(NamedTuple):
    start: int
    end: int
    word: str


class Marker:
    """Marks what made a text match `query`: its words as typed or, when `ranked`, any form of its terms."""

    def __init__(self, query: str, *, ranked: bool = False) -> None:
        self.ranked = ranked
        terms = query_terms(query) if ranked else []
        self._terms = {term for term in terms if not is_unspaced(term)}
        self._literals = set(terms) - self._terms if terms else set(query_words(query))

    def mark(self, text: str) -> Excerpt:
        """All of `text`."""
        return Excerpt(text, _joined((place.start, place.end) for place in self._places(text)))

    def excerpt(self, text: str, length: int = EXCERPT_LENGTH) -> Excerpt:
        """Up to `length` characters on one line, from where most of the query's words are."""
        text = one_line(text)
        if len(text) <= length:
            return self.mark(text)
        room = length - len("……")
        lead = room // 5
        anchor = _richest(self._places(text), room - lead)
        start = max(min(anchor - lead, len(text) - room), 0)
        end = start + room
        # Cut between words, in scripts that have spaces.
        if start and (space := text.find(" ", start - 1, min(anchor, start + lead))) >= 0:
            start = space + 1
        if end < len(text) and (space := text.rfind(" ", end - lead, end + 1)) >= 0:
            end = space
        return self.mark(("…" if start else "") + text[start:end] + ("…" if end < len(text) else ""))

    def _places(self, text: str) -> list[_Place]:
        return sorted([*self._literal_places(text), *self._term_places(text)])

    def _literal_places(self, text: str) -> Iterator[_Place]:
        if not self._literals:
            return
        folded = text.casefold()
        # Where each character ends once folded, since ß becomes ss.
        same_length = len(folded) == len(text)
        ends = range(1, len(text) + 1) if same_length else list(accumulate(len(c.casefold()) for c in text))
        for word in self._literals:
            for found in islice(re.finditer(re.escape(word), folded), _MAX_PLACES):
                yield _Place(bisect_right(ends, found.start()), bisect_left(ends, found.end()) + 1, word)

    def _term_places(self, text: str) -> Iterator[_Place]:
        for piece in PIECE.finditer(text) if self._terms else ():
            for term in self._terms.intersection(token_terms(piece.group())):
                yield _Place(piece.start(), piece.end(), term)


def _richest(places: list[_Place], width: int) -> int:
    """The start of the first stretch of `width` characters with the most distinct words."""
    starts = [place.start for place in places]

    def distinct(first: int) -> int:
        return len({place.word for place in places[first : bisect_left(starts, starts[first] + width)]})

    return starts[max(range(len(places)), key=distinct)] if places else 0


def _joined(marks: Iterable[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    joined: list[tuple[int, int]] = []
    for start, end in marks:
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return tuple(joined)
