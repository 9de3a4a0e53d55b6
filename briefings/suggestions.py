"""The items of past research that a new run would gain most from knowing, within a budget of characters."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

from briefings.entries import briefing_text
from grants.reading import readable_folders
from kb import search
from kb.engine.overview.goal import near, search_terms
from kb.engine.overview.ideas import Overview, Result
from kb.engine.overview.tallied import idea_called
from kb.engine.search import Scope, query_terms
from kb.engine.tried import FAILURES, Entry
from kb.models import Campaign, Item
from kb.protocol.commands import MAX_BRIEFING_ITEMS
from kb.protocol.errors import Refusal
from kb.protocol.outcomes import percent
from kb.tried import past

DEFAULT_BUDGET = 8000
# Of notes, findings and claims: this many of the newest are weighed, and of the closest to the goal.
DEPTH = 1000
# Of tries: this many of the newest, of the largest wins, and of the closest to the goal.
TRIES = 300
# Each pick of a sort makes its next one count for this much, so that a briefing holds some of each.
SAME_SORT = 0.85
# Two texts say the same when they share this much of their words.
DUPLICATE = 0.6
# Weighing a try means asking Tried about it, which is slow. These limit how many are weighed.
CHARACTERS_A_TRY = 250  # one try for this much of the budget
FEWEST_TRIES = 32  # however small the budget is
MISSES = 10  # a sort of pick is given up once this many of its tries did not qualify or fit

WIN, DEAD_END, LESSON, FINDING = "win", "dead end", "lesson", "finding"


@dataclass(frozen=True)
class Suggestion:
    item: Item
    why: str
    text: str  # as the briefing will hold it

    def as_json(self) -> dict[str, Any]:
        return {**self.item.as_json(), "why": self.why, "text": self.text}


class _Candidate(NamedTuple):
    source: Entry | Item
    folder: str
    sort: str
    worth: float  # whatever the goal, from 0 to about 1
    why: str = ""  # for a try, Tried's answer gives it


def suggest(*, campaign: str, goal: str, budget: int = DEFAULT_BUDGET) -> list[Suggestion]:
    """Wins, repeated dead ends, lessons and verified findings from the folders it reads, best first."""
    saved = Campaign.objects.require(campaign).newest_version()
    if budget < 0:
        raise Refusal("budget is a whole number of characters from 0")
    aim = _Goal(goal.strip() or (saved.goal if saved else ""), readable_folders(campaign))
    candidates = [*_tries(aim), *_lessons(aim), *_findings(aim)]
    return list(islice(_within(budget, _by_value(candidates, aim), aim), MAX_BRIEFING_ITEMS))


class _Goal:
    """What a goal's words say about the items of some folders, the campaign's own first."""

    def __init__(self, text: str, folders: list[str]) -> None:
        self.terms = search_terms(text)
        self.folders = folders
        self.past = past(folders)
        self.near = near(self.past, text, most=TRIES)
        self._fits = {entry.id: fit for entry, fit in self.near.tries}

    def fit(self, candidate: _Candidate) -> float:
        """From 0 to 1, against the closest item of its kind."""
        return self._fits.get(candidate.source.id, 0)

    def items(self, kind: str) -> list[int]:
        """The ids of the newest items of this kind, and of those closest to the goal. Notes how close."""
        scope = Scope(folders=self.folders, kinds=[kind])
        newest = search.index.every_word("", scope, limit=DEPTH).matches
        closest = search.index.ranked_by_terms(self.terms, scope, limit=DEPTH) if newest else []
        best = max((match.score or 0 for match in closest), default=0) or 1
        self._fits |= {match.key: (match.score or 0) / best for match in closest}
        return [match.key for match in (*closest, *newest)]


def _tries(goal: _Goal) -> Iterator[_Candidate]:
    """A sample only nominates ideas. What is said of each comes from Tried, over every try."""
    overview = Overview(goal.past)
    closest = (entry for entry, _ in goal.near.tries)
    sample = [*closest, *islice(overview.largest_wins(), TRIES), *islice(overview.newest_first(), TRIES)]
    for group in goal.past.groups({entry.id: entry for entry in sample}.values()):
        wins = [one for one in group.tries if one.outcome == "won"]
        failures = [one for one in group.tries if one.outcome in FAILURES]
        if wins:
            best = max(wins, key=_gain)
            size, record = _gain(best) / (_gain(best) + 0.01), len(wins) / (len(group.tries) + 1)
            worth = 0.3 + 0.4 * size + 0.3 * record + (0 if best.self_reported else 0.2)
            yield _Candidate(best, best.campaign, WIN, worth)
        elif failures:
            plainest = max(failures, key=lambda one: (-max(1, len(one.changes)), one.order))
            # Failing in several runs says more than failing several times in one.
            runs = len(set(map(attrgetter("origin"), failures)))
            yield _Candidate(plainest, plainest.campaign, DEAD_END, 1 - 1 / (runs + len(failures) / 4))


def _gain(win: Entry) -> float:
    return max(0, win.delta or 0)


def _lessons(goal: _Goal) -> Iterator[_Candidate]:
    if not (notes := goal.items("note")):
        return
    lessons = Item.objects.in_use().with_origin().in_folders(goal.folders).filter(kind="note", sub="lesson")
    # The index does not know a note's kind, so its newest notes may hold none of the lessons.
    for item in {*lessons.filter(pk__in=notes), *lessons.order_by("-seq")[:DEPTH]}:
        yield _Candidate(item, item.campaign.name, LESSON, 0.8, f"A lesson that {item.by} noted.")


def _findings(goal: _Goal) -> Iterator[_Candidate]:
    found = [*goal.items("finding"), *goal.items("claim")]
    for item in Item.objects.in_use().with_origin().filter(pk__in=found):
        folder = item.campaign.name
        if item.sub == "verified":
            yield _Candidate(item, folder, FINDING, 0.5, "A claim verified against its source.")
        elif item.kind == "finding" and item.facts["claims"] and item.facts.get("supported", True):
            yield _Candidate(item, folder, FINDING, 0.9, "A finding whose claims are all verified.")


def _by_value(candidates: list[_Candidate], goal: _Goal) -> list[_Candidate]:
    """Most valuable first. A goal names few of the things worth knowing, so a folder's fit counts too."""
    fits = defaultdict(float, goal.near.folders)
    for one in candidates:
        fits[one.folder] = max(fits[one.folder], goal.fit(one))
    if not any(fits.values()):
        fits.update(dict.fromkeys(goal.folders, 1))
    fits[goal.folders[0]] = 1
    # A granted folder that shares no word with the goal, while another does, is on another subject.
    valued = [
        (one.worth * fits[one.folder] * (0.5 + goal.fit(one)), one) for one in candidates if fits[one.folder]
    ]
    earlier: Counter[str] = Counter()
    placed = []
    for value, one in sorted(valued, key=lambda pair: (-pair[0], -pair[1].source.seq)):
        placed.append((value * SAME_SORT ** earlier[one.sort], one))
        earlier[one.sort] += 1
    return [one for _, one in sorted(placed, key=lambda pair: -pair[0])]


