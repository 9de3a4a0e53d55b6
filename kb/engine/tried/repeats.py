"""Sorts tries into groups that each repeat one idea."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from kb.engine.search import Index, Scope
from kb.engine.tried.clauses import Clause, Wording, wording_of_item
from kb.engine.tried.tries import Entry, Try, Wire, link_of
from kb.text.names import LIGHT, Names


class Group(NamedTuple):
    title: str  # a way to ask for the idea
    tries: list[Entry]


def grouped(tries: Iterable[tuple[Entry, Wording]], names: Names) -> list[Group]:
    """A try with several changes is in several groups."""
    members: defaultdict[Hashable, list[Entry]] = defaultdict(list)
    titles: defaultdict[Hashable, Counter[str]] = defaultdict(Counter)
    subjects: dict[int, dict[Hashable, str]] = {}  # by wording, since most tries share theirs
    for entry, wording in tries:
        if id(wording) not in subjects:
            subjects[id(wording)] = {_subject(clause, names): clause.phrase for clause in wording.head}
        for subject, phrase in subjects[id(wording)].items():
            members[subject].append(entry)
            titles[subject][phrase] += 1
    groups = [Group(titles[subject].most_common(1)[0][0], found) for subject, found in members.items()]
    return sorted(groups, key=lambda group: -len(group.tries))


def same_subjects(one: Wording, other: Wording, names: Names) -> bool:
    """Whether two descriptions move the same things the same way."""
    ours, theirs = ({_subject(clause, names) for clause in wording.head} for wording in (one, other))
    return bool(ours) and ours == theirs


def repeats(items: Iterable[Wire], *, index: Index, scope: Scope) -> list[list[Try]]:
    """The tries that these experiments and attempts make, each in one group. `Past.groups` does more."""
    # An experiment comes after its attempt, and so stands for the try.
    whole = {link_of(item): item for item in sorted(items, key=lambda item: item["kind"] == "experiment")}
    groups: defaultdict[Hashable, list[Try]] = defaultdict(list)
    for link, item in sorted(whole.items(), key=lambda pair: -pair[1]["seq"]):
        if item["outcome"]:
            subjects = frozenset(_subject(clause, Names()) for clause in wording_of_item(item).head)
            groups[subjects or link].append(Try(item))
    return list(groups.values())


def _subject(clause: Clause, names: Names) -> Hashable:
    # Only a setting with a number for its value is the whole subject: not so "optimizer adamw -> lion".
    if clause.setting and clause.direction:
        terms = frozenset(names.key(clause.setting).split())
    else:
        terms = frozenset(clause.terms) - clause.given_up
    return terms - LIGHT or terms, 0 if clause.on else clause.direction
