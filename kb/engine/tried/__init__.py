"""Whether an idea was tried, and how that ended. Free of Django: control and the rig both ask through it.

catalog ─ folders ─ runs ─ past          the tries that are held, and who may see them
reruns, suspicion, noise, starts         what each result is worth
proposal ─ matching                      which tries are the idea
asking ─ advice ─ sentences              the answer
"""

from kb.engine.tried.answers import Answer, Found, Tally
from kb.engine.tried.asker import Asker
from kb.engine.tried.asking import MAX_ALSO, MAX_LIMIT, ask
from kb.engine.tried.embedding import Meaning
from kb.engine.tried.folders import Folder, Idea
from kb.engine.tried.past import Past
from kb.engine.tried.runs import RunTries
from kb.engine.tried.sentences import NOTHING, OUTCOME_WORDS, RELATION_WORDS, answer_lines, check_text

__all__ = [
    "MAX_ALSO",
    "MAX_LIMIT",
    "NOTHING",
    "OUTCOME_WORDS",
    "RELATION_WORDS",
    "Answer",
    "Asker",
    "Folder",
    "Found",
    "Idea",
    "Meaning",
    "Past",
    "RunTries",
    "Tally",
    "answer_lines",
    "ask",
    "check_text",
]
