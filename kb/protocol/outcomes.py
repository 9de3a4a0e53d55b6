"""How a try ended, from the fields of its verdict and never from anyone's text."""

from collections.abc import Mapping
from typing import Any

from kb.text.verdicts import BASELINE, CRASH, DISCARD, FAILED, KEEP, meaning_of, meaning_of_failure

_JUDGED: dict[str, str | None] = {
    "win_confirmed": "won",
    "goal_progress": "won",
    "win_screened": "screened",
    "goal_screened": "screened",
    "regress": "regress",
    "neutral": "neutral",
    "not_confirmed": "neutral",
    "no_progress": "neutral",
    "tradeoff": "neutral",
    "infeasible": "neutral",
    "invalid": "broken",
    "rejected_v0": "broken",
    "crash_candidate": "broken",
    "crash_infra": "unclear",
    "inconclusive": "unclear",
    "invalidated": "unclear",
    "starting_point": None,
}
_MEANT: dict[str | None, str | None] = {KEEP: "won", CRASH: "broken", BASELINE: None}
# The first release stored these words of a log with no `reads_as`. The importer has decided about any other.
_LOGGED = ("baseline", "keep", "discard", "crash", "checks_failed")

VERDICTS = (*_JUDGED, *_LOGGED)


def outcome_of(verdict: Mapping[str, Any] | None) -> str | None:
    """The outcome for the body of a `verdict` event; `open` while there is none."""
    if verdict is None:
        return "open"
    word, meaning = verdict["verdict"], verdict.get("reads_as")
    if not meaning and word in _JUDGED:
        return _JUDGED[word]
    if not meaning and (word.lower() in _LOGGED or not verdict.get("self_reported")):
        meaning = meaning_of(word)
    if meaning == FAILED:
        meaning = meaning_of_failure(is_measured="metric" in verdict or "delta" in verdict)
    if meaning == DISCARD:
        return "regress" if verdict.get("worse", verdict.get("delta", 0) < 0) else "neutral"
    return _MEANT.get(meaning, "unclear")


def percent(delta: float) -> str:
    """A change as `+1.23%`. Positive is better."""
    return f"{delta * 100 + 0.0:+.2f}%"


def verdict_words(verdict: Mapping[str, Any]) -> str:
    """Such as `regress (-3.10%)`."""
    change = f" ({percent(verdict['delta'])})" if "delta" in verdict else ""
    return verdict["verdict"] + change
