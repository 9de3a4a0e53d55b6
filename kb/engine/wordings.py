"""Every distinct wording of a store's tries and ideas, and the chance that each is the idea that is asked."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice, pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.changes.wording import (
    ASIDE,
    DIRECTION,
    IN,
    OUT,
    REPLACED,
    ROLES,
    SETTING,
    SUBJECT,
    WAYS,
    Clause,
    Wording,
    clauses_of,
)
from kb.engine import weights
from kb.engine.encoder import Vector
from kb.engine.vectors import Numbers, Vectors
from kb.text.names import LIGHT, MINOR, NEAR, Names

Mask = NDArray[np.bool_]
Scores = NDArray[np.floating[Any]]
Features = dict[str, NDArray[Any]]

# From these chances on, a try is tallied, or listed for the asker to judge.
SURE, PLAUSIBLE = 0.45, 0.02

MAX_ASKED = 6  # clauses of one wording
MAX_TERMS = 20
BY_MEANING = 150  # how many wordings are compared by meaning, of the nearest and of those with most words
SLIGHT = 0.35  # what an everyday word weighs, beside one that names the idea
IN_PASSING = 0.5  # what commentary weighs, beside what the description is about
UNSEEN = 300  # rarity is counted as if there were this many more wordings: among five, no word is common
SHORTEST_PART = 3

_MARKS = [role + way for role in ROLES for way in WAYS]
_ROLE, _WAY = (np.array([mark[place] for mark in _MARKS]) for place in (0, 1))
_DIRECTION = np.array([DIRECTION[way] for way in _WAY])


class Asked(NamedTuple):
    wording: Wording
    vector: Vector | None = None


class Closeness(NamedTuple):
    numbers: Numbers  # of wordings or ideas, ascending
    chance: Scores  # that it is the idea
    opposite: Mask  # it has the idea's subject, and goes the other way


class Wordings:
    """Not safe for threads: a question files the wordings that came since the last one."""

    def __init__(self) -> None:
        self._numbers: dict[Wording, int] = {}
        self._filed = 0
        self._vectors = Vectors()
        self._ids: defaultdict[str, int] = defaultdict(count().__next__)
        self._sorted: list[str] = []
        self._kinds = np.zeros(0, np.int8)  # by id: 0 for an everyday word, 1 for a light one, else 2
        for mark in _MARKS:
            self._ids[mark]
        # By token. One pass over them all is quick, and needs no postings.
        self._token, self._clause = np.zeros(0, np.intp), np.zeros(0, np.intp)
        # By clause: its mark, its wording, and what its terms weigh together.
        self._mark, self._wording, self._weight = np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0)
        self._subjects = np.zeros(0, np.intp)  # how many, by wording

    def __len__(self) -> int:
        return len(self._numbers)

    def number(self, wording: Wording) -> int:
        """Files it if it is new."""
        return self._numbers.setdefault(wording, len(self._numbers))

    def set_vectors(self, numbers: Numbers, matrix: NDArray[np.int8]) -> None:
        self._vectors.set(numbers, matrix)

    def unembedded(self) -> Numbers:
        return np.flatnonzero(~self._vectors.known(len(self)))

    def compare(self, asked: Sequence[Asked], *, visible: Mask, names: Names) -> Closeness:
        """`asked` is a question, then its other wordings. `visible` has a value for each wording."""
        numbers, each = self.features(asked, visible=visible, names=names)
        chance, opposite = _together([_chances(features) for features in each], len(numbers))
        kept = (chance >= PLAUSIBLE) | opposite
        return Closeness(numbers[kept], chance[kept], opposite[kept])

    def closest_ideas(
        self, asked: Sequence[Asked], *, ideas: Sequence[Sequence[int]], visible: Mask, names: Names
    ) -> Closeness:
        """For every one of `ideas`, each given as the numbers of its name and its other wordings."""
        found = self.idea_features(asked, ideas=ideas, visible=visible, names=names)
        opposite = found["against"] > 0
        chance = _logistic(found, weights.IDEAS if "meaning" in found else weights.IDEAS_BY_WORDS)
        return Closeness(np.arange(len(ideas)), np.where(opposite, _doubted(chance), chance), opposite)

    def idea_features(
        self, asked: Sequence[Asked], *, ideas: Sequence[Sequence[int]], visible: Mask, names: Names
    ) -> Features:
        owner = np.repeat(np.arange(len(ideas)), [len(idea) for idea in ideas])
        own = np.array([number for idea in ideas for number in idea], np.intp)
        among = np.zeros(len(self), bool)
        among[own] = True
        numbers, each = self.features(asked, visible=among, names=names)
        is_found = np.isin(own, numbers)
        owner, place = owner[is_found], np.searchsorted(numbers, own[is_found])

        def best(values: Scores) -> Scores:
            most = np.zeros(len(ideas))
            np.fmax.at(most, owner, values[place])
            return most

        scored = [_chances(features) for features in each]
        chance = np.mean([best(one) for one, _ in scored] or [np.zeros(len(ideas))], axis=0)
        turned = np.mean([best(one) for _, one in scored] or [np.zeros(len(ideas))], axis=0)
        found: Features = {"chance": chance, "against": (turned > chance) & (turned >= SURE)}
        if meanings := [best(features["meaning"]) for features in each if "meaning" in features]:
            found["meaning"] = np.mean(meanings, axis=0)
        return found | {
            f"{name}_behind": found[name].max(initial=0) - found[name] for name in found.keys() - {"against"}
        }

    def features(
        self, asked: Sequence[Asked], *, visible: Mask, names: Names
    ) -> tuple[Numbers, list[Features]]:
        """The wordings that share a word with the question or are near it, and `weights.FEATURES` of them.

        Only visible wordings are counted, so a folder that the asker may not read changes nothing.
        """
        self._file()
        visible = np.pad(visible, (0, len(self) - len(visible)))
        questions = [(c, one.vector) for one in asked if (c := clauses_of(one.wording)[:MAX_ASKED])]
        spelled = [self._spellings(clauses, names) for clauses, _ in questions]
        wanted = np.zeros(len(self._ids), bool)
        wanted[[other for terms in spelled for others in terms.values() for other in others]] = True
        hits = np.flatnonzero(wanted[self._token])
        hits = hits[visible[self._wording[self._clause[hits]]]]

        found = np.zeros(len(self), bool)
        found[self._wording[self._clause[hits]]] = True
        embedded = visible & self._vectors.known(len(self))
        near = [
            None if vector is None else self._vectors.nearest(vector, np.flatnonzero(embedded), BY_MEANING)
            for _, vector in questions
        ]
        for some in near:
            found[[] if some is None else some] = True
        numbers, place = np.flatnonzero(found), np.cumsum(found) - 1
        each = []
        for (clauses, vector), spellings, nearest in zip(questions, spelled, near, strict=True):
            features = self._by_words(clauses, spellings, hits, place, np.count_nonzero(visible))
            features["crowded"] = np.log(np.maximum(self._subjects[numbers], 1))
            if vector is not None and nearest is not None:
                wordy = np.flatnonzero(embedded[numbers] & (features["anywhere"] > 0))
                wordy = wordy[np.argsort(-features["anywhere"][wordy], kind="stable")[: 2 * BY_MEANING]]
                chosen = np.union1d(wordy, place[nearest])
                meaning = np.full(len(numbers), np.nan)
                meaning[chosen] = self._vectors.cosines(vector, numbers[chosen])
                features |= {
                    "meaning": meaning,
                    "meaning_behind": np.fmax.reduce(meaning, initial=0) - meaning,
                }
            each.append(features)
        return numbers, each

    def _file(self) -> None:
        if not (new := list(islice(reversed(self._numbers), len(self) - self._filed))[::-1]):
            return
        known = len(self._kinds)
        split = [wording.split() for wording in new]
        tokens = np.array([self._ids[token] for some in split for token in some], np.intp)
        terms = list(islice(reversed(self._ids), len(self._ids) - known))[::-1]
        self._sorted = sorted([*self._sorted, *terms])
        self._kinds = np.append(self._kinds, [0 if t in LIGHT else 1 if t in MINOR else 2 for t in terms])
        is_mark = tokens < len(_MARKS)
        marks, clause = tokens[is_mark], (np.cumsum(is_mark) - 1)[~is_mark]
        wording = np.repeat(np.arange(len(new)), [len(some) for some in split])[is_mark]
        tokens = tokens[~is_mark]
        weight = np.bincount(clause, self._weight_of(tokens, marks[clause]), len(marks))
        subjects = np.bincount(wording[np.isin(_ROLE, (SETTING, SUBJECT))[marks]], minlength=len(new))
        self._token, self._clause = (
            np.append(self._token, tokens),
            np.append(self._clause, clause + len(self._mark)),
        )
        self._mark, self._weight = np.append(self._mark, marks), np.append(self._weight, weight)
        self._wording = np.append(self._wording, wording + self._filed)
        self._subjects, self._filed = np.append(self._subjects, subjects), len(self)

    def _weight_of(self, tokens: Numbers, marks: Numbers) -> Scores:
        """In the name of a setting even an everyday word counts: "write timeout" is not "read timeout"."""
        return np.where(self._kinds[tokens] + (_ROLE == SETTING)[marks] >= 2, 1, _LIGHT)

    def _spellings(self, clauses: Sequence[Clause], names: Names) -> dict[str, dict[int, float]]:
        """For each term of a question, the ids of what others may have put for it, and how surely."""
        terms = list(dict.fromkeys(term for clause in clauses for term in clause.terms))[:MAX_TERMS]
        found: dict[str, dict[int, float]] = {term: {} for term in terms}
        for clause in clauses:
            for term, other, strength in self._alike(clause, names):
                if term in found and (known := self._ids.get(other)) is not None:
                    found[term][known] = max(strength, found[term].get(known, 0))
        return found

    def _alike(self, clause: Clause, names: Names) -> Iterator[tuple[str, str, float]]:
        for term in clause.terms:
            yield term, term, 1
            yield from ((term, other, 0.5) for other in NEAR.get(term, ()))
            if len(term) >= SHORTEST_PART and term.isascii() and not term[-1].isdigit():
                # `grad` and `gradient`
                after = self._sorted[(start := bisect_left(self._sorted, term)) : start + 200]
                longer = takewhile(lambda other: other.startswith(term), after)  # noqa: B023
                for other in (*longer, *(term[:end] for end in range(SHORTEST_PART, len(term)))):
                    yield term, other, 0.8 if min(len(term), len(other)) > SHORTEST_PART else 0.5
        for pair in pairwise(clause.terms):  # "grad clip" and `gradclip`
            yield from ((term, "".join(pair), 1) for term in pair)
        for name, alias in names.within(clause.terms):
            yield from ((term, other, 1) for term in name for other in alias if other not in name)

    def _by_words(
        self,
        asked: Sequence[Clause],
        spellings: Mapping[str, Mapping[int, float]],
        hits: Numbers,
        place: Numbers,
        total: int,
    ) -> Features:
        """`hits` are tokens, and `place` gives each wording's place in the features."""
        terms, size = list(spellings), int(place[-1]) + 1 if len(place) else 0
        ids = np.array(sorted({other for others in spellings.values() for other in others}), np.intp)
        column = np.full(len(self._ids), -1)
        column[ids] = np.arange(len(ids))
        hits = hits[column[self._token[hits]] >= 0]
        tokens, owner = self._token[hits], self._clause[hits]
        table = np.array(
            [[others.get(one, 0) for one in ids.tolist()] for others in spellings.values()], np.float32
        )
        by_hit = table[:, column[tokens]]  # how surely each hit stands for each term
        starts = _starts(owner)
        clauses = owner[starts]
        strength = np.maximum.reduceat(by_hit, starts, axis=1)  # by term and clause
        firsts = _starts(self._wording[clauses])
        held = np.maximum.reduceat(strength, firsts, axis=1)  # by term and wording

        uses = np.count_nonzero(held > 0.5, axis=1)
        rarity = np.log(1 + (total + UNSEEN) / (uses + 2)) / np.log(1 + (total + UNSEEN) / 2)
        holds = np.array([[term in clause.terms for term in terms] for clause in asked])
        asked = [clause for clause, some in zip(asked, holds, strict=True) if some.any()]
        holds = holds[holds.any(axis=1)]
        own = holds * rarity * [SLIGHT if term in MINOR or len(term) == 1 else 1 for term in terms]
        is_head = np.array([clause.role not in (ASIDE, REPLACED) for clause in asked])
        # A match on a lesser clause of the question says less.
        share = np.sqrt(np.minimum(1, own.sum(axis=1) / own[is_head | ~is_head.any()].sum(axis=1).max()))
        share *= np.where(is_head, 1, IN_PASSING)
        shares = (own * np.where(is_head, 1, IN_PASSING**2)[:, None]).max(axis=0)
        anywhere = np.einsum("t,tw->w", shares / shares.sum(), held)

        marks = self._mark[clauses]
        matched = np.einsum("at,tc->ac", own, strength)
        used = (np.einsum("at,th->ah", holds, by_hit) > 0) * self._weight_of(tokens, self._mark[owner])
        used = np.add.reduceat(used, starts, axis=1)
        covered, focused = matched * (share / own.sum(axis=1))[:, None], used / self._weight[clauses]
        fit = covered * (1 + focused) * np.where(_ROLE == ASIDE, IN_PASSING, 1)[marks]

        # From here on there is one value for each wording: that of its closest pair of clauses.
        closest = fit.max(axis=0)
        most = np.repeat(np.maximum.reduceat(closest, firsts), np.diff(firsts, append=len(clauses)))
        theirs = np.flatnonzero(closest == most)
        theirs = theirs[_starts(self._wording[clauses[theirs]])]
        ours, marks, strength = fit[:, theirs].argmax(axis=0), marks[theirs], strength[:, theirs]
        naming = np.array([[t not in (LIGHT if c.role == SETTING else MINOR) for t in terms] for c in asked])
        named, own = (holds & naming)[ours].T, own[ours].T
        they_name_more = self._weight[clauses[theirs]] - used[ours, theirs] > 0.999
        we_name_more = (named & (strength == 0)).any(axis=0)
        names_it = named.any(axis=0) & ~(named & (strength < 1)).any(axis=0) & (share[ours] == 1)
        pairs = np.array([_MARKS.index(clause.role + clause.way) for clause in asked])[ours], marks
        found = {name: table[pairs] for name, table in _BY_MARKS.items()}
        found |= {
            "rare": np.log1p(matched[ours, theirs]),
            "covered": covered[ours, theirs],
            "rarest": (own * strength).max(axis=0),
            "focused": focused[ours, theirs],
            "anywhere": anywhere,
            "missing": (own * (1 - held)).max(axis=0) / own.max(axis=0) - 1,
            "identical": (covered[ours, theirs] * focused[ours, theirs] > 0.999)
            | (names_it & ~they_name_more),
            "rival": found["settings"] & they_name_more & we_name_more,
            "wider": they_name_more,
            "narrower": we_name_more,
        }
        at = place[self._wording[clauses[firsts]]]
        features = {name: np.zeros(size, values.dtype) for name, values in found.items()}
        for name, values in found.items():
            features[name][at] = values
        return features | {"behind": anywhere.max(initial=0) - features["anywhere"]}


