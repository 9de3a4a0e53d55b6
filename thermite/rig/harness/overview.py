"""A run's best, its last attempts, and the wins and dead ends that it may see: for briefs and INDEX.md."""

import time

from kb.engine.overview.brief import DEFAULT_BUDGET, fitted, grouped_sections, sections
from kb.engine.tried import Past
from thermite.rig.harness.harness import Harness
from thermite.rig.harness.research_folder import OVERVIEW
from thermite.rig.harness.runs import all_runs, get_run
from thermite.rig.harness.tried import past_of

# After each second spent on overviews, the background thread leaves them alone for this many seconds.
_REST = 20
_GROUPED = "grouped"  # the key in `Knowledge.derived` of the costly sections, kept until a try changes


def overview_of(harness: Harness, run: str) -> str:
    """Empty while there are no tries. INDEX.md gets the same text."""
    folder, campaign = harness.folder(run), get_run(harness.ledger, run).campaign
    # Taken first: a revoke or a correction meanwhile replaces it, and the outdated text is then not kept.
    derived = folder.knowledge.derived
    with past_of(harness, run) as past:
        version, (known, grouped) = _version_of_tries(past), derived.get(_GROUPED, (None, None))
        if known != version:
            grouped = grouped_sections(past, campaign=campaign)
            derived[_GROUPED] = version, grouped
        parts = sections(past, campaign=campaign, run=(harness.rig, harness.ledger.id, run), grouped=grouped)
    text = derived[OVERVIEW] = fitted(parts, DEFAULT_BUDGET)
    folder.refresh()
    return text


def _version_of_tries(past: Past) -> object:
    """Unlike `Past.version`, it stays the same when a lane starts a trial, just before each brief."""
    return [run.version for run in past.runs().values()], past.version[1:]


class Overviews:
    """Keeps the INDEX.md of each running run current between its briefs."""

    def __init__(self, harness: Harness) -> None:
        self._harness = harness
        self._seen: dict[str, object] = {}
        self._rested_at = 0.0

    def bring_up_to_date(self) -> None:
        harness, started = self._harness, time.monotonic()
        if started < self._rested_at or not harness.is_quiet:
            return
        with harness.upkeep:
            runs = [run.name for run in all_runs(harness.ledger) if run.status == "running" and run.agents]
            for run in runs:
                state = (harness.ledger.head.position, harness.last_arrival)
                if self._seen.get(run) != state or OVERVIEW not in harness.folder(run).knowledge.derived:
                    overview_of(harness, run)
                    self._seen[run] = state
        self._rested_at = time.monotonic() + _REST * (time.monotonic() - started)
