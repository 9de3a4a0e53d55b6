"""Whether an idea was tried, and how that ended. Free of Django: control and the rig both ask through it.

description ─ language ─ ideas ─ changes        at filing, and for a question
items ─ clauses ─ wordings ─ catalog ─ past     what is held, and who may see it
question ─ closeness ─ weights ─ matching       which tries are the idea
asking ─ advice ─ sentences                     the answer
"""

from kb.engine.tried.answers import Advice, Answer, Found, Tally
from kb.engine.tried.asking import MAX_LIMIT, ask
from kb.engine.tried.catalog import Catalog, RunTries
from kb.engine.tried.past import Meaning, Past
from kb.engine.tried.repeats import Group, repeats
from kb.engine.tried.sentences import (
    NOTHING,
    OUTCOME_WORDS,
    RELATION_WORDS,
    answer_lines,
    changes_text,
    check_text,
    tally,
    try_line,
)
from kb.engine.tried.tries import FAILURES, Entry, Link, Try, Wire
from kb.text.names import canonical_terms

__all__ = [
    "FAILURES",
    "MAX_LIMIT",
    "NOTHING",
    "OUTCOME_WORDS",
    "RELATION_WORDS",
    "Advice",
    "Answer",
    "Catalog",
    "Entry",
    "Found",
    "Group",
    "Link",
    "Meaning",
    "Past",
    "RunTries",
    "Tally",
    "Try",
    "Wire",
    "answer_lines",
    "ask",
    "canonical_terms",
    "changes_text",
    "check_text",
    "repeats",
    "tally",
    "try_line",
]