_LIGHT = 0.3


def _by_marks() -> dict[str, Mask]:
    """What follows from the marks alone of an asked clause and a past one."""
    ours, theirs = _DIRECTION[:, None], _DIRECTION[None]
    we_remove, they_remove = (_WAY == OUT)[:, None], (_WAY == OUT)[None]
    aside = np.isin(_ROLE, (ASIDE, REPLACED))[:, None] | (_ROLE == ASIDE)[None]
    is_setting = (_ROLE == SETTING) | (_DIRECTION != 0)
    return {
        "aside": aside,
        "agrees": (ours * theirs > 0) & (we_remove == they_remove),
        "opposes": (ours * theirs < 0) | ((ours == 0) & they_remove) | (we_remove & (theirs == 0) & ~aside),
        "tunes": (ours == 0) & (theirs != 0) & (_WAY != IN)[None] & ~they_remove,
        "undirected": (ours != 0) & (_WAY != IN)[:, None] & ~we_remove & (theirs == 0),
        # A setting that went to 0 was lowered too, but a thing that was removed in words was not.
        "lesser": (ours < 0)
        & (theirs < 0)
        & (we_remove != they_remove)
        & (we_remove | (_ROLE != SETTING)[None]),
        "settings": is_setting[:, None] & is_setting[None],
    }


