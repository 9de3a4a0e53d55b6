"""Answers "was this tried?" over any store of items."""

import math
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from kb.engine.tried import advice
from kb.engine.tried.answers import Advice, Answer, Found, Relation, Tally
from kb.engine.tried.clauses import wording_of
from kb.engine.tried.matching import DOUBTS, Mask, Matches
from kb.engine.tried.past import Past
from kb.engine.tried.proposal import Proposal
from kb.engine.tried.repeats import same_subjects
from kb.engine.tried.sentences import changes_text
from kb.engine.tried.tries import Entry, link_of
from kb.protocol.errors import Refusal
from kb.protocol.items.wire import Running, SettingChange
from kb.protocol.names import DATA_NOTE, OUTCOMES
from kb.text.names import canonical_terms

__all__ = ["MAX_LIMIT", "Past", "ask"]

MAX_LIMIT = 100
MAX_MAYBE = 5
# Among tries that are about as close, those of the asker's own campaign come first.
HERE_FIRST = 0.5

_REMARKS = DOUBTS | {"agrees": "the same way"}


class _Shown(NamedTuple):
    entry: Entry
    relation: Relation
    closeness: float
    why: str


def ask(
    past: Past,
    *,
    q: str = "",
    limit: int = 10,
    diff: str | None = None,
    changes: Sequence[SettingChange] | None = None,
    campaign: str | None = None,
    run: str | None = None,
    ledger: str | None = None,
    by: str | None = None,
    but: Collection[str | None] = (),
) -> Answer:
    """The tally counts every sure try, and each list holds at most `limit`.

    `campaign`, `run` and its `ledger` are the asker's own, and `by` is its lane. It is not told of its own
    work in progress, nor of the experiments and attempts of its run that `but` names.
    """
    if not (q.strip() or diff or changes):
        raise Refusal("q is required")
    if not 1 <= limit <= MAX_LIMIT:
        raise Refusal(f"limit is a whole number from 1 to {MAX_LIMIT}")

    def is_own(origin: tuple[str, ...]) -> bool:
        return origin[2] == run and ledger in (None, origin[1])

    proposal = Proposal.of(q, diff=diff, changes=changes)
    question = past.question(proposal)
    with past.held.lock:
        visible = past.visible()
        for origin in (origin for origin in past.held.runs if but and is_own(origin)):
            visible[[row for ref in but for row in past.held.rows_named(origin, ref or "")]] = False
        matches = past.match(question, proposal, visible)
        tally = past.tally(matches)
        here = past.held.rows.at("folder", matches.rows) == past.held.folders.get(campaign or "", -1)
        failure = past.failure_of(proposal, campaign=campaign, visible=visible) if campaign else None
        lists = [
            _best(past, matches, proposal, among, here, most)
            for among, most in (
                (matches.sure, limit),
                (_varied(matches, here, min(limit, MAX_MAYBE)), min(limit, MAX_MAYBE)),
                (matches.related, limit),
            )
        ]
        said = _from_tally(past, matches, tally, here if campaign else None)
    if failure:
        is_all = proposal.is_only_settings and past.pairs(proposal.changes) <= past.pairs(failure.changes)
        is_part = not (is_all or (proposal.digest and proposal.digest == failure.digest))
        said = advice.repeat(failure, kept_since=past.kept_since(failure), is_part=is_part)
    for item, work in past.running():
        in_own_run = is_own(link_of(item)) and campaign in (None, item["campaign"])
        is_askers = (
            (by is None and ledger is None) or work.get("by", "") == by or work.get("experiment", "") in but
        )
        if not (in_own_run and is_askers) and _is_the_same(past, proposal, work):
            said = advice.running(item, work)
            break
    items, maybe, related = _described(past, lists, campaign)
    return Answer(note=DATA_NOTE, advice=said, tally=tally, items=items, maybe=maybe, related=related)


def _from_tally(past: Past, matches: Matches, tally: Tally, here: Mask | None) -> Advice:
    states = past.held.rows.at("state", matches.rows)
    won = states == OUTCOMES.index("won")
    own = None if here is None else matches.sure & here
    return advice.from_tally(
        tally,
        maybe=bool(matches.maybe.any()),
        related=bool(matches.related.any()),
        likely=[OUTCOMES[state] for state in np.unique(states[matches.likely])],
        here=None if own is None else (int(own.sum()), int((own & won).sum())),
    )