def _within(budget: int, candidates: list[_Candidate], goal: _Goal) -> Iterator[Suggestion]:
    told: set[int] = set()  # the tries that a chosen idea's tally counts
    said: list[set[str]] = []
    misses: Counter[str] = Counter()
    loaded: dict[int, Item] = {}
    questions = max(FEWEST_TRIES, budget // CHARACTERS_A_TRY)
    for place, candidate in enumerate(candidates):
        source, why = candidate.source, candidate.why
        if isinstance(source, Entry):
            given_up = not questions or misses[candidate.sort] >= MISSES
            if given_up or source.id in told or len(source.title) >= budget:
                continue
            if source.id not in loaded:
                loaded = _items_of(candidates[place : place + FEWEST_TRIES])
            questions -= 1
            result = Result(source, idea_called(goal.past, source.title))
            item, why = loaded.get(source.id), _why(result)
            text = briefing_text(item, goal.past) if item and why else ""
            if not item or not 0 < len(text) <= budget:
                misses[candidate.sort] += 1
                continue
            told |= {source.id, *result.idea.ids}
        else:
            item, text = source, briefing_text(source, goal.past)
            if len(text) > budget:
                continue
            words = set(query_terms(item.title if candidate.sort == FINDING else text))
            if any(len(words & other) >= DUPLICATE * len(words | other) for other in said):
                continue
            said.append(words)
        budget -= len(text)
        yield Suggestion(item, why + (" It shares words with the goal." if goal.fit(candidate) else ""), text)


def _items_of(candidates: Sequence[_Candidate]) -> dict[int, Item]:
    ids = [one.source.id for one in candidates if isinstance(one.source, Entry)]
    return Item.objects.in_use().with_origin().in_bulk(ids)


def _why(result: Result) -> str:
    """Empty for a failure that Tried does not bear out as a dead end."""
    entry, sentence = result.entry, result.idea.tally["sentence"]
    if entry.outcome != "won":
        return f"A repeated dead end, {sentence}." if result.has_history and result.idea.is_dead_end else ""
    change = f" ({percent(_gain(entry))})" if _gain(entry) else ""
    witness = "self-reported" if entry.self_reported else "confirmed by a judge"
    return f"A win{change}, {witness}." + (f" The idea was {sentence}." if result.has_history else "")
