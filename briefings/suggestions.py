"""The items of past research that a new run would gain most from knowing, within a budget of characters."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from briefings.entries import briefing_text
from grants.reading import readable_folders
from kb import search
from kb.engine.search import Scope, query_terms
from kb.engine.tried import Try, repeats, tally
from kb.models import Campaign, Item
from kb.protocol.commands import MAX_BRIEFING_ITEMS
from kb.protocol.errors import Refusal
from kb.protocol.outcomes import percent

DEFAULT_BUDGET = 8000
TRY_KINDS = ("experiment", "attempt")
FAILURES = ("regress", "neutral", "broken")
# Of each sort, this many of the newest items are weighed, and this many of those closest to the goal.
DEPTH = 1000
# Each pick of a sort makes its next one count for this much, so that a briefing holds some of each.
SAME_SORT = 0.85
# Two texts say the same when they share this much of their words.
DUPLICATE = 0.6


@dataclass(frozen=True)
class Suggestion:
    item: Item
    why: str
    text: str  # as the briefing will hold it

    def as_json(self) -> dict[str, Any]:
        return {**self.item.as_json(), "why": self.why, "text": self.text}


@dataclass(frozen=True)
class _Candidate:
    item: Item
    sort: str
    why: str
    worth: float  # whatever the goal, from 0 to about 1


def suggest(*, campaign: str, goal: str, budget: int = DEFAULT_BUDGET) -> list[Suggestion]:
    """Wins, repeated dead ends, lessons and verified findings from the folders it reads, best first."""
    saved = Campaign.objects.require(campaign).newest_version()
    if budget < 0:
        raise Refusal("budget is a whole number of characters from 0")
    aim = _Goal(goal.strip() or (saved.goal if saved else ""), readable_folders(campaign))
    candidates = [*_tries(aim), *_lessons(aim), *_findings(aim)]
    return _fill(candidates, aim, budget)


class _Goal:
    """What a goal's words say about the items of some folders, the campaign's own first."""

    def __init__(self, text: str, folders: list[str]) -> None:
        self.terms = query_terms(text)
        self.folders = folders
        self.scores: dict[int, float] = {}

    def score(self, item: Item) -> float:
        return self.scores.get(item.pk, 0)

    def items(self, kinds: Collection[str], outcomes: Collection[str] | None = None) -> list[int]:
        """The ids of the newest such items and of the closest, whose scores it notes."""
        scope = Scope(folders=self.folders, kinds=kinds, outcomes=outcomes)
        closest = search.index.ranked_by_terms(self.terms, scope, limit=DEPTH)
        self.scores |= {match.key: match.score or 0 for match in closest}
        newest = search.index.every_word("", scope, limit=DEPTH).matches
        return [match.key for match in (*closest, *newest)]


def _tries(goal: _Goal) -> Iterator[_Candidate]:
    ids = [*goal.items(TRY_KINDS, ["won", "screened"]), *goal.items(TRY_KINDS, FAILURES)]
    items = Item.objects.with_origin().in_bulk(ids)
    scope = Scope(folders=goal.folders, kinds=TRY_KINDS)
    for group in repeats((item.as_json() for item in items.values()), index=search.index, scope=scope):
        counted = tally(group)
        wins = [one for one in group if one.item["outcome"] == "won"]
        if wins:
            best = max(wins, key=_gain)
            yield _Candidate(
                items[best.item["id"]], "win", _why_it_won(best, counted), _worth_of_win(best, counted)
            )
        elif len(group) > 1 and not counted["outcomes"]["screened"]:
            # Failing in several runs says more than failing several times in one.
            worth = 1 - 1 / (counted["runs"] + len(group) / 4)
            yield _Candidate(
                items[group[0].item["id"]], "dead end", f"A repeated dead end, {counted['sentence']}.", worth
            )


def _gain(win: Try) -> float:
    return max(0, (win.item["verdict"] or {}).get("delta", 0))


def _why_it_won(win: Try, counted: dict[str, Any]) -> str:
    change = f" ({percent(_gain(win))})" if _gain(win) else ""
    witness = "self-reported" if win.item["verdict"].get("self_reported") else "confirmed by a judge"
    history = f" The idea was {counted['sentence']}." if counted["tries"] > 1 else ""
    return f"A win{change}, {witness}.{history}"


def _worth_of_win(win: Try, counted: dict[str, Any]) -> float:
    size = _gain(win) / (_gain(win) + 0.01)
    record = counted["outcomes"]["won"] / (counted["tries"] + 1)
    return 0.3 + 0.4 * size + 0.3 * record + (0 if win.item["verdict"].get("self_reported") else 0.2)


def _lessons(goal: _Goal) -> Iterator[_Candidate]:
    lessons = Item.objects.with_origin().filter(campaign__name__in=goal.folders, kind="note", sub="lesson")
    # The index does not know a note's kind, so its newest notes may hold none of the lessons.
    for item in {*lessons.filter(pk__in=goal.items(["note"])), *lessons.order_by("-seq")[:DEPTH]}:
        yield _Candidate(item, "lesson", f"A lesson that {item.by} noted.", 0.8)


def _findings(goal: _Goal) -> Iterator[_Candidate]:
    for item in Item.objects.with_origin().filter(pk__in=[*goal.items(["finding"]), *goal.items(["claim"])]):
        if item.sub == "verified":
            yield _Candidate(item, "finding", "A claim verified against its source.", 0.5)
        elif item.kind == "finding" and item.facts["claims"] and item.facts.get("supported", True):
            yield _Candidate(item, "finding", "A finding whose claims are all verified.", 0.9)


def _fill(candidates: list[_Candidate], goal: _Goal, budget: int) -> list[Suggestion]:
    chosen: list[Suggestion] = []
    said: list[set[str]] = []
    for candidate in _by_value(candidates, goal):
        text = briefing_text(candidate.item)
        if len(text) > budget:
            continue
        # Tries come already one to an idea, and "raise it" must not hide "lower it".
        if candidate.item.kind not in TRY_KINDS:
            words = set(query_terms(candidate.item.title if candidate.sort == "finding" else text))
            if any(len(words & other) >= DUPLICATE * len(words | other) for other in said):
                continue
            said.append(words)
        fit = " It shares words with the goal." if goal.score(candidate.item) else ""
        chosen.append(Suggestion(candidate.item, candidate.why + fit, text))
        budget -= len(text)
        if len(chosen) == MAX_BRIEFING_ITEMS:
            break
    return chosen


def _by_value(candidates: list[_Candidate], goal: _Goal) -> list[_Candidate]:
    """Most valuable first. A goal names few of the things worth knowing, so a folder's fit counts too."""
    closest = max((goal.score(one.item) for one in candidates), default=0)
    fits: dict[str, float] = defaultdict(float, {goal.folders[0]: 1})
    for one in candidates:
        folder = one.item.campaign.name
        fits[folder] = max(fits[folder], goal.score(one.item) / closest if closest else 1)
    # A granted folder that shares no word with the goal, while another does, is on another subject.
    candidates = [one for one in candidates if fits[one.item.campaign.name]]

    def value(one: _Candidate) -> float:
        return one.worth * fits[one.item.campaign.name] * (0.5 + goal.score(one.item) / (closest or 1))

    earlier: Counter[str] = Counter()
    placed = []
    for one in sorted(candidates, key=lambda one: (-value(one), -one.item.seq)):
        placed.append((value(one) * SAME_SORT ** earlier[one.sort], one))
        earlier[one.sort] += 1
    return [one for _, one in sorted(placed, key=lambda entry: -entry[0])]
