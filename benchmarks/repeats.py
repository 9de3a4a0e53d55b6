"""Measures "was this tried?" on real logs: python -m benchmarks.repeats DATA [--meaning]

DATA holds `logs/` and `repeats.jsonl`. Each log is imported into a campaign of its own, in a store that is
made for the run and then removed. DATABASE_URL selects Postgres.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import django
from django.db import connection

Row = tuple[str, int]  # a log's file name and an experiment's number in it


@contextmanager
def empty_store(*, meaning: bool) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(DJANGO_SETTINGS_MODULE="thermite.settings", THERMITE_CONTROL_DIR=home)
        if not meaning:
            os.environ["THERMITE_EMBEDDING_MODEL"] = ""
        django.setup()
        if connection.vendor == "sqlite":
            connection.settings_dict["TEST"]["NAME"] = f"{home}/benchmark.sqlite3"
        own_name = connection.settings_dict["NAME"]
        connection.creation.create_test_db(verbosity=0, autoclobber=True, serialize=False)
        try:
            yield
        finally:
            connection.creation.destroy_test_db(own_name, verbosity=0)


class Logs:
    """The logs of a folder, imported."""

    def __init__(self, folder: Path) -> None:
        from sync.imports.action import import_log

        paths = sorted(path for path in folder.iterdir() if path.suffix in (".tsv", ".jsonl"))
        self.campaigns = {path.name: f"log-{number}" for number, path in enumerate(paths)}
        self.files = {campaign: name for name, campaign in self.campaigns.items()}
        self.seconds: list[float] = []
        for path in paths:
            import_log(
                name=path.name, content=path.read_bytes(), campaign=self.campaigns[path.name], actor="owner"
            )

    def ideas(self, file: str) -> list[str]:
        from kb.engine.tried.tries import description
        from kb.models import Item

        attempts = Item.objects.filter(campaign__name=self.campaigns[file], kind="attempt")
        return [description(item) for item in attempts.exclude(outcome=None).order_by("pk").as_json()]

    def ask(self, idea: str, among: set[str]) -> list[Row]:
        from kb.engine.tried import MAX_LIMIT
        from kb.tried import tried

        start = time.perf_counter()
        answer = tried(q=idea, campaigns=[self.campaigns[file] for file in among], limit=MAX_LIMIT)
        self.seconds.append(time.perf_counter() - start)
        return [(self.files[item["campaign"]], int(item["ref"][2:])) for item in answer["items"]]


def embed() -> None:
    from kb.search import embed_pending, meaning_status

    while (status := meaning_status()).state != "ready":
        if status.reason:
            raise SystemExit(status.reason)
        embed_pending(seconds=10)


def rows(labels: list[dict[str, Any]]) -> set[Row]:
    return {(label["file"], label["row"]) for label in labels}


def repeats(logs: Logs, queries: list[dict[str, Any]]) -> dict[str, float]:
    """Each query is asked of every log but its own. The last three figures are about the tally."""
    scores: dict[str, list[float]] = {
        name: [] for name in ("hit@1", "hit@5", "precision", "recall", "opposites tallied")
    }
    for query in queries:
        found = logs.ask(query["query"], logs.campaigns.keys() - {query["query_file"]})
        same = rows(query["same_idea"])
        scores["hit@1"].append(not same.isdisjoint(found[:1]))
        scores["hit@5"].append(not same.isdisjoint(found[:5]))
        scores["precision"] += [len(same.intersection(found)) / len(found)] if found else []
        scores["recall"].append(len(same.intersection(found)) / len(same))
        scores["opposites tallied"] += [row in found for row in rows(query["opposite_direction"]) - same]
    return {name: statistics.fmean(values) for name, values in scores.items() if values}


def strangers(logs: Logs, queries: list[dict[str, Any]]) -> dict[str, float]:
    """How often the ideas of each log that no label names get "nothing like it" from the labelled logs."""
    labelled = {query["query_file"] for query in queries}
    labelled.update(file for query in queries for file, _ in rows(query["same_idea"]))
    answers = {
        file: [not logs.ask(idea, labelled) for idea in logs.ideas(file)]
        for file in sorted(logs.campaigns.keys() - labelled)
    }
    answers["all unrelated logs"] = [nothing for each in answers.values() for nothing in each]
    return {
        f"nothing like it, {file} ({len(each)})": statistics.fmean(each)
        for file, each in answers.items()
        if each
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--meaning", action="store_true", help="with embeddings")
    arguments = parser.parse_args()
    queries = [
        json.loads(line) for line in (arguments.data / "repeats.jsonl").read_text("utf-8").splitlines()
    ]
    with empty_store(meaning=arguments.meaning):
        logs = Logs(arguments.data / "logs")
        if arguments.meaning:
            embed()
        print(
            f"{connection.vendor}, embeddings {'on' if arguments.meaning else 'off'}, {len(queries)} queries"
        )
        for name, figure in (repeats(logs, queries) | strangers(logs, queries)).items():
            print(f"{figure:.2f}  {name}")
        print(f"{statistics.median(logs.seconds) * 1000:.0f} ms for the median question")


if __name__ == "__main__":
    main()
