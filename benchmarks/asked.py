"""Scores Tried on ideas in the asker's own words: python -m benchmarks.asked LOGS QUESTIONS… [--meaning]

A question has `query` and the rows that are the `same` idea. Its `unsure` rows are left out of every score.
`NAME_logs.jsonl` beside `NAME.jsonl` gives the address of each log, and its `metric` if it has several.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.logs import Logs, embed, empty_store, lines_of, rows
from kb.engine.tried import NOTHING


def figures(logs: Logs, questions: Iterable[dict[str, Any]]) -> dict[str, float]:
    """Means over the questions."""
    scores: defaultdict[str, list[float]] = defaultdict(list)
    for question in questions:
        answer = logs.ask(question["query"])
        same, unsure = rows(question["same"]), rows(question["unsure"])
        tallied = [row for row in logs.rows(answer["items"]) if row not in unsure]
        listed = tallied + [row for row in logs.rows(answer["maybe"]) if row not in unsure]
        if not same:
            scores["untried, no tally"].append(not tallied)
            scores["untried, nothing like it"].append(answer["tally"]["sentence"] == NOTHING)
            continue
        right = len(same.intersection(tallied))
        scores["first"].append(not same.isdisjoint(listed[:1]))
        scores["top five"].append(not same.isdisjoint(listed[:5]))
        scores["precision"] += [right / len(tallied)] if tallied else []
        scores["recall"].append(right / len(same))
        scores["tried, nothing like it"].append(answer["tally"]["sentence"] == NOTHING)
    return {name: fmean(values) for name, values in scores.items() if values}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path)
    parser.add_argument("questions", type=Path, nargs="+")
    parser.add_argument("--meaning", action="store_true", help="with embeddings")
    arguments = parser.parse_args()
    addresses = (path.with_stem(f"{path.stem}_logs") for path in arguments.questions)
    listed = [log for path in addresses if path.exists() for log in lines_of(path)]
    if absent := [log["file"] for log in listed if not (arguments.logs / log["file"]).exists()]:
        raise SystemExit(f"{arguments.logs} lacks {', '.join(absent)}")
    with empty_store(meaning=arguments.meaning):
        logs = Logs(arguments.logs, metrics={log["file"]: log["metric"] for log in listed if "metric" in log})
        if arguments.meaning:
            embed()
        for path in arguments.questions:
            questions = lines_of(path)
            print(f"{path.name}: {len(questions)} questions, {sum(not q['same'] for q in questions)} untried")
            for name, figure in figures(logs, questions).items():
                print(f"{figure:.2f}  {name}")


if __name__ == "__main__":
    main()
