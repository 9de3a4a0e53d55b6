"""What an asker should make of the tries that were found."""

import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from kb.engine.tried.answers import Advice, Tally
from kb.engine.tried.sentences import DOUBTED, OUTCOME_WORDS, changes_text, kept_text
from kb.engine.tried.tries import FAILURES, Entry, Wire
from kb.protocol.items.wire import Running
from kb.protocol.text import counted, cut, one_line
from kb.protocol.times import parse_time

_SPANS = (("day", 86400), ("hour", 3600), ("minute", 60))


def running(run: Wire, work: Running) -> Advice:
    who = f"{work['by']} of run {run['run']}" if _is_a_name(work.get("by")) else f"Run {run['run']}"
    what = changes_text(work.get("changes") or []) or cut(one_line(work["title"]), 160)
    return Advice(kind="running", sentence=f"{who} ({run['campaign']}) is trying this now: {what}.")


def repeat(failure: Entry, *, kept_since: int, is_part: bool) -> Advice:
    """`is_part` says that the asker's idea holds other changes too."""
    who = failure.host if _is_a_name(failure.host) else f"Run {failure.run}"
    made = "made one of these changes" if is_part else "made this same change"
    what = changes_text(failure.changes) or cut(one_line(failure.title), 160)
    ended = "it broke" if failure.outcome == "broken" else OUTCOME_WORDS[failure.outcome or "open"]
    if failure.outcome == "regress" and failure.delta:
        ended = f"{float(f'{abs(failure.delta) * 100:.2g}'):g}% worse"
    sentence = f"{who} {made} {_ago(failure.at)}: {what}, {ended}, {kept_text(kept_since)}."
    return Advice(
        kind="repeat", sentence=f"{sentence} That result is {DOUBTED}." if failure.doubted else sentence
    )


def from_tally(
    tally: Tally, *, maybe: bool, related: bool, likely: Collection[str], here: Sequence[int] | None
) -> Advice:
    """`likely` holds the outcomes of the tries that came close to being tallied.

    `here` counts the tallied tries of the asker's campaign and its wins, if the asker has one.
    """
    tries, outcomes = tally["tries"], tally["outcomes"]
    if not tries:
        if maybe:
            return Advice(kind="unsure", sentence="No try is surely this idea. Judge those that may be.")
        also = " Related tries went the other way, or were not run." if related else ""
        return Advice(kind="new", sentence=f"No record shows that this was tried.{also}")
    if here is None:
        where = ""
    elif here[0]:
        where = f" In this campaign: {counted(here[0], 'try', 'tries')}, {here[1]:,} won."
    else:
        where = " This campaign has not tried it, and a result elsewhere is only evidence."
    won, times = outcomes["won"], "once" if tries == 1 else f"{tries:,} times"
    if won == tries:
        where += " A try that may be this idea failed." if any(one in likely for one in FAILURES) else ""
        return Advice(
            kind="won", sentence=f"Tried {times}, and it {'won' if won == 1 else 'always won'}.{where}"
        )
    if won:
        return Advice(
            kind="mixed", sentence=f"It won {won:,} of {tries:,}: compare their values and bases.{where}"
        )
    where += " A try that may be this idea won." if "won" in likely else ""
    if screened := outcomes["screened"]:
        passed = "it" if screened == tries else f"{screened:,}"
        return Advice(
            kind="mixed",
            sentence=f"Tried {times}: {passed} passed screening, but no win is confirmed.{where}",
        )
    # An agent drops an idea that is called failed, so that takes a result.
    if tries == outcomes["open"] + outcomes["unclear"]:
        return Advice(kind="unsure", sentence=f"Tried {times}, with no result to go by.{where}")
    if not any(outcomes[outcome] for outcome in FAILURES):
        return Advice(kind="failed", sentence=f"Dropped without a measurement: read why.{where}")
    return Advice(kind="failed", sentence=f"Tried {times}, and it never won.{where}")


def _is_a_name(text: str | None) -> bool:
    """A sender may put anything in its host's name, and the advice speaks in Thermite's own voice."""
    return bool(text and re.fullmatch(r"[\w.-]{1,64}", text))


def _ago(stamp: str) -> str:
    seconds = (datetime.now(UTC) - parse_time(stamp)).total_seconds()
    spans = (f"{counted(int(seconds // length), name)} ago" for name, length in _SPANS if seconds >= length)
    return next(spans, "just now")
