"""Scores Tried on ideas in the asker's own words: python -m benchmarks.asked LOGS QUESTIONS [--meaning]

A question has `query` and the rows that are the `same` idea. Its `unsure` rows are left out of every score.
`NAME_logs.jsonl` beside `NAME.jsonl` gives the address of each log, and its `metric` if it has several.
`--tagged FOLDER` adds the rows with other wordings and with tags. That folder holds:

    wordings.jsonl  {query, also}
    ideas.jsonl     {key, name, also, opposite?}, and `file` if it is one log's own
    tries.jsonl     {file, row, ideas, role?}
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import fmean, median
from typing import Any

from benchmarks.logs import Logs, embed, empty_store, lines_of, rows

FIGURES = ("first", "top five", "precision", "recall", "untried, no tally")
Wordings = Mapping[str, list[str]]


def figures(
    logs: Logs, questions: Iterable[dict[str, Any]], also: Wordings | None = None
) -> dict[str, float]:
    """Means over the questions."""
    scores: defaultdict[str, list[float]] = defaultdict(list)
    for question in questions:
        answer = logs.ask(question["query"], also=also[question["query"]] if also else [])
        same, unsure = rows(question["same"]), rows(question["unsure"])
        tallied = [row for row in logs.rows(answer["items"]) if row not in unsure]
        listed = tallied + [row for row in logs.rows(answer["maybe"]) if row not in unsure]
        if not same:
            scores["untried, no tally"].append(not tallied)
            continue
        right = len(same.intersection(tallied))
        scores["first"].append(not same.isdisjoint(listed[:1]))
        scores["top five"].append(not same.isdisjoint(listed[:5]))
        scores["precision"] += [right / len(tallied)] if tallied else []
        scores["recall"].append(right / len(same))
    return {name: fmean(values) for name, values in scores.items() if values}


def tag_logs(logs: Logs, folder: Path) -> None:
    from kb.protocol.tags import Tagging
    from sync.tagging.tags import tag

    ideas, tries = lines_of(folder / "ideas.jsonl"), lines_of(folder / "tries.jsonl")
    for file, campaign in logs.campaigns.items():
        ids = {row: one.id for row, one in logs.tries(file).items()}
        own = [one for one in tries if one["file"] == file]
        used = {key for one in own for key in one["ideas"]}
        batch = {
            "ideas": [
                {name: value for name, value in idea.items() if name != "file"}
                for idea in ideas
                if idea.get("file") == file or ("file" not in idea and idea["key"] in used)
            ],
            "tries": [
                {"id": ids[file, one["row"]], "ideas": one["ideas"], "role": one.get("role")} for one in own
            ],
        }
        tag(campaign=campaign, batch=Tagging.model_validate(batch), actor="owner")


def times(logs: Logs, also: Wordings) -> tuple[float, float]:
    """The median processor time, in ms, of a question alone and in four wordings. The two take turns."""
    from kb.search.meaning import forget_encoded

    taken: tuple[list[float], list[float]] = [], []
    for query, others in also.items():
        for some, wordings in zip(taken, ([], others[:3]), strict=True) if len(others) >= 3 else ():
            forget_encoded()
            start = time.process_time()
            logs.ask(query, also=wordings, limit=10)
            some.append(1000 * (time.process_time() - start))
    return median(taken[0]), median(taken[1])


def logs_for(folder: Path, questions: Path, *, prefix: str = "log") -> Logs:
    addresses = questions.with_stem(f"{questions.stem}_logs")
    listed = lines_of(addresses) if addresses.exists() else []
    if absent := [log["file"] for log in listed if not (folder / log["file"]).exists()]:
        raise SystemExit(f"{folder} lacks {', '.join(absent)}")
    return Logs(
        folder, prefix=prefix, metrics={log["file"]: log["metric"] for log in listed if "metric" in log}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("logs", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--tagged", type=Path, metavar="FOLDER")
    parser.add_argument("--meaning", action="store_true", help="with embeddings")
    arguments = parser.parse_args()
    questions, folder = lines_of(arguments.questions), arguments.tagged
    also = {one["query"]: one["also"] for one in lines_of(folder / "wordings.jsonl")} if folder else {}
    print(
        f"{len(questions)} questions, {sum(not one['same'] for one in questions)} untried:",
        " | ".join(FIGURES),
    )
    with empty_store(meaning=arguments.meaning):
        logs = logs_for(arguments.logs, arguments.questions)
        for state in ("untagged", "tagged") if folder else ("untagged",):
            if state == "tagged":
                tag_logs(logs, folder)
            if arguments.meaning:
                embed()
            for asking, wordings in [("plain", None), ("with wordings", also)][: 2 if also else 1]:
                found = figures(logs, questions, wordings)
                print(f"{state}, {asking}:".ljust(26), " | ".join(f"{found[name]:.2f}" for name in FIGURES))
            if also:
                one, four = times(logs, also)
                print(
                    f"{state}: {one:.1f} ms for one wording, {four:.1f} ms for four ({four / one:.2f} times)"
                )


if __name__ == "__main__":
    main()
