"""Fits Tried's weights: python -m benchmarks.asked_fit --set LOGS QUESTIONS… [--set …] > FILE

FILE then takes the place of kb/engine/tried/weights.py. Never give it the held-out questions.
"""

import argparse
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from kb.engine.tried.closeness import FEATURES
from numpy.typing import NDArray

from benchmarks.logs import Logs, embed, empty_store, lines_of, rows
from kb.engine.tried.proposal import Proposal

Numbers = NDArray[np.float64]

RIDGE = 1.0
STEPS = 30


class Examples(NamedTuple):
    features: Numbers  # a column for each of FEATURES
    right: Numbers
    weight: Numbers


def examples_of(logs: Logs, questions: list[dict[str, Any]]) -> Iterator[Examples]:
    """Each question is also asked of single logs, so that the weights suit small stores and untried ideas."""
    by_field: dict[str, set[str]] = defaultdict(set)
    for question in questions:
        by_field[question["field"]] |= {file for file, _ in rows(question["same"])}
    for question in questions:
        yield _asked(logs, question, logs.campaigns, weight=1)
        for file in sorted(alone := by_field[question["field"]]):
            yield _asked(logs, question, [file], weight=1 / len(alone))


def _asked(logs: Logs, question: dict[str, Any], files: Collection[str], *, weight: float) -> Examples:
    from kb.tried import past

    known, proposal = past([logs.campaigns[file] for file in files]), Proposal.of(question["query"])
    matches = known.match(known.question(proposal), proposal, known.visible())
    entries = filter(None, (known.held.entries[row] for row in matches.rows))
    found = [(logs.files[entry.campaign], int(entry.ref[2:])) for entry in entries]
    same, unsure = rows(question["same"]), rows(question["unsure"])
    right = np.array([row in same for row in found], bool)
    counts = np.array([row not in unsure for row in found], bool) & ~matches.exact
    # Neither an idea that was tried forty times nor a wording that forty tries share may outweigh the rest.
    weights = np.where(right, max(1, right.sum()) ** -0.5, 1 / np.bincount(matches.place)[matches.place])
    features = matches.features()
    columns = np.column_stack([features.get(name, np.zeros(len(found))) for name in FEATURES])
    return Examples(columns[counts].astype(float), right[counts].astype(float), weight * weights[counts])


def fitted(examples: Sequence[Examples], names: Sequence[str]) -> dict[str, float]:
    """A logistic regression, by Newton's method."""
    features, right, weight = (np.concatenate(part) for part in zip(*examples, strict=True))
    columns = np.column_stack([np.ones(len(right)), features[:, [list(FEATURES).index(n) for n in names]]])
    ridge = np.diag([0.0] + [RIDGE] * len(names))
    weights = np.zeros(len(ridge))
    for _ in range(STEPS):
        chance = 1 / (1 + np.exp(-columns @ weights))
        slope = columns.T @ (weight * (right - chance)) - ridge @ weights
        step = np.linalg.solve((columns.T * (weight * chance * (1 - chance))) @ columns + ridge, slope)
        weights += step / max(1, np.abs(step).max() / 3)
        if np.abs(step).max() < 1e-4:
            break
    return dict(zip(["bias", *names], weights.round(2).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", type=Path, nargs="+", action="append", required=True, metavar="PATH")
    examples: list[Examples] = []
    sets = parser.parse_args().set
    with empty_store(meaning=True):
        for number, (folder, *paths) in enumerate(sets):
            logs = Logs(folder, prefix=f"set{number}")
            embed()
            examples += examples_of(logs, [question for path in paths for question in lines_of(path)])
    print('"""What each feature adds to the log-odds of a match. Made by benchmarks.asked_fit."""')
    by_words = [name for name in FEATURES if "meaning" not in name]
    for model, names in (("WORDS", by_words), ("WITH_MEANING", list(FEATURES))):
        weights = "".join(f'    "{name}": {weight},\n' for name, weight in fitted(examples, names).items())
        print(f"\n{model} = {{\n{weights}}}")


if __name__ == "__main__":
    main()
