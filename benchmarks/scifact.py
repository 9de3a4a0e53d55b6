"""Measures ranked search on SciFact: python -m benchmarks.scifact DATA [--meaning]

DATA holds `scifact/` with corpus.jsonl, queries.jsonl and qrels.tsv in BEIR's layout, so any BEIR set can
stand in. The abstracts arrive as a rig's signed reports, in a store that is made for the run and then
removed. DATABASE_URL selects Postgres.
"""

import argparse
import csv
import json
import math
import statistics
import time
from collections import defaultdict
from pathlib import Path
from typing import Any, Literal

from django.db import connection

from benchmarks.logs import embed, empty_store
from kb.engine.search import MAX_QUERY
from kb.protocol.reports import signed_report
from kb.protocol.signing import Signer, new_private_pem
from kb.protocol.times import now_stamp

NAME = "scifact"  # of the rig, the campaign and the run
DEPTH = 10
REPORT_EVENTS = 1_000

Gains = dict[str, int]  # the relevance of each labelled document


def read_lines(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def read_labels(path: Path) -> dict[str, Gains]:
    labels: dict[str, Gains] = defaultdict(dict)
    with path.open(encoding="utf-8", newline="") as lines:
        for row in csv.DictReader(lines, delimiter="\t"):
            if gain := int(row["score"]):
                labels[row["query-id"]][row["corpus-id"]] = gain
    return labels


def report(corpus: list[dict[str, Any]]) -> None:
    """Files each document as a source that the run read."""
    from kb.models import Rig
    from sync.ingest import ingest

    happened = [("run_created", {"campaign": NAME, "mode": "research"})] + [
        ("source_fetched", {"source": doc["_id"], "url": "", "title": doc["title"], "text": doc["text"]})
        for doc in corpus
    ]
    events = [
        {"id": number, "at": now_stamp(), "actor": "research", "kind": kind, "subject": NAME, "body": body}
        for number, (kind, body) in enumerate(happened, 1)
    ]
    rig, signer = Rig.objects.create(name=NAME), Signer(new_private_pem())
    for cursor in range(0, len(events), REPORT_EVENTS):
        page = events[cursor : cursor + REPORT_EVENTS]
        ingest(
            rig=rig, sent=signed_report(signer=signer, rig=NAME, ledger_id=NAME, cursor=cursor, events=page)
        )


def ndcg(found: list[str], gains: Gains) -> float:
    def discounted(values: list[int]) -> float:
        return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(values[:DEPTH], 1))

    return discounted([gains.get(ref, 0) for ref in found]) / discounted(sorted(gains.values(), reverse=True))


def measure(title: str, mode: Literal["words", "ranked"], queries: list[tuple[str, Gains]]) -> None:
    from kb.search import Query, search

    scores, seconds = [], []
    for text, gains in queries:
        start = time.perf_counter()
        hits = search(Query(q=text[:MAX_QUERY], mode=mode, kinds=["source"], limit=DEPTH)).hits
        seconds.append(time.perf_counter() - start)
        scores.append(ndcg([hit.item.ref for hit in hits], gains))
    print(f"{statistics.fmean(scores):.3f}  {title} (median {statistics.median(seconds) * 1000:.1f} ms)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--meaning", action="store_true", help="also with embeddings, which takes minutes")
    arguments = parser.parse_args()
    folder = arguments.data / NAME
    corpus, labels = read_lines(folder / "corpus.jsonl"), read_labels(folder / "qrels.tsv")
    asked = read_lines(folder / "queries.jsonl")
    queries = [(query["text"], labels[query["_id"]]) for query in asked if query["_id"] in labels]

    with empty_store(meaning=arguments.meaning):
        report(corpus)
        print(f"nDCG@{DEPTH} on {connection.vendor}: {len(corpus)} documents, {len(queries)} queries")
        measure("every word", "words", queries)
        measure("ranked, words alone", "ranked", queries)  # no item has a vector yet
        if arguments.meaning:
            embed()
            measure("ranked, with embeddings", "ranked", queries)


if __name__ == "__main__":
    main()