_BY_MARKS = _by_marks()


def _starts(ascending: Numbers) -> Numbers:
    return np.flatnonzero(np.diff(ascending, prepend=-1))


def _logistic(features: Features, model: Mapping[str, float]) -> Scores:
    odds = sum(weight * features.get(name, 1) for name, weight in model.items())
    return np.asarray(1 / (1 + np.exp(-odds)))


def _doubted(chance: Scores) -> Scores:
    """Below SURE, in the same order."""
    return 0.999 * SURE * np.tanh(chance / SURE)


def _chances(features: Features) -> tuple[Scores, Scores]:
    """That each wording is the asked one, and that it is its opposite."""

    def scored(features: Features) -> Scores:
        chance = _logistic(features, weights.WORDS)
        if "meaning" in features:  # a wording without a vector is scored by its words
            chance = np.where(
                np.isnan(features["meaning"]), chance, _logistic(features, weights.WITH_MEANING)
            )
        # The words of a sweep are all common, and would score low however exactly they were asked for.
        chance = np.where(features["identical"], SURE + (1 - SURE) * chance, chance)
        return np.where(np.any([features[name] for name in weights.DOUBTS], axis=0), _doubted(chance), chance)

    opposes = features["opposes"]
    turned = scored(features | {"opposes": np.zeros_like(opposes), "agrees": opposes})
    chance = scored(features)
    return np.where(opposes, np.minimum(chance, PLAUSIBLE), chance), np.where(opposes, turned, 0)


def _together(each: Sequence[tuple[Scores, Scores]], size: int) -> tuple[Scores, Mask]:
    if not each:
        return np.zeros(size), np.zeros(size, bool)
    same, turned = np.array(each).transpose(1, 0, 2)
    most = same.max(axis=0)
    opposite = (turned.max(axis=0) >= SURE) & (turned.sum(axis=0) > same.sum(axis=0))
    rank = (most + same.mean(axis=0)) / 2
    chance = np.where((most >= SURE) & ~opposite, SURE + (1 - SURE) * rank, _doubted(rank))
    return chance, opposite
