"""Whether an idea was tried, and how that ended. Free of Django: control and the rig both ask through it."""

from kb.engine.tried.asking import MAX_LIMIT, Past, ask
from kb.engine.tried.repeats import repeats
from kb.engine.tried.sentences import NOTHING, OUTCOME_WORDS, RELATION_WORDS, answer_lines, tally, try_line
from kb.engine.tried.tries import Link, Try, Wire

__all__ = [
    "MAX_LIMIT",
    "NOTHING",
    "OUTCOME_WORDS",
    "RELATION_WORDS",
    "Link",
    "Past",
    "Try",
    "Wire",
    "answer_lines",
    "ask",
    "repeats",
    "tally",
    "try_line",
]
