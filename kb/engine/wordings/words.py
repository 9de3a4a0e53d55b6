"""The terms of numbered wordings, and how far each wording shares those of a question."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.changes import wording as marks
from kb.changes.wording import ASIDE, IN, OUT, REPLACED, SETTING, Clause, Wording
from kb.engine.wordings.vectors import Numbers
from kb.text.names import LIGHT, NEAR, WELL_KNOWN, Names

Mask = NDArray[np.bool_]
Features = dict[str, NDArray[Any]]
# By a question's term: the ids of what may stand for it, and how surely.
Spellings = dict[str, dict[int, float]]

MAX_TERMS = 20  # of one wording of a question
SLIGHT = 0.3  # what a word like "size" weighs, beside one that names the idea
IN_PASSING = 0.5  # what commentary weighs, beside what the description is about
UNSEEN = 300  # rarity is counted as if there were this many more wordings: among five, no word is common
MOSTLY, FAINTLY = 0.8, 0.5  # how surely a term stands for another
SHORTEST_PART = 3
TERSE = 3  # terms
# A terse question names a longer clause if its words are this RARE, and are this PART of the clause.
RARE, PART = 0.7, 0.24
# A wording of the same idea holds ENOUGH of a question's words, or as much as SEVERAL rare ones.
ENOUGH, SEVERAL = 0.4, 2

_MARKS = [role + way for role in marks.ROLES for way in marks.WAYS]
_ROLE, _WAY = np.array([list(mark) for mark in _MARKS]).T


class Shared(NamedTuple):
    numbers: Numbers  # the wordings that hold some of the question's terms
    # Of its closest clause, beside the clause of the question that this answers:
    #   rare        how many of the question's words it holds, rare ones counting for more
    #   focused     the share of its own words that the question holds
    #   anywhere    the share of the whole question's words that the whole wording holds
    #   agrees, opposes   they go the same way; they go opposite ways
    #   lesser      one removes what the other only lowers
    #   undirected  only one of the two says which way a setting goes
    #   aside       one of the two is commentary
    #   identical   they name the same things
    #   partial     the whole wording holds few of the question's words, and lacks most
    #   rival       they name different things, such as read timeout and write timeout
    features: Features
    held: NDArray[Any]  # by term and wording: the term's share of the question, where the wording holds it


class Words:
    def __init__(self) -> None:
        self.count = 0
        self._ids: defaultdict[str, int] = defaultdict(count(len(_MARKS)).__next__, zip(_MARKS, count()))
        self._sorted: list[str] = []
        self._weights = np.zeros(0)  # by id
        # By token. One pass over them all is quick enough to need no postings.
        self._token = self._clause = np.zeros(0, np.intp)
        # By clause. Its noun is its last weighty term: `warmup` in "momentum warmup".
        self._mark = self._wording = self._noun = np.zeros(0, np.intp)
        self._weight = np.zeros(0)

    def extend(self, wordings: Sequence[Wording]) -> None:
        split = [wording.split() for wording in wordings]
        tokens = np.array([self._ids[token] for some in split for token in some], np.intp)
        terms = list(islice(reversed(self._ids), len(self._ids) - len(self._weights)))[::-1]
        self._sorted = sorted(self._sorted + terms)
        self._weights = np.append(self._weights, [SLIGHT if term in LIGHT else 1 for term in terms])
        is_mark = tokens < len(_MARKS)
        mark, tokens, clause = tokens[is_mark], tokens[~is_mark], np.cumsum(is_mark)[~is_mark] - 1
        noun, is_weighty = np.zeros_like(mark), self._weights[tokens] == 1
        noun[clause[is_weighty]] = tokens[is_weighty]
        wording = np.repeat(np.arange(len(split)), [len(some) for some in split])[is_mark]
        self._token = np.append(self._token, tokens)
        self._clause = np.append(self._clause, clause + len(self._mark))
        self._mark, self._noun = np.append(self._mark, mark), np.append(self._noun, noun)
        self._wording = np.append(self._wording, wording + self.count)
        self._weight = np.append(self._weight, np.bincount(clause, self._weights[tokens], len(mark)))
        self.count += len(split)

    def shared(self, questions: Sequence[Sequence[Clause]], visible: Mask, names: Names) -> list[Shared]:
        """Only visible wordings are counted, so a folder that the asker may not read changes nothing."""
        spelled = [self._spellings(clauses, names) for clauses in questions]
        wanted = np.zeros(len(self._ids), bool)
        wanted[[other for spellings in spelled for others in spellings.values() for other in others]] = True
        hits = np.flatnonzero(wanted[self._token])
        hits = hits[visible[self._wording[self._clause[hits]]]]
        total = int(np.count_nonzero(visible))
        return [self._shared(*question, hits, total) for question in zip(questions, spelled, strict=True)]

    def _spellings(self, clauses: Sequence[Clause], names: Names) -> Spellings:
        terms = dict.fromkeys(term for clause in clauses for term in clause.terms)
        found: Spellings = {term: {} for term in islice(terms, MAX_TERMS)}
        for clause in clauses:
            for term, other, strength in self._alike(tuple(t for t in clause.terms if t in found), names):
                if (known := self._ids.get(other)) is not None:
                    found[term][known] = max(strength, found[term].get(known, 0))
        return found

    def _alike(self, terms: tuple[str, ...], names: Names) -> Iterator[tuple[str, str, float]]:
        for term in terms:
            yield term, term, 1
            yield from ((term, other, FAINTLY) for other in NEAR.get(term, ()))
            if len(term) >= SHORTEST_PART and not term[-1].isdigit():  # `opt` and `optimizer`
                longer = self._sorted[bisect_left(self._sorted, term) : bisect_left(self._sorted, f"{term}~")]
                for other in (*longer, *(term[:end] for end in range(SHORTEST_PART, len(term)))):
                    part, whole = sorted([term, other], key=len)
                    is_long = len(part) > SHORTEST_PART or whole[len(part) :].isdigit()
                    # `batch` is not short for `batchnorm`.
                    yield term, other, MOSTLY if is_long and whole not in WELL_KNOWN else FAINTLY
        for name, alias in names.within(terms):
            yield from ((term, other, 1) for term in name for other in alias if other not in name)

    def _shared(self, asked: Sequence[Clause], spellings: Spellings, hits: Numbers, total: int) -> Shared:
        terms, ids = list(spellings), sorted({other for others in spellings.values() for other in others})
        asked = [clause for clause in asked if not spellings.keys().isdisjoint(clause.terms)]
        column = np.full(len(self._ids), -1)
        column[ids] = range(len(ids))
        hits = hits[column[self._token[hits]] >= 0]
        tokens, owner = self._token[hits], self._clause[hits]
        table = np.array([[others.get(one, 0) for one in ids] for others in spellings.values()], np.float32)
        by_hit, starts = table[:, column[tokens]], _starts(owner)
        clauses, strength = owner[starts], np.maximum.reduceat(by_hit, starts, axis=1)  # by term and clause
        firsts = _starts(self._wording[clauses])
        held = np.maximum.reduceat(strength, firsts, axis=1)  # by term and wording

        rarity = np.log1p((total + UNSEEN) / ((held > FAINTLY).sum(axis=1) + 2)) / np.log1p(
            (total + UNSEEN) / 2
        )
        holds = np.array([[term in clause.terms for term in terms] for clause in asked])
        is_weighty = np.array([term not in LIGHT and len(term) > 1 for term in terms])
        own = holds * rarity * np.where(is_weighty, 1, SLIGHT)  # by asked clause and term
        voice = np.array([IN_PASSING if clause.role in (ASIDE, REPLACED) else 1 for clause in asked])
        # However long its commentary is, it weighs no more than what a question is about.
        main = own[voice == voice.max()].sum(axis=1).max()
        own = own * np.minimum(1, main / own.sum(axis=1, keepdims=True))
        shares = (own * voice[:, None] ** 2).max(axis=0)
        # A match on a lesser clause of the question says less.
        voice = voice * np.sqrt(own.sum(axis=1) / main)
        matched = np.einsum("at,tc->ac", own, strength)
        used = np.add.reduceat(
            (np.einsum("at,th->ah", holds, by_hit) > 0) * self._weights[tokens], starts, axis=1
        )
        focused = used / self._weight[clauses]
        covered = matched * (voice / own.sum(axis=1))[:, None]
        fit = covered * (1 + focused) * np.where(_ROLE == ASIDE, IN_PASSING, 1)[self._mark[clauses]]

        # From here on there is one value for each wording: that of its closest pair of clauses.
        closest = fit.max(axis=0)
        most = np.repeat(np.maximum.reduceat(closest, firsts), np.diff(firsts, append=len(clauses)))
        theirs = np.flatnonzero(closest == most)
        theirs = theirs[_starts(self._wording[clauses[theirs]])]
        ours, clauses, strength = fit[:, theirs].argmax(axis=0), clauses[theirs], strength[:, theirs]
        named = (holds & (is_weighty | ~(holds & is_weighty).any(axis=1, keepdims=True)))[ours].T
        least = np.where(named, strength, 1).min(axis=0)  # how surely it holds every name of the question
        they_name_more = self._weight[clauses] - used[ours, theirs] > 0.999
        pair = (
            np.array([_MARKS.index(c.role + c.way) for c in asked])[ours] * len(_MARKS) + self._mark[clauses]
        )
        features = {name: table.take(pair) for name, table in _BY_MARKS.items()}
        noun = self._noun[clauses]  # "CACHE_TTL 60 -> 300" does not put a cache in
        sets_a_part = (_ROLE == SETTING)[self._mark[clauses]] & (noun > 0) & (column[noun] < 0)
        tunes_a_part = features.pop("moves") & sets_a_part
        # A short question has no word to spare: "leaky ReLU" is not ReLU, nor "RoPE base" RoPE.
        is_terse = (holds & is_weighty).sum(axis=1)[ours] <= TERSE
        is_another = (least == 0) & (is_terse | (features.pop("settings") & they_name_more))
        is_another |= (named * strength).max(axis=0) <= FAINTLY  # "wider layers" is not depth
        is_rare = matched[ours, theirs] >= RARE * holds.sum(axis=1)[ours]
        is_telling = is_terse & is_rare & (focused[ours, theirs] >= PART) & ~sets_a_part
        is_few = np.einsum("t,tw->w", own.max(axis=0), held) < SEVERAL
        held = held * (shares / shares.sum())[:, None]
        features |= {
            "rare": np.log1p(matched[ours, theirs]),
            "focused": focused[ours, theirs],
            "anywhere": held.sum(axis=0),
            "identical": (least == 1) & (voice[ours] > 0.999) & (~they_name_more | is_telling),
            "partial": is_few & (held.sum(axis=0) < ENOUGH),
            "rival": is_another | tunes_a_part | (features.pop("removes") & they_name_more),
        }
        return Shared(self._wording[clauses], features, held)


def _by_marks() -> dict[str, Mask]:
    """What follows from the marks alone of an asked clause, by row, and of a past one."""
    direction = np.array([marks.DIRECTION[way] for way in _WAY])
    ours, theirs, we_remove, they_remove = direction[:, None], direction, (_WAY == OUT)[:, None], _WAY == OUT
    we_name = (ours == 0) | (_WAY == IN)[:, None]
    is_setting, is_moved = (_ROLE == SETTING) | (direction != 0), np.isin(_WAY, (marks.UP, marks.DOWN))
    aside = np.isin(_ROLE, (ASIDE, REPLACED))[:, None] | (_ROLE == ASIDE)
    return {
        "aside": aside,
        "agrees": (ours * theirs > 0) & (we_remove == they_remove) & ~(we_name & is_moved),
        "opposes": (ours * theirs < 0) | ((ours * theirs == 0) & (we_remove != they_remove) & ~aside),
        "undirected": (is_moved[:, None] & (theirs == 0))
        | (((_ROLE == SETTING) & (theirs == 0))[:, None] & is_moved),
        # A setting that went to 0 was lowered too, but a thing that was removed in words was not.
        "lesser": (ours < 0) & (theirs < 0) & (we_remove != they_remove) & (we_remove | (_ROLE != SETTING)),
        "moves": np.tile(is_moved, (len(_MARKS), 1)),
        "removes": (_ROLE == SETTING)[:, None] & they_remove & (_ROLE != SETTING),
        "settings": is_setting[:, None] & is_setting,
    }


_BY_MARKS = _by_marks()


def _starts(ascending: Numbers) -> Numbers:
    return np.flatnonzero(np.diff(ascending, prepend=-1))
