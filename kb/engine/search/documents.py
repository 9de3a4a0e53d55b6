"""What the index is given, and the columns that it keeps for ordering, filtering and counting."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kb.engine.search.arrays import Arrays, Integers, Mask, narrowed

FACETS = ("folder", "run", "kind", "outcome")


class Document(NamedTuple):
    key: int  # a document added under a key replaces the one that had it
    seq: int  # higher is newer
    title: str
    body: str
    folder: str
    run: str
    kind: str
    outcome: str | None = None


class Scope(NamedTuple):
    """The values allowed for each facet, in the order of FACETS. None allows all; empty allows none."""

    folders: Collection[str] | None = None
    runs: Collection[str] | None = None
    kinds: Collection[str] | None = None
    outcomes: Collection[str] | None = None


EVERYTHING = Scope()


@dataclass(frozen=True, eq=False)
class Columns(Arrays):
    """One entry for each document of a segment. Postings name a document by its position here."""

    keys: Integers
    seqs: Integers
    lengths: Integers  # in terms
    labels: Integers  # a row for each facet, of positions in `names`
    names: NDArray[np.str_]

    @classmethod
    def build(cls, documents: Sequence[Document], lengths: Integers) -> Self:
        names: dict[str, int] = {}
        labels = [
            [names.setdefault(getattr(document, facet) or "", len(names)) for document in documents]
            for facet in FACETS
        ]
        return cls(
            keys=np.array([document.key for document in documents], np.int64),
            seqs=np.array([document.seq for document in documents], np.int64),
            lengths=narrowed(lengths),
            labels=narrowed(np.array(labels)),
            names=np.array(list(names)),
        )

    @classmethod
    def merge(cls, parts: Sequence[Self], keep: Mask) -> Self:
        names = np.unique(np.concatenate([part.names for part in parts]))
        labels = np.hstack([np.searchsorted(names, part.names)[part.labels] for part in parts])
        return cls(
            keys=np.concatenate([part.keys for part in parts])[keep],
            seqs=np.concatenate([part.seqs for part in parts])[keep],
            lengths=np.concatenate([part.lengths for part in parts])[keep],
            labels=narrowed(labels[:, keep]),
            names=names,
        )

    def within(self, scope: Scope) -> Mask:
        inside = np.ones(len(self.keys), bool)
        for labels, allowed in zip(self.labels, scope, strict=True):
            if allowed is not None:
                inside &= np.array([name in allowed for name in self.names.tolist()]).take(labels)
        return inside

    def count(self, facet: str, among: Mask) -> dict[str, int]:
        """How many of the documents `among` have each value of `facet`."""
        counts = np.bincount(self.labels[FACETS.index(facet)][among], minlength=len(self.names))
        present = (counts > 0) & (self.names != "")
        return dict(zip(self.names[present].tolist(), counts[present].tolist(), strict=True))