def _is_the_same(past: Past, proposal: Proposal, work: Running) -> bool:
    if proposal.digest and proposal.digest == work.get("digest"):
        return True
    theirs = Proposal.of(work["title"], changes=work.get("changes"))
    if proposal.changes and theirs.changes:
        return not past.pairs(proposal.changes).isdisjoint(past.pairs(theirs.changes))
    return same_subjects(
        wording_of(proposal.text, proposal.changes), wording_of(theirs.text, theirs.changes), past.names
    )


def _varied(matches: Matches, here: Mask, most: int) -> Mask:
    """The tries that may be the idea. While there are enough, a sweep of one wording gets one place."""
    found = np.flatnonzero(matches.maybe)[::-1]
    found = found[np.argsort(-(matches.score[found] + HERE_FIRST * here[found]), kind="stable")]
    _, firsts = np.unique(matches.place[found], return_index=True)
    varied = np.zeros(len(here), bool)
    varied[found[firsts]] = True
    varied[found[~varied[found]][: max(0, most - len(firsts))]] = True
    return varied


def _best(
    past: Past, matches: Matches, proposal: Proposal, among: Mask, here: Mask, most: int
) -> list[_Shown]:
    """The closest first, and of those that are as close the newest."""
    found = np.flatnonzero(among)
    scores = np.where(matches.opposite[found], matches.topical[found], matches.score[found])
    # Rounded, so that the order in which a sum was added up never breaks a tie.
    ranks = np.round((scores + HERE_FIRST * here[found]) * 1e4).astype(np.int64) << 40
    ranks += past.held.rows.at("seq", matches.rows[found]) & ((1 << 40) - 1)
    best = np.argpartition(-ranks, most)[:most] if len(found) > most else np.arange(len(found))
    shown = []
    for place in best[np.argsort(-ranks[best])].tolist():
        one, entry = found[place], past.held.entries[matches.rows[found[place]]]
        assert entry is not None
        closeness = round(1 / (1 + math.exp(-scores[place])), 2)
        shown.append(
            _Shown(entry, _relation(matches, one), closeness, _why(past, matches, one, entry, proposal))
        )
    return shown


def _relation(matches: Matches, one: int) -> Relation:
    if matches.queued[one]:
        return "queued"
    return "opposite" if matches.opposite[one] else "same" if matches.sure[one] else "maybe"


def _why(past: Past, matches: Matches, one: int, entry: Entry, proposal: Proposal) -> str:
    if proposal.digest and entry.digest == proposal.digest:
        return "the same diff"
    if matches.exact[one]:
        asked = past.pairs(proposal.changes)
        return f"the same change: {changes_text([c for c in entry.changes if past.pairs([c]) <= asked])}"
    place = matches.place[one]
    shared = {
        term
        for term, held in zip(matches.question.terms, matches.compared.shared[:, place], strict=True)
        if held
    }
    words = _words_for(shared, " ".join([proposal.text, *(change["setting"] for change in proposal.changes)]))
    remarks = [remark for name, remark in _REMARKS.items() if matches.compared.features[name][place]]
    return ", ".join([f"matches “{' '.join(words[:5])}”" if words else "alike in meaning", *remarks[:1]])


def _words_for(terms: set[str], text: str) -> list[str]:
    """The words of `text` that gave these terms. A term may come of two, as `lr` does of "learning rate"."""
    words = re.findall(r"[\w-]+", text)[:60]
    found = []
    for place, word in enumerate(words):
        own = terms.intersection(canonical_terms(word))
        joined = terms.intersection(canonical_terms(" ".join(words[place : place + 2])))
        if own or (joined := joined.difference(canonical_terms(" ".join(words[place + 1 : place + 2])))):
            found += [word] if own else words[place : place + 2]
            terms = terms - (own or joined)
    return list(dict.fromkeys(found))


def _described(past: Past, lists: list[list[_Shown]], campaign: str | None) -> list[list[Found]]:
    described = past.describe([one.entry for shown in lists for one in shown], campaign=campaign)
    found = {(one["rig"], one.get("ledger") or "", one["run"], one["ref"]): one for one in described}
    answer: list[list[Found]] = []
    for shown in lists:
        answer.append([])
        for entry, relation, closeness, why in shown:
            if whole := found.get((*entry.origin, entry.ref)):
                whole.update({"relation": relation, "closeness": closeness, "why": why})
                answer[-1].append(whole)
    return answer
