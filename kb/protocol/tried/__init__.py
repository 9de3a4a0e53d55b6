"""Whether an idea was tried, and how that ended. Free of Django: control and the rig both ask through it."""

from kb.protocol.tried.asking import MAX_LIMIT, Past, ask
from kb.protocol.tried.repeats import repeats
from kb.protocol.tried.tries import Link, Try, Wire
from kb.protocol.tried.wording import NOTHING, OUTCOME_WORDS, RELATION_WORDS, answer_lines, tally, try_line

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
