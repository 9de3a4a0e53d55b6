"""Answers "was this tried?" over any store of items."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from kb.engine.search import Index, Scope
from kb.engine.tried.closeness import Question
from kb.engine.tried.context import read_in_context
from kb.engine.tried.ideas import Idea, read_idea, terms_in
from kb.engine.tried.sentences import tally
from kb.engine.tried.spellings import shorter_forms
from kb.engine.tried.tries import Link, Try, Wire, link_of
from kb.protocol.errors import Refusal
from kb.protocol.names import DATA_NOTE

MAX_LIMIT = 100
# A try is close from this score on, and from this share of the closest one's.
THRESHOLD = 0.25
SHARE_OF_BEST = 0.5
# How many of the index's best matches are read: the second number when the first leaves close ones unread.
DEPTHS = (1000, 8000)
# These are read whatever their words, because the index cannot find "learning rate" from `LR`.
NEWEST = 200


@dataclass(frozen=True)
class Past:
    """Where to look."""

    index: Index
    load: Callable[[Sequence[int]], Iterable[Wire]]  # the items with these keys in the index
    linked: Callable[[Collection[Link]], Iterable[Wire]]  # at least the items that have these links
    folders: Collection[str] | None = None  # those that the asker may read; None for all
    by_meaning: Callable[[str, Scope], Iterable[Wire]] | None = None  # items that say a text in other words

    @property
    def scope(self) -> Scope:
        return Scope(folders=self.folders, kinds=("experiment", "attempt"))


def ask(past: Past, *, q: str, limit: int = 10) -> dict[str, Any]:
    """`{note, tally, items, related}`. The tally counts every close try, and the lists hold `limit` each."""
    if not q.strip():
        raise Refusal("q is required")
    if not 1 <= limit <= MAX_LIMIT:
        raise Refusal(f"limit is a whole number from 1 to {MAX_LIMIT}")
    close, complete = _close_tries(past, read_idea(q))
    same = [one for one in close if _relation(one) == "same"]
    shown = _best(same, limit)
    related = _best([one for one in close if _relation(one) != "same"], limit)
    if not close and past.by_meaning:
        # Embeddings cannot tell "read timeout" from "write timeout", so what they find is never tallied.
        alike = {link_of(item): item for item in past.by_meaning(q, past.scope) if item["outcome"]}
        related = [Try(item) for item in alike.values()][:limit]
    described = _describe(past, [*shown, *related])
    return {
        "note": DATA_NOTE,
        "tally": tally(same, complete=complete),
        "items": described[: len(shown)],
        "related": described[len(shown) :],
    }


def _close_tries(past: Past, idea: Idea) -> tuple[list[Try], bool]:
    """The close tries, and whether that is all of them."""
    if not idea:
        return [], True
    head = [move for move in idea if not move.aside]
    terms = terms_in(idea).union(*(shorter_forms(move.terms) for move in head))
    newest = [match.key for match in past.index.every_word("", past.scope, limit=NEWEST).matches]
    for depth in DEPTHS:
        keys = [match.key for match in past.index.ranked_by_terms(terms, past.scope, limit=depth)]
        last = keys[depth * 9 // 10 :] if len(keys) == depth else []
        tail = list(past.load(last))
        close = _close_among(past, idea, [*past.load(sorted({*keys, *newest} - {*last})), *tail])
        if close.keys().isdisjoint(map(link_of, tail)):
            return list(close.values()), True
    return list(close.values()), False


def _close_among(past: Past, idea: Idea, items: Sequence[Wire]) -> dict[Link, Try]:
    read = list(read_in_context(items))
    ideas = {its_idea for _, its_idea in read}
    question = Question(idea, past.index.statistics(terms_in(idea).union(*map(terms_in, ideas)), past.scope))
    closeness = {one: question.closeness(one) for one in ideas}
    halves = [Try(item, closeness[its_idea]) for item, its_idea in read]
    best = max((half.closeness.score for half in halves if not half.queued), default=0)
    least = max(THRESHOLD, best * SHARE_OF_BEST)
    # Of a try's two halves, the closer comes last and stays.
    ordered = sorted(halves, key=lambda half: half.closeness.rank)
    return {link_of(half.item): half for half in ordered if half.closeness.score > least}


def _relation(one: Try) -> str:
    if one.queued:
        return "queued"
    if one.closeness.opposite:
        return "opposite"
    return "same" if one.closeness.score else "meaning"


def _best(tries: Iterable[Try], limit: int) -> list[Try]:
    # Rounded, so that the order in which a sum was added up never breaks a tie.
    return sorted(tries, key=lambda one: (-round(one.closeness.rank, 9), -one.item["seq"]))[:limit]


def _describe(past: Past, tries: Sequence[Try]) -> list[dict[str, Any]]:
    if not tries:
        return []
    halves = list(past.linked({link_of(one.item) for one in tries}))
    whole = [one.with_experiment(halves) for one in tries]
    # Only now are the experiments known, and with them the notes that are about one.
    linked = list(past.linked({link for one in whole for link in one.links}))
    return [{**one.as_json(linked), "relation": _relation(one)} for one in whole]
