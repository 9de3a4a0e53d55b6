"""Fits Tried's weights: python -m benchmarks.asked_fit --set LOGS QUESTIONS [TAGGED] [--set …] > FILE

FILE then takes the place of kb/engine/wordings/weights.py. TAGGED is a folder with the set's wordings and
tags, as for benchmarks.asked. Never give it the unseen questions.
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.asked import logs_for, tag_logs
from benchmarks.logs import Logs, Row, embed, empty_store, lines_of, rows
from kb.engine.tried import Asker, matching
from kb.engine.tried.proposal import Proposal
from kb.engine.wordings import Scores, weights
from kb.engine.wordings.words import Features
from kb.protocol.tries import Try

STEPS = 40
# Added to an idea's log-odds. A question has few ideas to choose from, so a likely one is worth a tally.
BOLDNESS = 1.5


class Examples(NamedTuple):
    features: Features
    right: Scores  # the share of its tries that are the idea
    weight: Scores


def of_wordings(logs: Logs, questions: list[dict[str, Any]]) -> Iterator[Examples]:
    """Each question is also asked of one log, so that the weights suit small stores and untried ideas."""
    from kb.tried import past

    for number, question in enumerate(questions):
        files = sorted(
            {one["file"] for q in questions if q["field"] == question["field"] for one in q["same"]}
        )
        for among in [logs.campaigns, *([[files[number % len(files)]]] if files else [])]:
            known = past([logs.campaigns[file] for file in among])
            visible = np.zeros(len(known.catalog.wordings), bool)
            for folder in known.folders.values():
                visible[folder.wordings] = True
            asked = matching.match(Asker(known), Proposal.of(question["query"])).asked
            for numbers, features, _ in known.catalog.wordings.features(
                asked, visible=visible, names=known.names
            ):
                right, count = _labels(
                    logs, question, (known.visible(known.catalog.by_wording[n]) for n in numbers)
                )
                # An idea that was tried forty times may not outweigh the rest.
                weight = np.where(right > 0, count / max(1, (right * count).sum()) ** 0.5, count > 0)
                yield Examples(
                    features, right, weight * ~features["opposes"] * ~np.isnan(features["meaning"])
                )


def of_ideas(logs: Logs, questions: list[dict[str, Any]], also: dict[str, list[str]]) -> Iterator[Examples]:
    from kb.tried import past

    asker = Asker(known := past(list(logs.files)))
    ideas, numbers = zip(*matching.worded_ideas(asker), strict=True)
    for question in questions:
        tries = ([one for some in idea.by_run.values() for one in some] for idea in ideas)
        right, count = _labels(logs, question, tries)
        for others in ([], also[question["query"]]):
            matches = matching.match(asker, Proposal.of(question["query"], also=others))
            features = known.catalog.wordings.idea_features(matches.asked, ideas=numbers, names=known.names)
            features["tries"] = matches.mean_chances(ideas)
            yield Examples(features, right, 1.0 * ((count > 0) & (features["turned"] <= features["same"])))


def _labels(logs: Logs, question: dict[str, Any], groups: Iterable[list[Try]]) -> tuple[Scores, Scores]:
    """For each group, the share of its tries that are right, and how many have a label."""
    same, unsure = rows(question["same"]), rows(question["unsure"])
    labelled: list[set[Row]] = [{logs.row(one.campaign, one.ref) for one in some} - unsure for some in groups]
    count = np.array([len(some) for some in labelled], float)
    return np.array([len(some & same) for some in labelled]) / np.maximum(count, 1), count


def fitted(examples: list[Examples], model: dict[str, float], *, ridge: float) -> dict[str, float]:
    """A logistic regression over the features that `model` names, by Newton's method."""
    right, weight = np.concatenate([e.right for e in examples]), np.concatenate([e.weight for e in examples])
    named = [np.concatenate([one.features[name] for one in examples]) for name in list(model)[1:]]
    columns = np.nan_to_num(np.column_stack([np.ones(len(right)), *named]))
    penalty, found = np.diag([0] + [ridge] * len(named)), np.zeros(len(model))
    for _ in range(STEPS):
        chance = 1 / (1 + np.exp(-columns @ found))
        slope = columns.T @ (weight * (right - chance)) - penalty @ found
        step = np.linalg.solve((columns.T * (weight * chance * (1 - chance))) @ columns + penalty, slope)
        found += step / max(1, np.abs(step).max() / 3)
    return dict(zip(model, found.tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", type=Path, nargs="+", action="append", required=True, metavar="PATH")
    arguments = parser.parse_args()
    with empty_store(meaning=True):
        sets = [
            (logs_for(folder, questions, prefix=f"set{number}"), lines_of(questions), tagged)
            for number, (folder, questions, *tagged) in enumerate(arguments.set)
        ]
        embed()
        examples = [one for logs, questions, _ in sets for one in of_wordings(logs, questions)]
        for model in (weights.WORDS, weights.WITH_MEANING):
            model |= fitted(examples, model, ridge=1)
        examples = []
        for logs, questions, tagged in sets:
            for folder in tagged:
                tag_logs(logs, folder)
                embed()
                also = {one["query"]: one["also"] for one in lines_of(folder / "wordings.jsonl")}
                examples += of_ideas(logs, questions, also)
        for model in (weights.IDEAS_BY_WORDS, weights.IDEAS):
            model |= fitted(examples, model, ridge=0.1)
            model["bias"] += BOLDNESS
    print(f'"""{weights.__doc__}"""\n')
    for name in ("WORDS", "WITH_MEANING", "IDEAS_BY_WORDS", "IDEAS"):
        print(name, "=", {feature: round(weight, 2) for feature, weight in getattr(weights, name).items()})


if __name__ == "__main__":
    main()
