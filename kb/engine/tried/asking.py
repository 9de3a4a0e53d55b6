"""Answers "was this tried?" over any store of items."""

import heapq
from collections.abc import Iterator, Sequence
from typing import cast

from kb.changes.wording import gist_of, subjects_of, wording_of
from kb.engine.search import Scope
from kb.engine.tried import advice
from kb.engine.tried.answers import Answer, Found, NearIdea, Note, evidence_of
from kb.engine.tried.asker import Asker
from kb.engine.tried.folders import Idea
from kb.engine.tried.matching import Match, Matches, match
from kb.engine.tried.proposal import Proposal
from kb.engine.tried.sentences import changes_text, name_of, tally_of
from kb.engine.tried.suspicion import evaluation_among
from kb.protocol.errors import NotFound, Refusal
from kb.protocol.items.wire import Running, SettingChange
from kb.protocol.joining import Wire, note_text, settings_of
from kb.protocol.names import DATA_NOTE
from kb.protocol.text import shortened
from kb.protocol.tries import Try
from kb.text.names import LIGHT, canonical_terms

MAX_LIMIT = 100
MAX_ALSO = 8
MAX_MAYBE = 5
MAX_NOTES = 3
# Among tries that are about as close, those of the asker's own campaign come first.
HERE_FIRST = 0.05

_SURELY = Match("same", 1, "")


def ask(
    asker: Asker,
    *,
    q: str = "",
    also: Sequence[str] | None = None,
    idea: str | None = None,
    diff: str | None = None,
    changes: Sequence[SettingChange] | None = None,
    limit: int = 10,
) -> Answer:
    """`idea` is a key, in place of `q`. The tally counts every sure try, whatever the `limit`."""
    if not (q.strip() or idea or diff or changes):
        raise Refusal("q is required")
    if not 1 <= limit <= MAX_LIMIT:
        raise Refusal(f"limit is a whole number from 1 to {MAX_LIMIT}")
    if len(also or ()) > MAX_ALSO:
        raise Refusal(f"also: give at most {MAX_ALSO} other wordings")
    known = _idea_with_key(asker, idea) if idea else None
    if known:
        q, also = known.name, known.also[:MAX_ALSO]
    matches = match(asker, Proposal.of(q, also=also or (), diff=diff, changes=changes), idea=known)
    sure, maybe = matches.those("same"), matches.those("maybe")
    busy = (
        advice.running(run, work)
        for run, work in asker.others_work()
        if is_the_same(asker, matches.proposal, work)
    )
    lists = [
        _closest(asker, matches, sure, limit),
        _varied(_closest(asker, matches, maybe, MAX_LIMIT), min(limit, MAX_MAYBE)),
        _closest(asker, matches, matches.those("opposite", "queued", "unmeasured"), limit),
    ]
    found = described(asker, [one for some in lists for one in some], matches.tries)
    items, unsure, related = ([found[one] for one in some if one in found] for some in lists)
    return Answer(
        note=DATA_NOTE,
        read_as=_reading(matches),
        wants_wordings=not (sure or also or known),
        advice=next(busy, None) or advice.advise(asker, matches),
        tally=tally_of(sure, maybe=bool(maybe or matches.those("unmeasured"))),
        items=items,
        maybe=unsure,
        related=related,
        ideas=[
            NearIdea(key=one.key, name=one.name, campaign=one.folder.name, sure=is_sure, tally=one.tally)
            for one, _, is_sure in matches.ideas
        ],
        notes=_notes(asker, matches, lists[0]),
        warnings=list(_warnings(asker, matches.proposal)),
    )


def described(
    asker: Asker, tries: Sequence[Try], matches: dict[Try, Match] | None = None
) -> dict[Try, Found]:
    """Each with its whole item."""
    found = {}
    for one, item in asker.past.items_of(tries).items():
        relation, chance, why = (matches or {}).get(one, _SURELY)
        fields = {
            **{name: value for name, value in item.items() if name not in ("idea", "wordings")},
            **evidence_of(one),
            **{"outcome": one.outcome, "delta": one.delta, "base": one.base, "metric": one.metric},
            **{
                "attempt": one.attempt,
                "changes": [*one.changes],
                "doubted": [*one.doubted],
                "reason": one.reason,
            },
            **{"self_reported": one.reported_by == "agent", "reported_by": one.reported_by},
            **{"relation": relation, "closeness": round(chance, 2), "why": why},
            **{"here": one.campaign == asker.home, "own": asker.is_own(one)},
            **{"kept_since": asker.past.kept_since(one), "distance": asker.distance(one)},
        }
        found[one] = cast(Found, fields)
    return found


