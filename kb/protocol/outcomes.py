"""How a try ended, from the fields of its verdict and never from anyone's text."""

from collections.abc import Mapping
from typing import Any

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
_LOGGED: dict[str, str | None] = {
    "keep": "won",
    "crash": "broken",
    "checks_failed": "broken",
    "baseline": None,
}

VERDICTS = tuple(_JUDGED)


def outcome_of(verdict: Mapping[str, Any] | None) -> str | None:
    """The outcome for the body of a `verdict` event; `open` while there is none."""
    if verdict is None:
        return "open"
    if verdict.get("self_reported"):
        word = verdict.get("reads_as") or verdict["verdict"].lower()
        if word == "discard":
            return "regress" if verdict.get("worse", verdict.get("delta", 0) < 0) else "neutral"
        if word in _LOGGED:
            return _LOGGED[word]
    return _JUDGED.get(verdict["verdict"], "unclear")


def percent(delta: float) -> str:
    """A change as `+1.23%`. Positive is better."""
    return f"{delta * 100 + 0.0:+.2f}%"


def verdict_words(verdict: Mapping[str, Any]) -> str:
    """Such as `regress (-3.10%)`."""
    change = f" ({percent(verdict['delta'])})" if "delta" in verdict else ""
    return verdict["verdict"] + change
