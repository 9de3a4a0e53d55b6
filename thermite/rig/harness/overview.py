"""Where a run stands, and what it should try and skip: for briefs and INDEX.md."""

import time

from kb.engine.overview.brief import DEFAULT_BUDGET, Briefing, fitted
from thermite.rig.harness.harness import Harness
from thermite.rig.harness.research_folder import OVERVIEW
from thermite.rig.harness.runs import all_runs
from thermite.rig.harness.tried import asker_of

# After each second spent on overviews, the background thread leaves them alone for this many seconds.
_REST = 20


def overview_of(harness: Harness, run: str) -> str:
    """Empty while there are no tries. INDEX.md gets the same text."""
    folder = harness.folder(run)
    # Taken first: a revoke or a correction meanwhile replaces it, and the outdated text is then not kept.
    derived = folder.knowledge.derived
    with asker_of(harness, run) as asker:

        def cite(pk: int) -> str:
            one = asker.past.catalog.by_id[pk]
            return one.link if asker.is_own(one) else f"{one.run}/{one.ref}"

        briefing = Briefing(asker, budget=DEFAULT_BUDGET, cite=cite)
        standing, *rest = briefing.sections()
        text = derived[OVERVIEW] = fitted([standing, *briefing.own_results(), *rest], DEFAULT_BUDGET)
    folder.refresh()
    return text


class Overviews:
    """Keeps each running run ready for its next brief, and its INDEX.md current."""

    def __init__(self, harness: Harness) -> None:
        self._harness = harness
        self._seen: dict[str, object] = {}
        self._rested_at = self._read_through = 0.0

    def bring_up_to_date(self) -> None:
        harness = self._harness
        with harness.upkeep:
            runs = [run.name for run in all_runs(harness.ledger) if run.status == "running" and run.agents]
            if self._read_through != (arrival := harness.last_arrival):
                for run in runs:  # even during a sync, so that the first brief need not read every try
                    with asker_of(harness, run):
                        self._read_through = arrival
            if (started := time.monotonic()) < self._rested_at or not harness.is_quiet:
                return
            for run in runs:
                state = (harness.ledger.head.position, harness.last_arrival)
                if self._seen.get(run) != state or OVERVIEW not in harness.folder(run).knowledge.derived:
                    overview_of(harness, run)
                    self._seen[run] = state
        self._rested_at = time.monotonic() + _REST * (time.monotonic() - started)
