"""Which tries share words with a goal, read as Tried reads a question."""

import re
from typing import NamedTuple

import numpy as np

from kb.engine.overview.runs import standings
from kb.engine.search import query_terms
from kb.engine.tried import Entry, Past, canonical_terms
from kb.engine.tried.proposal import Proposal
from kb.text import vocabulary

_SAME = [(canonical_terms(line.split(",")[0])[0], line) for line in vocabulary.SAME.strip().splitlines()]


class Near(NamedTuple):
    """A fit is 1 for the closest try, and 0 where no word is shared."""

    tries: list[tuple[Entry, float]]  # the closest first
    folders: dict[str, float]  # the fit of each one's closest try


def near(past: Past, goal: str, *, most: int) -> Near:
    """Only descriptions are compared, and not a log's other columns."""
    goal = _without_metrics(goal, past)
    if not query_terms(goal):
        return Near([], {})
    proposal = Proposal.of(goal)
    question = past.question(proposal)
    with past.held.lock:
        matches = past.match(question, proposal, past.visible(queued=False))
        shares = matches.compared.features["anywhere"][matches.place]
        order = np.argsort(-shares.astype(float), kind="stable")[: np.count_nonzero(shares)]
        rows, fits = matches.rows[order], shares[order] / (shares.max(initial=0) or 1)
        numbers, first = np.unique(past.held.rows.at("folder", rows), return_index=True)
        by_number = dict(zip(numbers.tolist(), fits[first].tolist(), strict=True))
        entries = (past.held.entries[row] for row in rows[:most].tolist())
        return Near(
            [(entry, fit) for entry, fit in zip(entries, fits.tolist(), strict=False) if entry],
            {name: by_number[number] for name, number in past.held.folders.items() if number in by_number},
        )


def _without_metrics(goal: str, past: Past) -> str:
    """A goal names its metric, and in some logs so does every description."""
    firsts = (next((one.metric for one in run.tries if one.metric), {}) for run in standings(past).values())
    for name in {metric.get("name") for metric in firsts}:
        if name:
            goal = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", " ", goal, flags=re.IGNORECASE)
    return goal


def search_terms(goal: str) -> list[str]:
    """Its words, and the other spellings of well-known names: "learning rate" also finds "LR"."""
    named = set(canonical_terms(goal))
    return list(query_terms(" ".join([goal, *(spellings for name, spellings in _SAME if name in named)])))
