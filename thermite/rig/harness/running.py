"""Tells other lanes, rigs and loops which experiments a run is trying now."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from kb.protocol.events import MAX_RUNNING
from kb.protocol.items import MAX_TITLE
from kb.protocol.text import cut
from kb.protocol.times import parse_time, stamp
from thermite.rig.harness import marks, trials
from thermite.rig.harness.ledger import Json, Ledger

# A rig that dies ends no trial, and a judge may never answer, so an entry lapses after this long.
# While its trial is at work, it is renewed half way.
LAPSE = timedelta(minutes=30)
_LAST_TRIALS = 20  # ended trials that are checked for an attempt with no verdict yet


def announce(ledger: Ledger, run: str) -> None:
    """Record `work_in_progress` if the list has changed, or is due for renewal."""
    now = datetime.now(UTC)
    with ledger.transaction():
        entries = [*_in_lanes(ledger, run, now), *_awaiting_a_verdict(ledger, run, now)][:MAX_RUNNING]
        last = ledger.newest_events(run, "work_in_progress", limit=1)
        listed = last[0]["body"]["running"] if last else []
        if len(listed) != len(entries) or not all(map(_is_still_right, listed, ledger.screened(entries)[0])):
            ledger.append("work_in_progress", {"running": entries}, run=run, actor="harness")


def _is_still_right(listed: Json, entry: Json) -> bool:
    is_due = parse_time(entry["until"]) - parse_time(listed["until"]) > LAPSE / 2
    return not is_due and {**listed, "until": entry["until"]} == entry


def _in_lanes(ledger: Ledger, run: str, now: datetime) -> Iterator[Json]:
    for trial in trials.under_way(ledger, run):
        if entry := _entry(ledger, run, trial):
            yield {**entry, "by": trial.lane, "until": stamp(now + LAPSE)}


def _awaiting_a_verdict(ledger: Ledger, run: str, now: datetime) -> Iterator[Json]:
    """Attempts whose trials have ended. They name no lane, so that its own next trial is told too."""
    for ended in ledger.newest_events(run, "trial_finished", limit=_LAST_TRIALS):
        body, until = ended["body"], parse_time(ended["at"]) + LAPSE
        is_waiting = until > now and body.get("attempt")
        if is_waiting and (entry := _entry(ledger, run, trials.get(ledger, run, body["trial"]))):
            yield {**entry, "until": stamp(until)}


def _entry(ledger: Ledger, run: str, trial: trials.Trial) -> Json | None:
    """None while the lane has not said what it tries, and once that has a result or is retracted."""
    halves = []
    for kind, ref in (("attempt", trial.attempt), ("experiment", trial.experiment)):
        if half := ref and ledger.item(run, kind, ref):
            if half.outcome != "open" or "retracted" in marks.of_own(ledger, *half.key):
                return None
            halves.append(half)
    if not halves:
        return None
    entry = {
        "title": cut(halves[-1].title, MAX_TITLE),
        "experiment": trial.experiment,
        "changes": next(filter(None, (half.facts.get("changes") for half in halves)), None),
        "digest": halves[0].facts.get("idea", {}).get("digest"),
    }
    return {name: value for name, value in entry.items() if value}
