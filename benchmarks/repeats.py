"""Asks the rows of logs again: python -m benchmarks.repeats DATA [--meaning]

DATA holds `logs/` and `repeats.jsonl`.
"""

import argparse
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.logs import Logs, embed, empty_store, lines_of, rows


def repeats(logs: Logs, queries: list[dict[str, Any]]) -> dict[str, float]:
    """Each query is a row of one log, and is asked of all the others."""
    first, top = [], []
    for query in queries:
        answer = logs.ask(query["query"], among=logs.campaigns.keys() - {query["query_file"]})
        found, same = logs.rows(answer["items"] + answer["maybe"]), rows(query["same_idea"])
        first.append(not same.isdisjoint(found[:1]))
        top.append(not same.isdisjoint(found[:5]))
    return {"hit@1": fmean(first), "hit@5": fmean(top)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--meaning", action="store_true", help="with embeddings")
    arguments = parser.parse_args()
    with empty_store(meaning=arguments.meaning):
        logs = Logs(arguments.data / "logs")
        if arguments.meaning:
            embed()
        for name, figure in repeats(logs, lines_of(arguments.data / "repeats.jsonl")).items():
            print(f"{figure:.2f}  {name}")


if __name__ == "__main__":
    main()
