"""Every distinct wording of a store's tries and ideas, and the chance that each is the idea that is asked."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.changes.wording import Wording, clauses_of
from kb.engine.encoder import Vector
from kb.engine.wordings import weights
from kb.engine.wordings.vectors import Numbers, Vectors
from kb.engine.wordings.words import TERSE, Features, Mask, Shared, Words
from kb.text.names import Names

Scores = NDArray[np.floating[Any]]

# From these chances on, a try is tallied, or listed for the asker to judge.
SURE, PLAUSIBLE = 0.45, 0.02
# With any of these features a wording is never sure, however well it scores.
DOUBTS = ("aside", "lesser", "partial", "rival", "undirected")
WHOLE = 0.75  # of a question's words: nearly all
MAX_CLAUSES = 6  # of one wording of a question
BY_MEANING = 200  # so many of the nearest wordings get a cosine, and so many of those that share most words
# No idea is sure unless the best one has a CLEAR chance. A sure one is NEARLY the best, for the whole
# question or for one of its wordings, and has MOST of a terse question's words.
CLEAR, NEARLY, MOST = 0.75, 0.9, 0.65


class Asked(NamedTuple):
    wording: Wording
    vector: Vector | None = None


class Closeness(NamedTuple):
    numbers: Numbers  # of wordings, ascending
    chance: Scores  # that it is the idea
    opposite: Mask  # it has the idea's subject, and goes the other way
    whole: Mask  # it holds nearly all the words of the question, or of one of its other wordings


class Wordings:
    """Not safe for threads: a question files the wordings that came since the last one."""

    def __init__(self) -> None:
        self._numbers: dict[Wording, int] = {}
        self._words, self._vectors = Words(), Vectors()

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
        same, turned, most = np.zeros((3, len(self)))
        whole = np.zeros(len(self), bool)
        for numbers, features, _ in self.features(asked, visible=visible, names=names):
            chance, opposes = _chance(features), features["opposes"]
            same[numbers] += chance * ~opposes
            turned[numbers] += chance * opposes
            most[numbers] = np.maximum(most[numbers], chance)
            whole[numbers] |= (chance >= SURE) & (features["identical"] | (features["anywhere"] >= WHOLE))
        numbers = np.flatnonzero(most >= PLAUSIBLE)
        same, turned, most = same[numbers], turned[numbers], most[numbers]
        # One sure wording is enough. Those that several come close to rank higher.
        is_sure, opposes, rank = most >= SURE, turned > same, (most + same / len(asked)) / 2
        chance, kept = np.where(is_sure & ~opposes, _lifted(rank), _doubted(rank)), is_sure | ~opposes
        return Closeness(numbers[kept], chance[kept], opposes[kept], whole[numbers[kept]])

    def closest_ideas(
        self, asked: Sequence[Asked], *, ideas: Sequence[Sequence[int]], tries: Scores, names: Names
    ) -> tuple[Scores, Mask]:
        """Each idea's chance, and whether it goes the other way.

        An idea is given as the numbers of its wordings, and `tries` has its tries' mean chance.
        """
        found = self.idea_features(asked, ideas=ideas, names=names) | {"tries": tries}
        chance = _logistic(found, weights.IDEAS if "meaning" in found else weights.IDEAS_BY_WORDS)
        opposes = found["turned"] > found["same"]
        best = chance[~opposes].max(initial=0)
        is_behind = (chance < NEARLY * best) & (found["leads"] == 0)
        is_doubted = opposes | is_behind | (best < CLEAR) | (found["lacking"] == 1)
        opposite = opposes & (found["turned"] >= _lifted(np.array(SURE)))
        return np.where(is_doubted, _doubted(chance), chance), opposite

    def idea_features(
        self, asked: Sequence[Asked], *, ideas: Sequence[Sequence[int]], names: Names
    ) -> Features:
        """Each is the best among an idea's wordings. All but `rare` are means over the asked ones."""
        own = np.array([number for idea in ideas for number in idea], np.intp)
        owner = np.repeat(np.arange(len(ideas)), [len(idea) for idea in ideas])
        found: Features = defaultdict(lambda: np.zeros(len(ideas)))

        def best(numbers: Numbers, values: Scores) -> Scores:
            by_wording, most = np.zeros(len(self)), np.zeros(len(ideas))
            by_wording[numbers] = np.nan_to_num(values)
            np.maximum.at(most, owner, by_wording[own])
            return most

        each = self.features(asked, visible=np.bincount(own) > 0, names=names)
        rare = np.zeros(len(ideas))
        for numbers, features, held in each:
            chance, words = _chance(features), sum(best(numbers, term) for term in held)
            found["words"] += words
            found["lacking"] += (words < MOST) & (len(held) <= TERSE)
            same = best(numbers, chance * ~features["opposes"])
            rare = np.maximum(rare, best(numbers, features["rare"]))
            found["same"] += same
            found["leads"] += same >= max(SURE, NEARLY * same.max(initial=0))
            found["turned"] += best(numbers, chance * features["opposes"])
            found["focused"] += best(numbers, features["focused"] * features["anywhere"])
            if "meaning" in features:
                found["meaning"] += best(numbers, features["meaning"])
        if "meaning" in found:
            nearest = found["meaning"][found["turned"] <= found["same"]].max(initial=0)
            found["meaning_behind"] = np.maximum(0, nearest - found["meaning"])
        # Among many wordings, some word is the likelier to be shared by luck.
        found["alone"] += 1
        every = {"words", "lacking", "same", "leads", "turned", "focused", *found}
        return {name: found[name] / max(1, len(each)) for name in every} | {"rare": rare}

    def features(self, asked: Sequence[Asked], *, visible: Mask, names: Names) -> list[Shared]:
        """For each asked wording, the visible ones that share a word with it or are near it in meaning."""
        if new := len(self) - self._words.count:
            self._words.extend(list(islice(reversed(self._numbers), new))[::-1])
        visible = np.append(visible, np.zeros(len(self) - len(visible), bool))
        asked = [one for one in asked if one.wording]
        each = self._words.shared([clauses_of(one.wording)[:MAX_CLAUSES] for one in asked], visible, names)
        embedded = visible & self._vectors.known(len(self))
        return [
            shared if one.vector is None or not embedded.any() else self._near(shared, one.vector, embedded)
            for shared, one in zip(each, asked, strict=True)
        ]

    def _near(self, shared: Shared, vector: Vector, embedded: Mask) -> Shared:
        """With the wordings that are near in meaning alone, and the features of meaning."""
        numbers, features, held = shared
        near = self._vectors.nearest(vector, np.flatnonzero(embedded), BY_MEANING)
        wordy = numbers[np.argsort(-features["anywhere"], kind="stable")[:BY_MEANING]]
        more = near[~np.isin(near, numbers, kind="table")]
        numbers, held = np.append(numbers, more), np.hstack([held, np.zeros((len(held), len(more)))])
        features = {name: np.append(some, np.zeros(len(more), some.dtype)) for name, some in features.items()}
        chosen = np.isin(numbers, np.append(near, wordy), kind="table") & embedded[numbers]
        meaning = np.full(len(numbers), np.nan)
        meaning[chosen] = self._vectors.cosines(vector, numbers[chosen])
        return Shared(
            numbers, features | {"meaning": meaning, "meaning_behind": np.nanmax(meaning) - meaning}, held
        )


def _chance(features: Features) -> Scores:
    """That each wording is the asked one or, where it `opposes`, that it is its opposite."""
    features = features | {"agrees": features["agrees"] | features["opposes"]}
    chance = _logistic(features, weights.WORDS)
    if "meaning" in features:  # a wording without a cosine is scored by its words
        chance = np.where(np.isnan(features["meaning"]), chance, _logistic(features, weights.WITH_MEANING))
    # The words of a sweep are all common, and would score low however exactly they were asked for.
    chance = np.where(features["identical"], _lifted(chance), chance)
    return np.where(np.any([features[name] for name in DOUBTS], axis=0), _doubted(chance), chance)


def _logistic(features: Features, model: Mapping[str, float]) -> Scores:
    odds = model["bias"] + sum(weight * features[name] for name, weight in model.items() if name != "bias")
    return np.asarray(1 / (1 + np.exp(-odds)))


def _lifted(chance: Scores) -> Scores:
    """From SURE up, in the same order."""
    return SURE + (1 - SURE) * chance


def _doubted(chance: Scores) -> Scores:
    """Below SURE, in the same order."""
    return 0.999 * SURE * np.tanh(chance / SURE)
