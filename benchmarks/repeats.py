"""Asks the rows of logs again: python -m benchmarks.repeats DATA [--meaning]

DATA holds `logs/` and `repeats.jsonl`.
"""

import argparse
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.logs import Logs, embed, empty_store, lines_of, rows
from kb.engine.tried.proposal import Proposal
from kb.protocol.tries import FAILURES

__all__ = ["Logs", "embed", "empty_store", "repeats", "replay"]


def repeats(logs: Logs, queries: list[dict[str, Any]]) -> dict[str, float]:
    """Each query is a row of one log, and is asked of all the others."""
    first, top = [], []
    for query in queries:
        answer = logs.ask(query["query"], logs.campaigns.keys() - {query["query_file"]})
        found, same = logs.rows(answer["items"] + answer["maybe"]), rows(query["same_idea"])
        first.append(not same.isdisjoint(found[:1]))
        top.append(not same.isdisjoint(found[:5]))
    return {"hit@1": fmean(first), "hit@5": fmean(top)}


def replay(campaign: str) -> Counter[tuple[bool, bool]]:
    """Asks each row's description of the rows before it. Counts rows by (failed, called a repeat)."""
    from kb.tried import past

    known = past([campaign])
    counts = Counter[tuple[bool, bool]]()
    tries = [entry for entry in known.tries() if entry.outcome in (*FAILURES, "won")]
    for entry in tries:
        (item,) = known.load([entry.key])
        proposal = Proposal.of(item.get("idea", {}).get("text", item["title"]))
        earlier = known.failure_of(proposal, campaign=campaign, before=entry)
        counts[entry.outcome != "won", earlier is not None] += 1
    return counts


def _said(counts: Counter[tuple[bool, bool]]) -> str:
    right, failures = counts[True, True], counts[True, True] + counts[True, False]
    called = right + counts[False, True]
    return (
        f"{right} of {failures} failures called repeat ({right / (failures or 1):.2f}), "
        f"{right} of {called} repeats failed ({right / (called or 1):.2f})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--meaning", action="store_true", help="with embeddings")
    parser.add_argument("--replay", nargs="+", metavar="FILE", help="replay only these logs")
    arguments = parser.parse_args()
    with empty_store(meaning=arguments.meaning):
        logs = Logs(arguments.data / "logs")
        if arguments.meaning:
            embed()
        for name, figure in repeats(logs, lines_of(arguments.data / "repeats.jsonl")).items():
            print(f"{figure:.2f}  {name}")
        replays = {file: replay(logs.campaigns[file]) for file in arguments.replay or logs.campaigns}
        for file, counts in (replays | {"all": sum(replays.values(), Counter())}).items():
            print(f"{file}: {_said(counts)}")


if __name__ == "__main__":
    main()
