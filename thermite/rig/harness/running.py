"""Tells other lanes, rigs and loops which experiments a run's lanes are trying now."""

from datetime import UTC, datetime, timedelta

from kb.protocol.events import MAX_RUNNING
from kb.protocol.items import MAX_TITLE
from kb.protocol.text import cut
from kb.protocol.times import stamp
from thermite.rig.harness import trials
from thermite.rig.harness.ledger import Json, Ledger

# A rig that dies ends no trial, so an entry lapses after this long. A live rig renews it half way.
LAPSE = timedelta(minutes=30)


def announce(ledger: Ledger, run: str) -> None:
    """Record `work_in_progress` if the list has changed, or is due for renewal."""
    now = datetime.now(UTC)
    with ledger.transaction():
        entries = [entry for trial in trials.under_way(ledger, run) if (entry := _entry(ledger, run, trial))]
        entries, until = entries[:MAX_RUNNING], stamp(now + LAPSE)
        last = ledger.newest_events(run, "work_in_progress", limit=1)
        listed = last[0]["body"]["running"] if last else []
        if all(entry.pop("until") > stamp(now + LAPSE / 2) for entry in listed) and listed == entries:
            return
        running = [{**entry, "until": until} for entry in entries]
        ledger.append("work_in_progress", {"running": running}, run=run, actor="harness")


def _entry(ledger: Ledger, run: str, trial: trials.Trial) -> Json | None:
    """None while the lane has not said what it tries, and once that has a result."""
    experiment = ledger.item(run, "experiment", trial.experiment) if trial.experiment else None
    attempt = ledger.item(run, "attempt", trial.attempt) if trial.attempt else None
    halves = [half for half in (attempt, experiment) if half]
    if not halves or any(half.outcome != "open" for half in halves):
        return None
    entry = {
        "title": cut(halves[-1].title, MAX_TITLE),
        "by": trial.lane,
        "experiment": trial.experiment,
        "changes": next(filter(None, (half.facts.get("changes") for half in halves)), None),
        "digest": halves[0].facts.get("idea", {}).get("digest"),
    }
    return {name: value for name, value in entry.items() if value}
