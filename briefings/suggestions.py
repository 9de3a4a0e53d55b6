"""The items of past research that a new run would gain most from knowing, within a budget of characters."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from briefings.entries import briefing_text
from grants.reading import readable_folders
from kb import search
from kb.changes.wording import subjects_of
from kb.engine.overview.findings import Overview
from kb.engine.overview.porting import ports_for
from kb.engine.search import Scope, query_terms
from kb.engine.tried import Asker
from kb.models import Campaign, Item
from kb.protocol.commands import MAX_BRIEFING_ITEMS
from kb.protocol.errors import Refusal
from kb.protocol.outcomes import percent
from kb.protocol.tries import Try
from kb.text.names import LIGHT, canonical_terms
from kb.text.vocabulary import SAME
from kb.tried import past

DEFAULT_BUDGET = 8000
# Of notes, findings and claims: this many of the newest are weighed, and of the closest to the goal.
DEPTH = 1000
DEAD_ENDS = 30  # of each folder
# Each pick of a sort makes its next one count for this much, so that a briefing holds some of each.
SAME_SORT = 0.85
# Two texts say the same when they share this much of their words.
DUPLICATE = 0.6

WIN, DEAD_END, LESSON, FINDING = "win", "dead end", "lesson", "finding"


@dataclass(frozen=True)
class SuggestedItem:
    item: Item
    why: str
    text: str  # as the briefing will hold it

    def as_json(self) -> dict[str, Any]:
        return {**self.item.as_json(), "why": self.why, "text": self.text}


class _Candidate(NamedTuple):
    source: Try | Item
    folder: str
    sort: str
    worth: float  # whatever the goal, from 0 to about 1
    why: str


def suggest(*, campaign: str, goal: str, budget: int = DEFAULT_BUDGET) -> list[SuggestedItem]:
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
        self.folders = folders
        self.past = past(folders)
        # A goal names its metric, and in some logs so does every description.
        metrics = {run.last.metric["name"] for run in self.past.runs.values() if run.last.metric}
        self.subjects = set(canonical_terms(text)).difference(LIGHT, *map(canonical_terms, metrics))
        # "learning rate" also finds a note that says "LR", and the other way round.
        names = (line for line in SAME.strip().splitlines() if canonical_terms(line)[0] in self.subjects)
        self.terms = query_terms(" ".join([text, *names]))
        self._fits: dict[int, float] = {}

    def fit(self, candidate: _Candidate) -> float:
        """From 0, where no word is shared, to 1."""
        if isinstance(one := candidate.source, Try):
            shared = self.subjects.intersection(
                term for terms, _ in subjects_of(one.wordings[0]) for term in terms
            )
            return len(shared) / (len(shared) + 1)
        return self._fits.get(one.id, 0)

    def items(self, kind: str) -> list[int]:
        """The ids of the newest items of this kind, and of those closest to the goal. Notes how close."""
        scope = Scope(folders=self.folders, kinds=[kind])
        newest = search.index.every_word("", scope, limit=DEPTH).matches
        closest = search.index.ranked_by_terms(self.terms, scope, limit=DEPTH) if newest else []
        best = max((match.score or 0 for match in closest), default=0) or 1
        self._fits |= {match.key: (match.score or 0) / best for match in closest}
        return [match.key for match in (*closest, *newest)]


def _tries(goal: _Goal) -> Iterator[_Candidate]:
    """The wins that `thermite next` would port into a new run of each folder, and its dead ends."""
    for name, folder in goal.past.folders.items():
        for port in ports_for(Asker(goal.past, name), [folder]):
            win, gain = port.chain.steps[-1], max(port.worth, 0)
            change = f" ({percent(win.delta)})" if win.delta else ""
            witness = "confirmed by a judge" if win.reported_by == "judge" else "self-reported"
            tally = goal.past.tally_with(win)
            history = f" The idea was {tally['sentence']}." if tally["tries"] > 1 else ""
            worth = 0.5 + 0.5 * gain / (gain + 0.005) + 0.2 * (win.reported_by == "judge")
            yield _Candidate(win, name, WIN, worth, f"A win{change}, {witness}.{history}")
        for found in Overview(goal.past, hidden=goal.past.folders.keys() - {name}).dead_ends(DEAD_ENDS):
            # Failing in several runs says more than failing several times in one.
            worth = 1 - 1 / (len(found.lost_in) + len(found.idea.tries) / 4)
            why = f"A repeated dead end, {found.idea.tally['sentence']}."
            yield _Candidate(found.lost_in[0].example, name, DEAD_END, worth, why)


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
    fits = defaultdict[str, float](float)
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


def _within(budget: int, candidates: list[_Candidate], goal: _Goal) -> Iterator[SuggestedItem]:
    said: list[set[str]] = []
    ids = [one.source.id for one in candidates if isinstance(one.source, Try)]
    tries = Item.objects.in_use().with_origin().in_bulk(ids)
    for candidate in candidates:
        item = candidate.source if isinstance(candidate.source, Item) else tries.get(candidate.source.id)
        if not item or len(item.title) > budget or len(text := briefing_text(item, goal.past)) > budget:
            continue
        if candidate.sort in (LESSON, FINDING):
            words = set(query_terms(item.title if candidate.sort == FINDING else text))
            if any(len(words & other) >= DUPLICATE * len(words | other) for other in said):
                continue
            said.append(words)
        budget -= len(text)
        yield SuggestedItem(
            item, candidate.why + (" It shares words with the goal." if goal.fit(candidate) else ""), text
        )
