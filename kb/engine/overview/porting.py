"""The wins of other runs that one run lacks."""

import heapq
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

from kb.changes.wording import direction_of
from kb.engine.overview.chains import Chain, chains_of
from kb.engine.tried import Asker, Folder
from kb.engine.tried.matching import match
from kb.engine.tried.proposal import Proposal
from kb.engine.tried.results import has_lost
from kb.protocol.tries import Origin, Try
from kb.text.values import amount, value_key

# This many of the largest wins are weighed.
WEIGHED = 60
# What a win counts for if it may be luck or tried already, and if its run is another campaign's or far off.
UNPROVEN, ELSEWHERE = 0.5, 0.3
# How fast a win loses its worth as the asker's result leaves it behind: a tenth ahead, it keeps two thirds.
FADING = 4


class Port(NamedTuple):
    chains: list[Chain]  # one for each run in which it won, the one to port first
    won_in: int  # other runs
    tried_in: int | None  # other runs. None when only words tell which tries are the same
    is_far: bool  # its run is known to start from other code or another machine than the asker's
    passed: float  # by what fraction the asker's best is already beyond what it reached
    twin: Try | None  # a try of the asker's that may be the same
    worth: float  # about the gain to expect

    @property
    def chain(self) -> Chain:
        return self.chains[0]


# By folder: the ports for a run that is yet to start, with the runs and the vectors that gave them.
_for_a_new_run: WeakKeyDictionary[Folder, tuple[list[object], int | None, list[Port]]] = WeakKeyDictionary()


def ports_for(asker: Asker, folders: Sequence[Folder]) -> list[Port]:
    """The most worth first. `folders` start with the asker's own."""
    if asker.run or asker.has:
        return _weighed_ports(asker, folders)
    # Open pages ask this again and again. A folder makes its `runs` anew after each change.
    past = asker.past
    with past.catalog.lock:
        runs: list[object] = [folder.runs for folder in (*folders, *past.folders.values())]
        unembedded = len(past.catalog.wordings.unembedded()) if past.meaning else None
    their_runs, their_unembedded, ports = _for_a_new_run.get(folders[0], ([], None, []))
    if list(map(id, their_runs)) != list(map(id, runs)) or their_unembedded != unembedded:
        ports = _weighed_ports(asker, folders)
        _for_a_new_run[folders[0]] = runs, unembedded, ports
    return ports


def _weighed_ports(asker: Asker, folders: Sequence[Folder]) -> list[Port]:
    held = set(asker.kept)
    wins = [
        (
            chain
            for chain in chains_of(run, folder.names).values()
            if _is_a_win(chain) and chain.steps[-1] not in held
        )
        for folder in folders
        for run in folder.runs.values()
        if run is not asker.run
    ]
    ports: list[Port] = []
    told: set[Try] = set()
    for chain in islice(heapq.merge(*wins, key=lambda chain: -chain.gain), 10 * WEIGHED):
        if chain.steps[-1] in told:
            continue
        folder = asker.past.folder(chain.steps[0].campaign)
        same, alike, twin = _tries_like(asker, chain)
        chains = list(_chains_among(folder, chain, alike))
        told.update(one for other in chains for one in other.steps)
        chains = [other for other in chains if other.steps[-1].origin != (asker.run and asker.run.origin)]
        if _lacks(asker, chain, alike):
            runs = {one.origin for one in alike} | {other.steps[0].origin for other in chains}
            worth = sum(other.gain * (1 if other.is_telling else UNPROVEN) for other in chains) / (
                len(runs) + 1
            )
            exact = [other for other in chains if other.subject == chain.subject]
            theirs = [one for one in (*same, *(other.steps[0] for other in exact)) if not asker.is_own(one)]
            won_in = len({one.origin for one in theirs if one.outcome == "won"})
            tried_in = len({one.origin for one in theirs}) if same else None
            is_here = folder is folders[0]
            is_far = is_here and not asker.starts_like(chain.steps[0])
            is_near = is_here and not is_far
            passed = _passed(asker, chain.steps[-1]) if is_near else 0
            worth *= (1 - passed) ** FADING if is_near else ELSEWHERE
            worth *= UNPROVEN if twin else 1
            ports.append(Port(exact, won_in, tried_in, is_far, passed, twin, worth))
        if len(ports) == WEIGHED:
            break
    return sorted(_with_rivals_lowered(ports), key=lambda port: -port.worth)


def _with_rivals_lowered(ports: Sequence[Port]) -> Iterator[Port]:
    """Values of one setting exclude each other, so each better one halves the worth of the rest."""
    rivals: Counter[Hashable] = Counter()
    for port in sorted(ports, key=lambda port: -port.worth):
        yield port._replace(worth=port.worth / 2 ** rivals[port.chain.rival])
        rivals[port.chain.rival] += 1


