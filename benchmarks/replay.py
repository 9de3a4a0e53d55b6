"""Scores the advice on independent runs of one task: python -m benchmarks.replay TASK… [--meaning] [--tags]

A TASK is a folder with one log for each run. For each run, the task's other runs are known whole, and each
row is asked about with only the run's earlier rows known. A run's gain is the sum of its wins' `delta`, and
runs weigh alike. With `--tags`, TASK/tags.json holds {ideas, tries: {file: {row: keys}}}; the asked row's own
tags are not used.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks.logs import embed, empty_store
from kb.engine.overview.suggesting import Advisor
from kb.engine.tried import Asker, Past
from kb.engine.tried.advice import advise
from kb.engine.tried.catalog import Catalog
from kb.engine.tried.matching import match
from kb.engine.tried.proposal import Proposal
from kb.protocol.tags import Guide
from kb.protocol.tries import FAILURES, Try

SUGGESTIONS = 10


class Asked(NamedTuple):
    action: str
    won: bool
    share: float  # of its run's gain


class Replayed(NamedTuple):
    rows: list[Asked]
    suggested: list[tuple[bool, float]]  # of each suggestion that the run tried: its first try won; its share


def replay(whole: Past, campaign: str, run: str, *, guide: Guide) -> Replayed:
    tries = list(whole.folder(campaign).tries)
    own = [one for one in tries if one.run == run]
    gain = sum(one.delta or 0 for one in own if one.outcome == "won" and one.role == "try") or 1
    shares = {one.id: (one.delta or 0) / gain if one.outcome == "won" else 0 for one in own}
    catalog, suggested = Catalog(), []
    rows: list[Asked] = []

    def asker() -> Asker:
        return Asker(replace(whole, catalog=catalog, guides={campaign: guide}), campaign, run)

    for one in [*(one for one in tries if one.run != run), *own]:
        if one.run == run and one.role == "try" and one.outcome in ("won", *FAILURES):
            if not rows:
                suggested = list(_suggested(asker(), Asker(whole, campaign, run), shares))
            now = asker()
            action = advise(now, match(now, Proposal.of(one.text)))["action"]
            rows.append(Asked(action, one.outcome == "won", shares[one.id]))
        catalog.put(Try.of_record(one.as_record()))
    return Replayed(rows, suggested)


def _suggested(
    at_baseline: Asker, afterwards: Asker, shares: dict[int, float]
) -> Iterator[tuple[bool, float]]:
    """A run tried a suggestion if Tried, asked about its evidence, tallies a try of that run."""
    counted: set[Try] = set()
    for suggestion in Advisor(at_baseline).suggestions(SUGGESTIONS):
        evidence = afterwards.past.with_id(suggestion["tries"][0])
        if evidence and suggestion["kind"] != "confirm":
            idea = afterwards.past.folder(evidence.campaign).ideas.get(
                evidence.ideas[0] if evidence.is_tagged and evidence.ideas else ""
            )
            same = (
                idea.tries
                if idea
                else match(Asker(afterwards.past), Proposal.of(evidence.text)).those("same")
            )
            if own := sorted(set(filter(afterwards.is_own, same)) - counted, key=lambda one: one.order):
                counted.update(own)
                yield own[0].outcome == "won", sum(shares[one.id] for one in own)


def figures(runs: Sequence[Replayed]) -> dict[str, float]:
    rows = [row for run in runs for row in run.rows]
    found = {"tries that won": fmean(row.won for row in rows)}
    for action in ("skip", "try"):
        flagged = [row for row in rows if row.action == action]
        found[f"{action}: flagged"] = len(flagged)
        found[f"{action}: won"] = fmean([row.won for row in flagged] or [0])
        found[f"{action}: gain"] = fmean(
            sum(row.share for row in run.rows if row.action == action) for run in runs
        )
    found["skip: failures"] = fmean(row.action == "skip" for row in rows if not row.won)
    found["next: tried"] = sum(len(run.suggested) for run in runs)
    found["next: won"] = fmean([won for run in runs for won, _ in run.suggested] or [0])
    found["next: gain"] = fmean(sum(share for _, share in run.suggested) for run in runs)
    return found


def imported(task: Path, campaign: str, *, with_tags: bool) -> list[str]:
    """Returns the names of its runs."""
    from kb.protocol.tags import Tagging
    from kb.tried import past
    from sync.imports.action import import_log
    from sync.imports.request import ImportRequest
    from sync.tagging.tags import tag

    runs = {path.name: f"run-{number}" for number, path in enumerate(sorted(task.glob("*.tsv")))}
    for name, run in runs.items():
        content = (task / name).read_bytes()
        import_log(
            ImportRequest.from_form(name=name, content=content, campaign=campaign, run=run, actor="owner")
        )
    if with_tags:
        given = json.loads((task / "tags.json").read_text())
        ids = {(one.run, one.ref): one.id for one in past([campaign]).folder(campaign).tries}
        for name, rows in given["tries"].items():
            tries = [{"id": ids[runs[name], f"x-{row}"], "ideas": keys} for row, keys in rows.items()]
            tag(campaign=campaign, batch=Tagging(ideas=given["ideas"], tries=tries), actor="owner")
    return list(runs.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", type=Path, nargs="+")
    parser.add_argument("--meaning", action="store_true", help="with embeddings")
    parser.add_argument("--tags", action="store_true", help="with each task's tags.json")
    asked = parser.parse_args()
    replayed: defaultdict[str, list[Replayed]] = defaultdict(list)
    with empty_store(meaning=asked.meaning):
        from kb.tried import past

        for number, task in enumerate(asked.tasks):
            campaign = f"task-{number}"
            runs = imported(task, campaign, with_tags=asked.tags)
            if asked.meaning:
                embed()
            whole = past([campaign])
            replayed[task.name] = [
                replay(whole, campaign, run, guide=whole.folder(campaign).guide) for run in runs
            ]
    for name, runs_replayed in (
        replayed | {"all": [run for runs in replayed.values() for run in runs]}
    ).items():
        print(
            f"{name}, {len(runs_replayed)} runs:",
            "; ".join(f"{k} {v:.3g}" for k, v in figures(runs_replayed).items()),
        )


if __name__ == "__main__":
    main()
