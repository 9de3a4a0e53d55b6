"""How close past wordings are to a question: the named features that `weights` turns into a score."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kb.engine.encoder import Vector
from kb.engine.tried.clauses import Role, Wording
from kb.engine.tried.tables import Rows
from kb.engine.tried.tries import Closeness
from kb.engine.tried.wordings import EXACT, SURE, Hits, Scores, Vectors, Wordings, is_abbreviation
from kb.text.names import LIGHT, MINOR, Names

__all__ = ["FEATURES", "Closeness", "Compared", "Question"]

# "The clause" is the try's closest one, and "the question" the clause of it that this answers.
FEATURES = {
    "rare": "How many of the question's words the clause holds, rare words counting for more",
    "rarest": "How rare the rarest of those words is",
    "focused": "The share of the clause's words that the question holds",
    "anywhere": "The share of the whole question's words that the whole description holds",
    "behind": "How far `anywhere` falls short of the best try's",
    "missing": "How much the weightiest word of the question that the try lacks weighs",
    "crowded": "How many other things the try changed",
    "agrees": "Both go the same way",
    "tunes": "The clause moves a setting, and the question names no direction",
    "aside": "The clause is commentary",
    "restated": "The clause only restates what its run had kept",
    "opposes": "They go opposite ways, or one puts in what the other replaces",
    "negated": "One takes away what the other names",
    "lesser": "One removes what the other only lowers",
    "same_value": "The try sets something to the question's value",
    "same_values": "And does so from the question's earlier value",
    "meaning": "The cosine of their embeddings",
    "meaning_behind": "How far `meaning` falls short of the best try's",
}
# These have no weight. `matching` makes rules of them.
SIGNS = {
    "identical": "The clause and the question have the same words, everyday ones apart",
    "rival": "They name different settings, such as read timeout and write timeout",
    "undirected": "The question has a direction and the clause has none",
}

MAX_TERMS = 20
MAX_ASKED = 6  # clauses
MAX_BY_WORDS = 2000  # wordings
MAX_BY_MEANING = 200
# What a word weighs, beside one that names the idea.
SLIGHT = 0.35
# What a clause of commentary weighs, beside one that the description is about.
IN_PASSING = 0.5
# Rarity is counted as if there were this many more wordings: in a store of five tries no word is common.
UNSEEN = 300


@dataclass(frozen=True)
class Compared:
    wordings: Rows  # sorted
    features: dict[str, NDArray[Any]]  # each has a value for each wording
    shared: NDArray[np.bool_]  # by term and wording
    cut_at: float | None  # the `anywhere` below which wordings were left out, if there were too many


class Question:
    def __init__(self, wording: Wording, names: Names, vector: Vector | None = None) -> None:
        self.vector = vector
        self.names = names
        said = [term for clause in wording.clauses for term in clause.terms]
        self.terms = list(dict.fromkeys(said))[:MAX_TERMS]
        self.asked = [clause for clause in wording.clauses[:MAX_ASKED] if clause.terms[0] in self.terms]
        self._holds = self._by_clause([clause.terms for clause in self.asked])
        self._given_up = self._by_clause([tuple(clause.given_up) for clause in self.asked])

    def _by_clause(self, terms: Sequence[Collection[str]]) -> NDArray[np.bool_]:
        return np.array([[term in some for term in self.terms] for some in terms], bool)

    def compare(self, index: Wordings, vectors: Vectors, visible: NDArray[np.bool_], also: Rows) -> Compared:
        """With the closest wordings among the `visible`, and with those in `also`."""
        if not (self.asked and visible.any()):
            also = np.unique(also)
            nothing = {name: np.zeros(len(also), bool) for name in FEATURES | SIGNS if "meaning" not in name}
            return Compared(also, nothing, np.zeros((len(self.terms), len(also)), bool), None)
        hits, owners = self._hits(index, visible)
        held = np.zeros((len(self.terms), len(visible)), np.float32)
        for strengths, found, owner in zip(held, hits, owners, strict=True):
            np.maximum.at(strengths, owner, found.strength)
        # Only visible wordings are counted, so a folder that the asker may not read changes nothing.
        uses, total = np.count_nonzero(held >= SURE, axis=1), np.count_nonzero(visible)
        rarity = np.log(1 + (total + UNSEEN) / (uses + 2)) / np.log(1 + (total + UNSEEN) / 2)
        major = (self._holds & ~self._given_up).any(axis=0) & np.array(
            [t not in MINOR and len(t) > 1 for t in self.terms], bool
        )
        weights = (rarity * np.where(major, 1, SLIGHT)).astype(np.float32)
        in_head = self._holds[[clause.role == Role.HEAD for clause in self.asked]].any(axis=0)
        shares = weights * np.where(in_head, 1, IN_PASSING**2).astype(np.float32)
        anywhere = np.einsum("t,tw->w", shares / shares.sum(), held)

        chosen, cut_at = np.flatnonzero(anywhere > 0), None
        if len(chosen) > MAX_BY_WORDS:
            chosen = chosen[np.argpartition(-anywhere[chosen], MAX_BY_WORDS)[:MAX_BY_WORDS]]
            cut_at = float(anywhere[chosen].min())
        is_chosen = np.zeros(len(visible), bool)
        is_chosen[chosen] = is_chosen[also] = True
        if self.vector is not None:
            is_chosen[vectors.nearest(self.vector, np.flatnonzero(visible), MAX_BY_MEANING)] = True
        chosen = np.flatnonzero(is_chosen)

        held, anywhere = held[:, chosen], anywhere[chosen]
        near = [
            Hits._make(column[is_chosen[owner]] for column in found)
            for found, owner in zip(hits, owners, strict=True)
        ]
        features = self._of_closest_clauses(index, chosen, near, weights, held)
        features |= {
            "anywhere": anywhere,
            "behind": anywhere.max(initial=0) - anywhere,
            "crowded": np.log(index.table.at("subjects", chosen)),
        }
        if self.vector is not None:
            cosines = vectors.cosines(self.vector, chosen)
            features |= {"meaning": cosines, "meaning_behind": np.fmax.reduce(cosines, initial=0) - cosines}
        return Compared(chosen, features, held > 0, cut_at)

    def _hits(self, index: Wordings, visible: NDArray[np.bool_]) -> tuple[list[Hits], list[Rows]]:
        """For each term its visible hits, and the wording of each."""
        short = {term for clause in self.asked for term in clause.terms if is_abbreviation(term, clause)}
        found = {term: list(index.spellings(term, abbreviation=term in short)) for term in self.terms}
        for clause in self.asked:
            others = [
                (name, index.holding_all(alias), EXACT)
                for name, alias in self.names.within(clause.terms)
                if alias
            ]
            for terms, postings, strength in (*index.shortenings(clause.terms), *others):
                for term in found.keys() & terms:
                    found[term].append((postings, strength))
        hits, owners = [], []
        for every in map(Hits.of, found.values()):
            owner = index.clauses.at("wording", every.clauses)
            seen = visible[owner]
            hits.append(Hits(*(column[seen] for column in every)))
            owners.append(owner[seen])
        return hits, owners

    def _of_closest_clauses(
        self, index: Wordings, wordings: Rows, hits: list[Hits], weights: Scores, held: Scores
    ) -> dict[str, NDArray[Any]]:
        # A wording that was found by meaning alone is judged by its first clause.
        clauses = np.unique(
            np.concatenate([index.table.at("first_clause", wordings), *(h.clauses for h in hits)])
        )
        strength = np.zeros((len(self.terms), len(clauses)), np.float32)
        places = np.zeros(strength.shape, np.int64)
        for term, found in enumerate(hits):
            columns = np.searchsorted(clauses, found.clauses)
            np.maximum.at(strength[term], columns, found.strength)
            best = found.strength == strength[term, columns]
            np.bitwise_or.at(places[term], columns[best], found.places[best])
        past = {name: index.clauses.at(name, clauses).astype(np.int64) for name in index.clauses.names}
        every, minor = (1 << past["terms"]) - 1, past["light"] | past["given_up"]

        own = self._holds * weights  # by asked clause and term
        # A match on a lesser clause of the question says less.
        is_head = np.array([clause.role == Role.HEAD for clause in self.asked])
        share = np.sqrt(np.minimum(1, own.sum(axis=1) / own[is_head].sum(axis=1).max()))
        share = (share * np.where(is_head, 1, IN_PASSING))[:, None]
        covered = np.einsum("at,tc->ac", own / own.sum(axis=1, keepdims=True), strength) * share
        used = np.array([np.bitwise_or.reduce(places[holds], axis=0) for holds in self._holds])
        focused = _weight_of(used, minor) / _weight_of(every, minor)
        fit = covered * (1 + focused) * np.where(past["role"] == Role.HEAD, 1, IN_PASSING)

        # From here on there is one value for each wording: that of its closest pair of clauses.
        order = np.lexsort((-fit.max(axis=0), past["wording"]))
        clause = order[np.searchsorted(past["wording"][order], wordings)]
        asked = fit.argmax(axis=0)[clause]
        covered, focused, used = covered[asked, clause], focused[asked, clause], used[asked, clause]
        past = {name: column[clause] for name, column in past.items()}
        own, strength, places = own[asked].T, strength[:, clause], places[:, clause]

        # In the name of a setting even an everyday word counts: "write timeout" is not "read timeout".
        naming = self._by_clause([set(c.terms) - (LIGHT if c.setting else MINOR) for c in self.asked])
        named = (naming & ~self._given_up)[asked].T
        we_name_another = (named & (strength == 0)).any(axis=0)
        they_name_another = (every[clause] & ~used & ~minor[clause]) != 0
        # Positive where both put the shared words in or both give them up.
        sides = np.where(((places & past["given_up"]) != 0) == self._given_up[asked].T, 1, -1)
        # However much else they share, it has what the question gives up, and not what would take its place.
        has_the_old = ((naming & self._given_up)[asked].T & (strength == EXACT) & (sides < 0)).any(axis=0)
        crossed = ((own * strength * sides).sum(axis=0) < 0) | (has_the_old & we_name_another)
        is_main, names_it = (
            share[asked, 0] == 1,
            named.any(axis=0) & ~(named & (strength < EXACT)).any(axis=0),
        )
        we_name_a_setting = np.array([clause.is_setting for clause in self.asked])[asked]
        we_remove = np.array([clause.off for clause in self.asked])[asked]
        we_set_a_value = np.array([clause.setting is not None for clause in self.asked])[asked]
        # "remove the mask from the decay" neither lowers the decay nor sets it to 0.
        removes_a_part = (past["off"] > 0) & (~we_remove | we_set_a_value)
        is_another = (past["setting"] > 0) & (removes_a_part | (we_name_a_setting & we_name_another))
        # `CACHE_TTL=60` does not put a cache in.
        tunes_a_part = (past["noun"] & ~used != 0) & (past["off"] == 0) & (used != 0)
        return {
            "rare": np.log1p((own * strength).sum(axis=0)),
            "focused": focused,
            "rarest": (own * strength).max(axis=0),
            "missing": (own * (1 - held)).max(axis=0) / own.max(axis=0),
            "aside": past["role"] == Role.ASIDE,
            "restated": past["role"] == Role.RESTATED,
            "identical": (covered * focused > 0.999) | (is_main & names_it & ~they_name_another),
            "rival": (they_name_another & (is_another | (removes_a_part & we_set_a_value))) | tunes_a_part,
        } | self._of_directions(asked, past, crossed=crossed)

    def _of_directions(
        self, asked: Rows, past: dict[str, Rows], *, crossed: NDArray[np.bool_]
    ) -> dict[str, NDArray[Any]]:
        ours = np.array([clause.direction for clause in self.asked])[asked]
        we_remove = np.array([clause.off for clause in self.asked])[asked]
        we_add = np.array([clause.on for clause in self.asked])[asked]
        theirs, they_remove = past["direction"], past["off"] > 0
        # To replace a thing is to remove it.
        both_remove = crossed & (we_remove | they_remove)
        opposes = ~both_remove & (crossed | (ours * theirs < 0))
        negated = ~crossed & (ours * theirs == 0) & (we_remove != they_remove)
        # A setting that went to 0 was lowered too, but a thing that was removed in words was not.
        one_only_lowers = (we_remove != they_remove) & (we_remove | (past["noun"] == 0))
        return {
            "agrees": both_remove | (~opposes & (ours * theirs > 0) & (we_remove == they_remove)),
            "tunes": ~crossed & (ours == 0) & (theirs != 0) & (past["setting"] > 0),
            "undirected": ~crossed & ~negated & ~we_add & (ours != 0) & (theirs == 0),
            "opposes": opposes,
            "negated": negated,
            "lesser": ~crossed & (ours < 0) & (theirs < 0) & one_only_lowers,
        }


def _weight_of(places: Rows, minor: Rows) -> NDArray[np.float64]:
    return np.bitwise_count(places & ~minor) + SLIGHT * np.bitwise_count(places & minor)