def is_the_same(asker: Asker, proposal: Proposal, work: Running) -> bool:
    """Whether a run is trying this very change."""
    if proposal.digest and proposal.digest == work.get("digest"):
        return True
    pair = proposal, Proposal.of(work["title"], changes=work.get("changes"))
    if all(one.changes for one in pair):
        ours, theirs = (
            {
                (asker.past.names.key(c["setting"]), s.after)
                for c, s in zip(one.changes, settings_of(one.changes, ""), strict=True)
            }
            for one in pair
        )
        return not ours.isdisjoint(theirs)
    said, they_said = (set(subjects_of(wording_of(one.text, one.changes))) for one in pair)
    return bool(said) and said == they_said


def note_of(item: Wire) -> Note:
    origin = {"id": item["id"], "campaign": item["campaign"], "run": item["run"]}
    return Note(**origin, kind=item.get("sub") or "note", by=item["by"], text=note_text(item))  # type: ignore[typeddict-item]


def _idea_with_key(asker: Asker, key: str) -> Idea:
    folders = sorted(asker.past.folders.values(), key=lambda folder: folder.name != asker.home)
    for folder in folders:
        if idea := folder.ideas.get(folder.glossary.known_key(key) or ""):
            return idea
    raise NotFound(f"no idea {shortened(key, 80)}")


def _closest(asker: Asker, matches: Matches, tries: Sequence[Try], most: int) -> list[Try]:
    """The closest first, and of those that are as close the newest."""
    home = asker.home

    def rank(one: Try) -> tuple[float, int]:
        # Rounded, so that the order in which a sum was added up never breaks a tie.
        return round(matches.tries[one].chance + HERE_FIRST * (one.campaign == home), 4), one.seq

    return heapq.nlargest(most, tries, key=rank)


def _varied(tries: Sequence[Try], most: int) -> list[Try]:
    """While there are enough others, a tagged idea or a sweep of one subject gets one place."""
    seen: set[object] = set()
    is_again = {}
    for one in tries:
        kinds = one.ideas if one.is_tagged and one.ideas else subjects_of(one.wordings[0])
        is_again[one] = seen.issuperset(kinds)
        seen.update(kinds)
    chosen = sorted(tries, key=is_again.__getitem__)[:most]
    return [one for one in tries if one in chosen]


def _reading(matches: Matches) -> str:
    proposal = matches.proposal
    if proposal.changes and not proposal.rewrites:
        return changes_text(proposal.changes)
    if named := [f"“{one.idea.name}”" for one in matches.ideas if one.sure and not proposal.digest]:
        return shortened(" or ".join(dict.fromkeys(named)), 160)
    said = shortened(gist_of(proposal.text, proposal.changes), 100)
    return (
        " and ".join(filter(None, ["its diff" if proposal.digest else "", said and f"“{said}”"])) or "nothing"
    )


def _notes(asker: Asker, matches: Matches, tries: Sequence[Try]) -> list[Note]:
    """Those about the closest tries, then those that hold every telling word of one of the wordings."""
    past = asker.past
    subjects = [
        terms - LIGHT or terms for asked in matches.asked for terms, _ in subjects_of(asked.wording)[:1]
    ]
    ids = [one.id for one in tries] + [one.attempt_id for one in tries if one.attempt_id]
    notes = past.store.notes_about(ids) if ids else []
    if subjects:
        said = " ".join(
            [
                matches.proposal.text[:200],
                *matches.proposal.also,
                *(term for terms in subjects for term in terms),
            ]
        )
        hits = past.store.index.ranked(
            said, Scope(folders=list(past.folders), kinds=["note"]), limit=10
        ).matches
        loaded = past.store.load([hit.key for hit in hits])
        for item in filter(None, (loaded.get(hit.key) for hit in hits)):
            words = set(canonical_terms(note_text(item)))
            if any(terms <= words for terms in subjects):
                notes.append(item)
    reasons = {one.reason for one in tries}
    readable = {
        item["id"]: item
        for item in notes
        if item["campaign"] in past.folders and note_text(item) not in reasons
    }
    return list(map(note_of, readable.values()))[:MAX_NOTES]


def _warnings(asker: Asker, proposal: Proposal) -> Iterator[str]:
    folder = asker.past.folder(asker.home or "")
    if edited := evaluation_among(proposal.paths, folder.evaluation):
        yield f"SUSPECT: this change edits {edited}, which measures the result. Its win would be distrusted."
    if asker.run and asker.run.last.suspect and not asker.run.last.retracted:
        yield suspect_warning(asker.run.last)


def suspect_warning(win: Try) -> str:
    return f"SUSPECT: your win “{name_of(win, 80)}” is distrusted. {' '.join(win.suspect)}"
