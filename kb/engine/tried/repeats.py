"""Sorts tries into groups that each repeat one idea."""

from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter

from kb.engine.search import Index, Scope
from kb.engine.tried.closeness import Question
from kb.engine.tried.context import read_in_context
from kb.engine.tried.ideas import Idea, terms_in
from kb.engine.tried.spellings import shorter_forms
from kb.engine.tried.tries import Try, Wire, link_of

# Stricter than a question's threshold, because nobody reads through a group to see what it holds.
REPEAT = 0.6


def repeats(items: Iterable[Wire], *, index: Index, scope: Scope) -> list[list[Try]]:
    """The tries that these experiments and attempts make. Each group starts with its plainest."""
    # An experiment comes after its attempt, and so stands for the try.
    whole = {link_of(item): item for item in sorted(items, key=lambda item: item["kind"] == "experiment")}
    alike: dict[Idea, list[Try]] = defaultdict(list)
    for item, idea in reversed(list(read_in_context(whole.values(), itemgetter("title")))):
        alike[tuple(move for move in idea if not move.aside)].append(Try(item))
    wordless = alike.pop((), [])

    holders: dict[str, set[int]] = defaultdict(set)
    ideas = sorted(alike, key=lambda idea: (len(idea), not idea[0].direction))
    for place, idea in enumerate(ideas):
        for term in terms_in(idea):
            holders[term].add(place)
    statistics = index.statistics(holders, scope)

    groups, free = [], set(range(len(ideas)))
    for place, idea in enumerate(ideas):
        if place not in free:
            continue
        question = Question(idea, statistics)
        terms = terms_in(idea).union(*(shorter_forms(move.terms) for move in idea))
        others = free.intersection(other for term in terms for other in holders.get(term, ())) - {place}
        members = [place, *(other for other in sorted(others) if _repeats(question, ideas[other]))]
        free -= set(members)
        groups.append([one for member in members for one in alike[ideas[member]]])
    return [*groups, *([one] for one in wordless)]


def _repeats(question: Question, idea: Idea) -> bool:
    closeness = question.closeness(idea)
    return closeness.score >= REPEAT and not closeness.opposite
