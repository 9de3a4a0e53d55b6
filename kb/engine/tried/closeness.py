"""How close a past idea is to the one asked about, and whether it goes the same way."""

import math
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from kb.engine.search import Statistics
from kb.engine.tried.ideas import Idea, Move, terms_in
from kb.engine.tried.spellings import SHORTEST_PART, Pair, alike
from kb.engine.tried.values import same, way

# What a match keeps for each doubt about it, such as standing in an aside.
DOUBT = 0.5
# What it gains for each agreement, such as the same new value.
AGREEMENT = 0.25
# A small store lacks most words, whatever their field. At this many items, a lack counts by half.
HALF_HEARD = 500
LONGEST_SETTING = 4  # terms


class Closeness(NamedTuple):
    score: float = 0  # from 0 to 1: whether it is the same idea
    opposite: bool = False
    rank: float = 0  # orders the close ones: direction and the other clauses of both ideas count too


class Question:
    """An idea to compare past ones with. `statistics` must cover the terms of them all."""

    def __init__(self, idea: Idea, statistics: Statistics) -> None:
        self.idea = idea
        self.statistics = statistics
        self.mentions = Counter(term for move in idea for term in move.terms)
        self.unheard = {term for term in terms_in(idea) if not statistics.holding[term]}
        self.breadth = statistics.documents / (statistics.documents + HALF_HEARD)
        heaviest = max((self._weight(move) for move in idea if not move.aside), default=0)
        # A match on a lesser clause of the question says less.
        self.shares = [
            math.sqrt(min(1, self._weight(move) / heaviest)) * (DOUBT if move.aside else 1) for move in idea
        ]

    def closeness(self, past: Idea) -> Closeness:
        """That of the two closest moves."""
        matches = []
        for move, share in zip(self.idea, self.shares, strict=True):
            compared = (
                self._compare(move, other, pairs)
                for other in past
                if (pairs := alike(move.terms, other.terms))
            )
            if match := max(compared, key=lambda one: one.rank, default=None):
                matches.append(Closeness(match.score * share, match.opposite, match.rank * share))
        if not matches:
            return Closeness()
        best, *rest = sorted(matches, key=lambda one: -one.rank)
        also = sum(one.rank for one in rest if not one.opposite) / len(self.idea)
        # A try that changed one thing says a little more about it than one that changed five.
        changes = sum(not move.aside for move in past)
        return best._replace(rank=(best.rank + also) / changes**0.1)

    def _compare(self, asked: Move, past: Move, pairs: set[Pair]) -> Closeness:
        found, used = {one for one, _ in pairs}, {other for _, other in pairs}
        covered = self._weight(asked, found) / self._weight(asked)
        focused = self._weight(past, used) / self._weight(past)
        # Words that no try has used are the mark of an idea from another field.
        familiar = 1 - self.breadth * len(self.unheard - found) / len(self.mentions)
        values = same(asked.before, past.before) + same(asked.after, past.after)

        # "Read timeout" and "write timeout" are two settings, however much they share.
        rivals = _names_another(asked, found) and _names_another(past, used)
        # Some two words have any two initials.
        chance = len(found) < len(asked.terms) and all(
            one != other and min(len(one), len(other)) <= SHORTEST_PART for one, other in pairs
        )
        # One everyday word out of several is no more than a common topic.
        lone = (
            len(found) == 1
            and len(asked.terms) > 2
            and len(used) < len(past.terms)
            and not (values or found <= asked.names)
        )
        doubts = (
            past.aside
            + lone
            + rivals * (1 if same(asked.after, past.after) else 2)
            + chance * (0 if values else 2)
        )
        score = covered * (1 + focused) / 2 * familiar * DOUBT**doubts * (1 + AGREEMENT * values)

        heading = self._heading(asked, past, pairs)
        agreements = abs(heading) + (_is_setting(asked) == _is_setting(past))
        return Closeness(min(1, score), heading < 0, score * (1 + AGREEMENT * agreements))

    def _heading(self, asked: Move, past: Move, pairs: set[Pair]) -> int:
        """1 when two moves go the same way, -1 when they go opposite ways, 0 when their words don't tell."""
        crossed = {one for one, other in pairs if (one in asked.given_up) != (other in past.given_up)}
        straight = {one for one, _ in pairs} - crossed
        if sum(map(self._rarity, crossed)) > sum(map(self._rarity, straight)):
            return -1  # one puts in what the other replaces
        if asked.direction and past.direction:
            return asked.direction * past.direction
        if (asked.after == 0) != (past.after == 0):
            return -1  # one takes away what the other names
        if same(asked.after, past.after):
            return 1
        return (asked.direction or _way_from(past, asked)) * (past.direction or _way_from(asked, past))

    def _weight(self, move: Move, among: Collection[str] | None = None) -> float:
        return sum(
            self._rarity(term) * (DOUBT if term in move.given_up else 1)
            for term in move.terms
            if among is None or term in among
        )

    def _rarity(self, term: str) -> float:
        """Inverse document frequency, flattened in a store too small for its counts to mean much."""
        rarity = math.log(1 + (self.statistics.documents + 10) / max(self.statistics.holding[term], 2))
        # What a long question keeps coming back to is its subject. A lone letter is hardly a word.
        return rarity * (1 + math.log(self.mentions.get(term, 1))) * (DOUBT**2 if len(term) == 1 else 1)


def _is_setting(move: Move) -> bool:
    return (move.after is not None or move.direction != 0) and len(move.terms) <= LONGEST_SETTING


def _names_another(move: Move, shared: set[str]) -> bool:
    """Whether it moves a setting whose name starts or ends in a word of its own."""
    return _is_setting(move) and not {move.terms[0], move.terms[-1]} <= shared


def _way_from(known: Move, bare: Move) -> int:
    """A bare `size=20` is taken to start where the other move did."""
    return 0 if known.before is None or bare.after is None else way(known.before, bare.after)
