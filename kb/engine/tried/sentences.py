"""The tally of some tries, and an answer as lines of text."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from kb.engine.tried.tries import Try
from kb.protocol.outcomes import percent
from kb.protocol.text import cut, one_line

NOTHING = "nothing like it"

# In the order in which a tally names them.
OUTCOME_WORDS = {
    "won": "won",
    "screened": "passed screening",
    "regress": "worse",
    "neutral": "no gain",
    "broken": "broke",
    "unclear": "unclear",
    "dropped": "dropped",
    "open": "no result yet",
}
RELATION_WORDS = {"opposite": "the other way", "queued": "not run yet", "meaning": "alike in meaning"}
_REPORTERS = {"judge": "judged", "agent": "self-reported"}


def tally(tries: Sequence[Try], *, complete: bool = True) -> dict[str, Any]:
    """`complete` is false when there were too many tries to read them all."""
    counted = Counter(one.item["outcome"] for one in tries)
    outcomes = {outcome: counted[outcome] for outcome in OUTCOME_WORDS}
    runs = len({one.run for one in tries})
    ends = [f"{n:,} {OUTCOME_WORDS[outcome]}" for outcome, n in outcomes.items() if n or outcome == "won"]
    times = ("" if complete else "at least ") + _counted(len(tries), "time")
    sentence = f"tried {times} in {_counted(runs, 'run')}: {', '.join(ends)}" if tries else NOTHING
    return {
        "sentence": sentence,
        "tries": len(tries),
        "runs": runs,
        "outcomes": outcomes,
        "complete": complete,
    }


def try_line(found: Mapping[str, Any]) -> str:
    """One of an answer's `items` or `related`, on one line."""
    change = "" if found["delta"] is None else f" ({percent(found['delta'])})"
    reporter = f", {_REPORTERS[found['reported_by']]}" if found["reported_by"] else ""
    reason = f" Reason: {found['reason']}" if found["reason"] else ""
    return one_line(
        f"{OUTCOME_WORDS[found['outcome']]}{change}{reporter}: {cut(found['title'], 160)} "
        f"[{found['ref']} of run {found['run']}, {found['campaign']}]{reason}"
    )


def answer_lines(answer: Mapping[str, Any]) -> list[str]:
    """The tally, then a line for each try."""
    return [
        answer["tally"]["sentence"],
        *(f"- {try_line(found)}" for found in answer["items"]),
        *(f"- related, {RELATION_WORDS[one['relation']]}: {try_line(one)}" for one in answer["related"]),
    ]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
