"""Sorts the tries that an asker may see into those that surely are an idea, may be, or go the other way.

A tagged try goes by its tags. Any other goes by its exact changes, and then by its words.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from kb.changes.wording import gist_of, subjects_of, wording_of
from kb.engine.tried.answers import LIKELY, Relation
from kb.engine.tried.asker import Asker
from kb.engine.tried.embedding import embed
from kb.engine.tried.folders import Folder, Idea
from kb.engine.tried.ideas import Glossary, key_of
from kb.engine.tried.proposal import Proposal, changes_said
from kb.engine.wordings import PLAUSIBLE, SURE, Asked, Scores
from kb.engine.wordings.words import Mask
from kb.protocol.joining import settings_of
from kb.protocol.tries import Try
from kb.text.names import canonical_terms
from kb.text.values import amount

MOST_IDEAS = 5
RESEMBLES = 0.15
MOST_SCANNED = 2000  # tries, for a value
WITHIN_AN_IDEA = 0.03  # how far apart the chances of one idea's tries may be

SAME_DIFF, SAME_CHANGE = "the same diff", "the same change"
ITS_WORDS, SOME_WORDS = "its words", "some of its words"


class Match(NamedTuple):
    relation: Relation
    chance: float
    why: str

    @property
    def is_exact(self) -> bool:
        return self.why in (SAME_DIFF, SAME_CHANGE)


class CloseIdea(NamedTuple):
    idea: Idea
    chance: float
    sure: bool


@dataclass
class Matches:
    proposal: Proposal
    asked: list[Asked]  # its wording, then its other ones
    tries: dict[Try, Match] = field(default_factory=dict)
    by_words: dict[Try, float] = field(default_factory=dict)  # the chances of tagged tries, by words alone
    ideas: list[CloseIdea] = field(default_factory=list)  # the closest first

    def those(self, *relations: Relation) -> list[Try]:
        return [one for one, found in self.tries.items() if found.relation in relations]

    def mean_chances(self, ideas: Sequence[Idea]) -> Scores:
        """For each idea, the mean chance that words gave to its tries and to those of its namesakes."""
        names = {(idea.folder.name, idea.key): idea.name for idea in ideas}
        sums: defaultdict[str | None, float] = defaultdict(float)
        counts: Counter[str] = Counter()
        for idea in ideas:
            counts[idea.name] += sum(map(len, idea.by_run.values()))
        for one, chance in self.by_words.items():
            for key in one.ideas:
                sums[names.get((one.campaign, key))] += chance
        return np.array([sums[idea.name] / (counts[idea.name] or 1) for idea in ideas])

    @property
    def likely(self) -> list[Try]:
        return [one for one in self.those("maybe") if self.tries[one].chance >= LIKELY]

    @property
    def resembling(self) -> list[Try]:
        """Too unsure to count, but close enough in words that advice must allow for them."""
        close = (one for one in self.those("maybe") if self.tries[one].chance >= RESEMBLES)
        return [one for one in close if self.tries[one].why in (ITS_WORDS, SOME_WORDS)]

    @property
    def possibly_the_same(self) -> list[Try]:
        return [*self.those("same"), *self.likely, *self.resembling]


def match(asker: Asker, proposal: Proposal, *, idea: Idea | None = None, by_meaning: bool = True) -> Matches:
    """With `idea`, only its own tries and those of its namesakes in other folders are sure."""
    past = asker.past
    ways = settings_of(proposal.changes, wording_of(proposal.text, proposal.changes))
    started = [asker.with_a_start(*pair) for pair in zip(proposal.changes, ways, strict=True)]
    proposal = proposal._replace(changes=started)
    said = [(proposal.text, proposal.changes), *((other, changes_said(other)) for other in proposal.also)]
    meaning = past.meaning if by_meaning else None
    with past.catalog.lock:
        worded = worded_ideas(asker)
    if meaning:
        embed(past.catalog, meaning)
    asked = [Asked(wording_of(*one), meaning.encode(gist_of(*one)) if meaning else None) for one in said]
    matches = Matches(proposal, asked)
    with past.catalog.lock:
        visible = np.zeros(len(past.catalog.wordings), bool)
        for folder in past.folders.values():
            visible[folder.wordings] = True
        _by_words(asker, matches, visible, tallies=idea is None)
        _by_ideas(asker, matches, worded, asked_for=idea)
        if idea is None:
            _by_changes(asker, matches)
        if not matches.tries:
            _by_value(asker, matches)
        _without_denied(asker, matches, idea)
    for one, found in list(matches.tries.items()):
        if one.queued or one.role != "try" or asker.own_refs:
            relation: Relation = (
                "queued" if one.queued else "unmeasured" if one.role == "unmeasured" else found.relation
            )
            is_idle = relation != found.relation and found.relation != "same" and found.chance < LIKELY
            if asker.is_asked_about(one) or is_idle or one.role in ("rerun", "note", "baseline"):
                del matches.tries[one]
            else:
                matches.tries[one] = found._replace(relation=relation)
    matches.ideas = _closest_ideas(asker, matches)
    return matches


def _by_words(asker: Asker, matches: Matches, visible: Mask, *, tallies: bool) -> None:
    past, proposal = asker.past, matches.proposal
    close = past.catalog.wordings.compare(matches.asked, visible=visible, names=past.names)
    in_code = (
        {past.names.key(change["setting"]) for change in proposal.changes} if proposal.from_code else set()
    )
    for place in np.argsort(close.chance, kind="stable").tolist():  # of a try's two wordings the closer wins
        chance, opposite = float(close.chance[place]), close.opposite[place]
        why = "the other way" if opposite else ITS_WORDS if close.whole[place] else SOME_WORDS
        unsure = Match("opposite" if opposite else "maybe", min(chance, SURE), why)
        sure = Match("same", chance, why) if chance >= SURE and tallies and not opposite else unsure
        for one in past.visible(past.catalog.by_wording[close.numbers[place]]):
            # Code that changes other settings is another idea, however alike the two are described.
            is_other = in_code and one.from_code and not one.rewrote and in_code.isdisjoint(_keys(asker, one))
            matches.tries[one] = unsure if one.is_tagged or is_other else sure
            if one.is_tagged:
                matches.by_words[one] = 0 if opposite else chance


_worded: WeakKeyDictionary[Glossary, dict[str, list[int]]] = WeakKeyDictionary()


def worded_ideas(asker: Asker) -> list[tuple[Idea, list[int]]]:
    """The ideas that somebody named, each with the numbers of its wordings."""
    return [pair for folder in asker.past.folders.values() for pair in _worded_ideas(asker, folder)]


def _worded_ideas(asker: Asker, folder: Folder) -> list[tuple[Idea, list[int]]]:
    catalog, numbers = asker.past.catalog, _worded.setdefault(folder.glossary, {})
    ideas = [folder.ideas[key] for key in folder.glossary.worded if key in folder.ideas]
    for idea in ideas:
        if idea.key not in numbers:
            texts = {
                catalog.number(wording_of(text, changes_said(text))): text for text in (idea.name, *idea.also)
            }
            lacking = np.intersect1d(list(texts), catalog.wordings.unembedded()).tolist()
            catalog.names_to_embed |= {number: texts[number] for number in lacking}
            numbers[idea.key] = list(texts)
    return [(idea, numbers[idea.key]) for idea in ideas]


def _by_ideas(
    asker: Asker,
    matches: Matches,
    worded: Sequence[tuple[Idea, list[int]]],
    *,
    asked_for: Idea | None,
) -> None:
    past, proposal = asker.past, matches.proposal
    found: dict[Idea, Match] = {}
    if worded:
        ideas, numbers = zip(*worded, strict=True)
        tries = matches.mean_chances(ideas)
        chances, opposites = past.catalog.wordings.closest_ideas(
            matches.asked, ideas=numbers, tries=tries, names=past.names
        )
        for idea, chance, opposite in zip(ideas, chances.tolist(), opposites, strict=True):
            if opposite or chance >= PLAUSIBLE:
                relation: Relation = (
                    "opposite" if opposite else "same" if chance >= SURE and not asked_for else "maybe"
                )
                found[idea] = Match(relation, chance, f"tagged “{idea.name}”")
    # An idea that is asked for by one of its own names is sure, and so is its namesake in another folder.
    if asked_for:
        names = {asked_for.key: 1.0, asked_for.name: 1.0}
    else:
        # A question in nothing but ideas' names is not about others that only resemble them.
        if all(_is_a_name(asker, text) for text in proposal.also or [proposal.text]):
            found |= {
                idea: Match("maybe", SURE, one.why) for idea, one in found.items() if one.relation == "same"
            }
        names = {idea.name: one.chance for idea, one in found.items() if one.relation == "same"}
        names |= {text: names.get(text, SURE) for text in proposal.also} | {proposal.text: 1}
    for folder in past.folders.values():
        for name, chance in names.items():
            if name.strip() and (idea := folder.ideas.get(folder.glossary.known_key(name) or "")):
                chance = max(chance, found[idea].chance if idea in found else 0)
                found[idea] = Match("same", chance, f"tagged “{idea.name}”")
    for idea, one in list(found.items()):
        opposite = idea.folder.ideas.get(idea.opposite or "") if one.relation == "same" else None
        if opposite and (opposite not in found or found[opposite].chance < one.chance):
            found[opposite] = Match("opposite", 0, "the other way")
    for idea, one in sorted(found.items(), key=lambda pair: (pair[1].relation == "same", pair[1].chance)):
        for tried in (tried for tries in idea.by_run.values() for tried in tries):
            known = matches.tries.get(tried)
            is_closer = known is None or (known.relation != "same" and one.chance > known.chance)
            if one.relation == "same" or is_closer or (one.relation == "opposite" and tried.is_tagged):
                # Of an idea's tries, those of it alone come first, and those worded like the question.
                fit = (1 + matches.by_words.get(tried, 0)) / (2 * max(1, len(tried.ideas)))
                further = 0 if asked_for else WITHIN_AN_IDEA * (1 - fit)
                matches.tries[tried] = one._replace(chance=one.chance * (1 - further))
    matches.ideas = [
        CloseIdea(idea, one.chance, one.relation == "same")
        for idea, one in found.items()
        if one.relation != "opposite"
    ]


def _is_a_name(asker: Asker, text: str) -> bool:
    folders = asker.past.folders.values() if text.strip() else ()
    return any(folder.glossary.known_key(text) in folder.ideas for folder in folders)


def _by_changes(asker: Asker, matches: Matches) -> None:
    past, proposal = asker.past, matches.proposal
    settings = settings_of(proposal.changes, matches.asked[0].wording)
    ours = {
        past.names.key(change["setting"]): one for change, one in zip(proposal.changes, settings, strict=True)
    }
    alike = dict.fromkeys(one for change in proposal.changes for one in past.of_setting(change["setting"]))
    equal = past.visible(past.catalog.by_digest.get(proposal.digest or "", ()))
    # `width` of the encoder is not `width` of the decoder. Another campaign has other files altogether.
    elsewhere = {
        one
        for one in (*alike, *equal)
        if proposal.paths and one.campaign == asker.home and proposal.is_elsewhere_than(one)
    }
    for one in elsewhere:
        if not (one.is_tagged and one in matches.tries):
            matches.tries[one] = Match("maybe", PLAUSIBLE, "in another part of the code")
    for one in (one for one in alike if one not in elsewhere):
        pairs = [
            (ours[key], theirs)
            for key, theirs in zip(_keys(asker, one), one.settings, strict=True)
            if key in ours
        ]
        is_whole = len(pairs) >= len(ours) and not proposal.rewrites
        same_values = all(mine.after == theirs.after for mine, theirs in pairs)
        ways = {mine.direction * theirs.direction for mine, theirs in pairs}
        known = matches.tries.get(one)
        by_words = known.chance if known else 0
        if is_whole and same_values:
            is_all = len(one.settings) == len(pairs) and not one.rewrote
            chance = SURE if -1 in ways else 1  # from the other side, it says less than a move the same way
            matches.tries[one] = Match(
                "same", chance, SAME_CHANGE if is_all else "the same change, among others"
            )
        elif one.is_tagged and known and known.relation == "same":
            continue
        elif is_whole and ways == {1} and not one.is_tagged:
            same_start = all(mine.before == theirs.before for mine, theirs in pairs)
            chance = 0.9 + 0.04 * (same_start + by_words)
            matches.tries[one] = Match("same", chance, "the same setting, the same way")
        elif ways == {-1} and not same_values:
            matches.tries[one] = Match("opposite", 0, "the other way")
        elif not is_whole and (same_values or 1 in ways):
            matches.tries[one] = Match("maybe", (SURE + min(by_words, SURE)) / 2, "one of these changes")
        elif known is None:
            matches.tries[one] = Match("maybe", LIKELY if ways == {1} else PLAUSIBLE, "the same setting")
    matches.tries |= {one: Match("same", 1, SAME_DIFF) for one in equal if one not in elsewhere}


def _by_value(asker: Asker, matches: Matches) -> None:
    """Prose may give one setting any name, so a fraction that few tries brought in counts as a rare word."""
    if matches.proposal.from_code or len(matches.proposal.changes) != 1:
        return
    [change] = matches.proposal.changes
    if change["before"] or not (value := amount(change["after"])) or value.is_integer():
        return
    tries = islice((one for folder in asker.past.folders.values() for one in folder.tries), MOST_SCANNED)
    found = [
        one
        for one in tries
        if not (one.from_code or one.is_tagged)
        and any(not theirs["before"] and amount(theirs["after"]) == value for theirs in one.changes)
    ]
    if len(found) <= 2:
        matches.tries |= dict.fromkeys(found, Match("maybe", PLAUSIBLE, "the same value"))


def _without_denied(asker: Asker, matches: Matches, idea: Idea | None) -> None:
    """Leaves out the tries of which somebody has said that they are not this idea."""
    sure = {
        key_of(name) for close in matches.ideas if close.sure for name in (close.idea.key, close.idea.name)
    }
    said = {frozenset(subjects_of(asked.wording)) for asked in matches.asked} - {frozenset()}
    for one in [one for one in matches.tries if one.denied]:
        glossary = asker.past.folder(one.campaign).glossary
        names = [
            glossary.records[key]["name"] if (key := glossary.known_key(text)) else text
            for text in one.denied
        ]
        meant = {frozenset(subjects_of(wording_of(name, changes_said(name)))) for name in names}
        if not (meant.isdisjoint(said) and sure.isdisjoint(map(key_of, [*names, *one.denied]))):
            del matches.tries[one]


def _closest_ideas(asker: Asker, matches: Matches) -> list[CloseIdea]:
    """The named ideas that are close, and those that the closest untagged tries make by their changes."""
    close = {one.idea: one for one in matches.ideas}
    subjects = {subject for asked in matches.asked for subject in subjects_of(asked.wording)}
    ranked = sorted(matches.those("same", "maybe"), key=lambda one: -matches.tries[one].chance)
    for one in (one for one in ranked[:50] if not one.is_tagged):
        found = matches.tries[one]
        moves = [
            (frozenset(canonical_terms(c["setting"])), s.direction)
            for c, s in zip(one.changes, one.settings, strict=True)
        ]
        for key, move in zip(reversed(one.ideas), [*reversed(moves), None], strict=False):
            idea = asker.past.folder(one.campaign).ideas.get(key)
            is_it = found.why == SAME_DIFF or move in subjects
            if idea and (is_it or len(one.ideas) == 1):
                close.setdefault(idea, CloseIdea(idea, found.chance, is_it and found.relation == "same"))
    return sorted(close.values(), key=lambda one: (not one.sure, -one.chance))[:MOST_IDEAS]


def _keys(asker: Asker, one: Try) -> Iterable[str]:
    return (asker.past.names.key(change["setting"]) for change in one.changes)
