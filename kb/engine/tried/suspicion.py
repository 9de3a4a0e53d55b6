"""Reasons to distrust a win."""

import re
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache

from pathspec import GitIgnoreSpec

from kb.protocol.best import Scale, is_too_good
from kb.protocol.text import cut, one_line
from kb.protocol.tries import Try
from kb.text.terms import query_terms

# The files that measure, until the owner names others. `prepare.py` holds the metric in autoresearch.
EVALUATION = (
    *("eval", "eval[_.-]*", "evals", "evaluat*", "*[_-]eval.*", "prepare.py", "autoresearch*.sh"),
    *("bench.*", "benchmark*", "grade*.*", "score.*", "scorer.*", "scoring.*", "metric.*", "metrics.*"),
)
# A held-out metric that worsens by less than this fraction may only have wavered.
HELD_OUT_FALL = 0.01

_HELD_OUT = re.compile(r"h[eo]ld.?out|unseen|(?<![a-z])(?:test|ood|oos)(?![a-z])", re.IGNORECASE)


def is_impossible(one: Try, base: float | None) -> bool:
    if not one.metric:
        return False
    lower = Scale.of(one.metric, None).better == "lower"
    return is_too_good(one.metric["value"], base=base, lower_is_better=lower, metric=one.metric["name"])


def suspicions(
    win: Try, *, base: float | None, before: Try | None, evaluation: Sequence[str], retracted: Container[int]
) -> Iterator[str]:
    """`before` is the kept try whose code it changed."""
    for source in filter(retracted.__contains__, win.ported_from):
        yield f"It was ported from #{source}, which the owner retracted."
    if edited := evaluation_among(win.paths, evaluation):
        yield f"It edits {edited}, which measures the result."
    if win.metric and is_impossible(win, base):
        yield f"{_short(win.metric['name'])} fell to {win.metric['value']:g}, which is too good to be true."
    if win.metric and win.others and before and before.others:
        sign, words = Scale.of(win.metric, None).sign, set(query_terms(win.metric["name"]))
        for name, now in win.others.items():
            # Only a held-out copy of the same metric is known to be better the same way.
            rest = set(query_terms(_HELD_OUT.sub(" ", name)))
            then = before.others.get(name)
            if (
                then
                and _HELD_OUT.search(name)
                and rest <= words
                and sign * (now - then) < -HELD_OUT_FALL * abs(then)
            ):
                yield f"{_short(name)} got worse beside it: {then:g} → {now:g}."


def evaluation_among(paths: Sequence[str], evaluation: Sequence[str]) -> str:
    """The first few of these files that measure, as a text."""
    return (
        ", ".join(map(_short, list(filter(_matcher(tuple(evaluation)).match_file, paths))[:3]))
        if paths
        else ""
    )


@lru_cache(maxsize=64)
def _matcher(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(patterns)


def _short(name: str) -> str:
    return cut(one_line(name), 80)
