"""Sorts the tries that an asker may see into those that surely are an idea, may be, or go the other way."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kb.engine.tried import weights
from kb.engine.tried.catalog import QUEUED, Catalog
from kb.engine.tried.closeness import Compared, Question
from kb.engine.tried.tables import Rows
from kb.protocol.items.wire import SettingChange
from kb.text.values import value_key

Mask = NDArray[np.bool_]
Odds = NDArray[np.float64]
Features = Mapping[str, NDArray[Any]]


def log_odds(chance: float) -> float:
    return math.log(chance / (1 - chance))


# From these chances on, a try is tallied, or listed for the asker to judge.
SURE = log_odds(0.42)
PLAUSIBLE = log_odds(0.02)
# A try of this chance is mentioned if it ended unlike all those that are tallied.
LIKELY = log_odds(0.25)
# Added for the very same change, which is sure whatever its words.
CERTAIN = 20.0
# With any of these a try is never tallied, however well it scores. Each is said as its `why`.
DOUBTS = {
    "opposes": "the other way",
    "negated": "but one of the two takes it away",
    "lesser": "but to lower it is not to remove it",
    "rival": "but may be another setting",
    "aside": "in its commentary",
    "restated": "but only restates it",
    "undirected": "but does not say which way",
}
_AGAINST = ("opposes", "negated")
_VAGUE = ("aside", "undirected")


@dataclass(frozen=True)
class Matches:
    """The candidates for a question. Each array has a value for each."""

    question: Question
    compared: Compared
    rows: Rows  # in the catalog
    place: Rows  # of its wording in `compared`
    score: Odds  # the log-odds that it is the idea
    topical: Odds  # the same, had it gone the question's way
    values: Features
    exact: Mask
    queued: Mask
    opposite: Mask

    @cached_property
    def sure(self) -> Mask:
        return (self.score >= SURE) & ~self.queued & ~self.opposite

    @cached_property
    def maybe(self) -> Mask:
        return (self.score >= PLAUSIBLE) & (self.score < SURE) & ~self.queued & ~self.opposite

    @property
    def likely(self) -> Mask:
        """Those that came close to being tallied, and do not say that they are something else."""
        other = np.any([self.compared.features[name] for name in DOUBTS if name not in _VAGUE], axis=0)
        return self.maybe & (self.score >= LIKELY) & ~other[self.place]

    @property
    def related(self) -> Mask:
        return self.opposite | (self.queued & (self.score >= SURE))

    @property
    def complete(self) -> bool:
        """False when wordings were left out that share as many words as a sure one does."""
        cut_at, shares = self.compared.cut_at, self.compared.features["anywhere"]
        return cut_at is None or not (shares[self.place[self.sure & ~self.exact]] <= cut_at).any()

    def features(self) -> Features:
        return {name: column[self.place] for name, column in self.compared.features.items()} | dict(
            self.values
        )


def match(
    catalog: Catalog,
    question: Question,
    *,
    visible: Mask,
    changes: Sequence[SettingChange],
    exact: Rows,
    in_part: Rows,
) -> Matches:
    """`visible` masks the catalog's rows, and `exact` names those that made the very same change,
    and `in_part` those that made some of it.
    """
    first, second = catalog.rows["wording"], catalog.rows["second"]
    seen = np.zeros(len(catalog.wordings.all), bool)
    seen[first[visible]] = seen[second[visible]] = True
    compared = question.compare(
        catalog.wordings, catalog.vectors, seen, first[np.concatenate([exact, in_part])]
    )

    # Wordings are scored, and not tries, since a sweep has thousands of tries with one wording.
    features = compared.features
    turned = {name: np.zeros_like(features[name]) for name in _AGAINST}
    score = _scored(features)
    topical = _scored({**features, **turned, "agrees": features["agrees"] | features["opposes"]})
    places = np.full(len(seen), -1)
    places[compared.wordings] = np.arange(len(compared.wordings))
    place = places[first]
    # Of a try's two wordings the closer counts. Index -1 is for one that was not compared.
    two = np.flatnonzero(first != second)
    other, closeness = places[second[two]], np.append(topical, -np.inf)
    place[two] = np.where(closeness[place[two]] >= closeness[other], place[two], other)
    rows = np.flatnonzero(visible & (place >= 0))
    place = place[rows]

    def among(*found: Rows) -> Mask:
        mask = np.zeros(len(visible), bool)
        for some in found:
            mask[some] = True
        return mask[rows]

    asked = [(change["before"], value_key(after)) for change in changes if (after := change["after"])]
    values = {
        "same_value": among(*(catalog.by_values[None, after] for _, after in asked)),
        "same_values": among(*(catalog.by_values[value_key(old), after] for old, after in asked if old)),
    }
    model = weights.WITH_MEANING if "meaning" in features else weights.WORDS
    valued = np.flatnonzero(values["same_value"])
    bonus = sum(model.get(name, 0) * column[valued] for name, column in values.items())

    def of_tries(odds: Odds, doubted: Mask) -> Odds:
        identical, at = features["identical"], place[valued]
        ruled = _ruled(odds, doubted=doubted, identical=identical)[place]
        ruled[valued] = _ruled(odds[at] + bonus, doubted=doubted[at], identical=identical[at])
        return ruled

    others = np.any([features[name] for name in DOUBTS if name not in _AGAINST], axis=0)
    against = features["opposes"] | features["negated"]
    queued = catalog.rows.at("state", rows) == QUEUED
    is_exact, is_part = among(exact), among(in_part)
    score, topical = of_tries(score, against | others), of_tries(topical, others)
    score[is_part] = np.maximum(score[is_part], PLAUSIBLE)
    # The same value, reached from the other side, is sure too, but says less than a move the same way.
    lifted = np.maximum(score[is_exact] + CERTAIN, CERTAIN / 2)
    score[is_exact] = np.where(features["opposes"][place[is_exact]], SURE, lifted)
    opposite = against[place] & (topical >= SURE) & ~is_exact
    return Matches(question, compared, rows, place, score, topical, values, is_exact, queued, opposite)


def _ruled(score: Odds, *, doubted: Mask, identical: Mask) -> Odds:
    """Moves scores across SURE, and keeps their order."""
    # The words of a sweep are all common, and would score low however exactly they were asked for.
    lifted = np.where(identical, np.logaddexp(SURE, score), score)
    return np.where(doubted, -np.logaddexp(-SURE, -lifted) - 1e-6, lifted)


def _scored(features: Features) -> Odds:
    """A wording that has no vector yet is scored by its words."""

    def by(model: Mapping[str, float]) -> Odds:
        total = np.full(len(features["rare"]), model["bias"])
        for name in sorted(model.keys() & features.keys()):
            total += model[name] * features[name]
        return total

    if "meaning" not in features:
        return by(weights.WORDS)
    score = by(weights.WITH_MEANING)
    return np.where(np.isnan(features["meaning"]), by(weights.WORDS), score)