def _passed(asker: Asker, win: Try) -> float:
    """A run that is far ahead probably has a win already, in some other form."""
    best = asker.run and asker.run.kept_course.best
    if not (best and win.metric and win.metric["name"] == best.scale.name):
        return 0
    lead = best.scale.sign * (best.value - win.metric["value"])
    return lead / max(abs(best.value), abs(win.metric["value"]), 1.1 * lead) if lead > 0 else 0


def _is_a_win(chain: Chain) -> bool:
    return chain.strength != "within_noise" and (chain.gain > 0 or chain.steps[-1].delta is None)


def _tries_like(asker: Asker, chain: Chain) -> tuple[list[Try], list[Try], Try | None]:
    """The tries that are known to be its idea, those with the ones that its words find, and a `twin`."""
    first = chain.steps[0]
    same = idea.tries if (idea := asker.past.idea_of(first)) else []
    if same and not (asker.run and asker.run.without_idea):
        return same, same, None
    matches = match(Asker(asker.past), Proposal.of_try(first))
    found = (one for one in matches.those("same") if one.campaign in (first.campaign, asker.home))
    twin = max(
        filter(asker.is_own, matches.resembling), key=lambda one: matches.tries[one].chance, default=None
    )
    return same, [*same, *found], twin


def _chains_among(folder: Folder, chain: Chain, tries: Sequence[Try]) -> Iterator[Chain]:
    """`chain`, and the largest of each other run that is the same idea."""
    yield chain
    wins: dict[Origin, set[Try]] = {}
    for one in tries:
        if one.outcome == "won" and one.origin != chain.steps[0].origin and one.origin in folder.runs:
            wins.setdefault(one.origin, set()).add(one)
    for origin, steps in wins.items():
        theirs = chains_of(folder.runs[origin], folder.names)
        others = [theirs[chain.subject]] if chain.subject in theirs else theirs.values()
        yield from islice(
            (other for other in others if _is_a_win(other) and not steps.isdisjoint(other.steps)), 1
        )


def _lacks(asker: Asker, chain: Chain, alike: Sequence[Try]) -> bool:
    """By its code where that is known, and else by what it has tried."""
    if chain.steps[-1].id in asker.has or asker.is_past(chain.steps[-1]) or _has_a_better_point(asker, chain):
        return False
    ids = {pk for one in chain.steps for pk in (one.id, one.attempt_id)}
    if asker.run and not ids.isdisjoint(asker.run.ported):
        return False
    held = set(asker.kept)
    own = [one for one in alike if asker.is_own(one) or one in held]
    if not chain.is_of_one_setting:
        values = [asker.value_of(change["setting"]) for change in chain.changes]
        has_all = chain.changes and values == [
            change["after"] and value_key(change["after"]) for change in chain.changes
        ]
        return not (own or (has_all and not chain.steps[-1].rewrote))
    [change] = chain.changes
    now = asker.value_of(change["setting"]) or _starting_value(asker, chain)
    end = change["after"] and value_key(change["after"])
    if now == end or any(end in [setting.after for setting in one.settings] for one in own):
        return False
    if amount(now) is None or amount(end) is None:
        return not own
    # A run that went part of the way still lacks the rest, unless it has lost on the way there.
    way = direction_of({**change, "before": now, "after": end})
    stops = [amount(one.changes[0]["after"]) for one in own if has_lost(one) and len(one.changes) == 1]
    is_barred = any(stop is None or way * (stop - (amount(end) or 0)) <= 0 for stop in stops)
    return way == (direction_of(change) or way) and not is_barred


def _has_a_better_point(asker: Asker, chain: Chain) -> bool:
    """A sweep's win sets every parameter, so its own measurement is all that a port of it can reach."""
    last = chain.steps[-1]
    if last.digest or not last.from_code or not _passed(asker, last):
        return False
    keys = {asker.past.names.key(change["setting"]) for change in chain.changes}
    return bool(asker.known_settings) and asker.known_settings <= keys


def _starting_value(asker: Asker, chain: Chain) -> str | None:
    """Of its one setting, in the baseline that its run and the asker share."""
    first, key = chain.steps[0], asker.past.names.key
    if not asker.starts_like(first):
        return None
    name, kept = first.changes[0]["setting"], asker.past.runs[first.origin].kept
    steps = (one for one in asker.past.of_setting(name) if kept[one.step : one.step + 1] == [one])
    earliest = min(steps, key=lambda one: one.step, default=first)
    pairs = zip(earliest.changes, earliest.settings, strict=True)
    return next((its.before for change, its in pairs if key(change["setting"]) == key(name)), None)
