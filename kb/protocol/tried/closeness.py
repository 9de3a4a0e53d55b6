"""How close a past idea is to the one asked about, and whether it goes the same way."""

import math
from typing import NamedTuple

from kb.protocol.search import Statistics
from kb.protocol.tried.ideas import Idea, Move, terms_in
from kb.protocol.tried.spellings import Pair, alike
from kb.protocol.tried.values import same, way

# What a match counts for when it is indirect: in an aside, in what was given up, or only by abbreviation.
INDIRECT = 0.6
# What each agreement, of a value or of the direction, adds to a try's place among the close ones.
AGREEMENT = 0.15
LONGEST_SETTING = 4  # terms
FAM = 1
REST = 0.5
OVER = 0.3
LEN = 0.1
SH = 0.5
PREC = 0.5
RIVAL = 0.6
ELSE = 0.36


class Closeness(NamedTuple):
    score: float = 0  # from 0 to 1: whether it is the same idea
    opposite: bool = False
    rank: float = 0  # orders the close ones: values, direction and the rest of both texts count too


class Question:
    """An idea to compare past ones with. `statistics` must cover the terms of them all."""

    def __init__(self, idea: Idea, statistics: Statistics) -> None:
        self.idea = idea
        self.terms = terms_in(idea)
        self.unheard = {term for term in self.terms if not statistics.holding[term]}
        self.rarity = {
            term: _rarity(term, holding, statistics.documents) for term, holding in statistics.holding.items()
        }
        heaviest = max((self._weight(move) for move in idea if not move.aside), default=0)
        # A match on a lesser clause of the question says less.
        self.shares = [
            min(1, self._weight(move) / heaviest) ** SH * (INDIRECT if move.aside else 1) for move in idea
        ]

    def closeness(self, past: Idea) -> Closeness:
        """That of the two closest moves."""
        elsewhere = terms_in(past)
        matches = []
        for move, share in zip(self.idea, self.shares, strict=True):
            compared = (
                self._compare(move, other, pairs, elsewhere)
                for other in past
                if (pairs := alike(move.terms, other.terms))
            )
            if match := max(compared, key=lambda one: one.rank, default=None):
                matches.append(Closeness(match.score * share, match.opposite, match.rank * share))
        if not matches:
            return Closeness()
        best, *rest = sorted(matches, key=lambda one: -one.rank)
        also = sum(one.rank for one in rest if not one.opposite) / len(self.idea)
        overlap = sum(self.rarity[t] for t in self.terms & elsewhere) / sum(
            self.rarity[t] for t in self.terms
        )
        # A try that changed one thing says more about it than one that changed five.
        changes = sum(not move.aside for move in past)
        return best._replace(rank=(best.rank + REST * also + OVER * overlap) / changes**LEN)

    def _compare(self, asked: Move, past: Move, pairs: set[Pair], elsewhere: set[str]) -> Closeness:
        found, used = {one for one, _ in pairs}, {other for _, other in pairs}
        covered = self._weight(asked, found) + ELSE * self._weight(asked, elsewhere - found)
        covered /= self._weight(asked)
        focused = self._weight(past, used) / self._weight(past)
        # Words that no try has used are the mark of an idea from another field.
        familiar = 1 - len(self.unheard - found) / len(self.terms)
        score = covered * (1 - PREC + PREC * focused) * familiar**FAM

        values = same(asked.before, past.before) + same(asked.after, past.after)
        # "Read timeout" and "write timeout" are two settings, unless their values say otherwise.
        rivals = found != set(asked.terms) and used != set(past.terms) and not values
        if rivals and _is_setting(asked) and _is_setting(past):
            score *= RIVAL
        if past.aside:
            score *= INDIRECT
        if all(one != other for one, other in pairs):
            score *= INDIRECT

        heading = self._heading(asked, past, pairs)
        agreements = values + abs(heading) + abs(asked.direction * past.direction)
        return Closeness(score, heading < 0, score * (1 + AGREEMENT * agreements))

    def _heading(self, asked: Move, past: Move, pairs: set[Pair]) -> int:
        """1 when two moves go the same way, -1 when they go opposite ways, 0 when their words don't tell."""
        crossed = {one for one, other in pairs if (one in asked.given_up) != (other in past.given_up)}
        straight = {one for one, _ in pairs} - crossed
        if sum(map(self.rarity.__getitem__, crossed)) > sum(map(self.rarity.__getitem__, straight)):
            return -1
        if asked.direction and past.direction:
            return asked.direction * past.direction
        if (asked.after == 0) != (past.after == 0):
            return -1  # one takes away what the other names
        if same(asked.after, past.after):
            return 1
        return (asked.direction or _way_from(past, asked)) * (past.direction or _way_from(asked, past))

    def _weight(self, move: Move, among: set[str] | None = None) -> float:
        return sum(
            self.rarity[term] * (INDIRECT if term in move.given_up else 1)
            for term in move.terms
            if among is None or term in among
        )


def _rarity(term: str, holding: int, documents: int) -> float:
    """Inverse document frequency, flattened in a store too small for its counts to mean much."""
    return math.log(1 + (documents + 10) / (holding + 1)) * (0.25 if len(term) == 1 else 1)


def _is_setting(move: Move) -> bool:
    return (move.after is not None or move.direction != 0) and len(move.terms) <= LONGEST_SETTING


def _way_from(known: Move, bare: Move) -> int:
    """A bare `size=20` is taken to start where the other move did."""
    return 0 if known.before is None or bare.after is None else way(known.before, bare.after)
