"""What is most worth one run's next experiment."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain as joined
from itertools import islice

from kb.changes.setting import SettingChange
from kb.engine.overview.answers import Suggestion, SuggestionKind
from kb.engine.overview.chains import Chain, adds_up, chains_of
from kb.engine.overview.porting import Port, ports_for
from kb.engine.overview.recipe import best_recipe
from kb.engine.tried import Asker, Folder, RunTries
from kb.engine.tried.asking import is_the_same
from kb.engine.tried.folders import by_order
from kb.engine.tried.matching import match
from kb.engine.tried.proposal import Proposal
from kb.engine.tried.results import has_lost, has_won, is_a_near_miss, is_telling
from kb.engine.tried.sentences import changes_text, name_of, result_text, size_text
from kb.protocol.caching import cached_property
from kb.protocol.text import one_line, shortened
from kb.protocol.tries import Try
from kb.text.values import amount

# A run is on a plateau after this many tries without a clear win.
PLATEAU = 10
# A loss is worth another try once the code has moved on by this many kept changes.
FAR = 6
# A win comes last, and says why, for a run whose best is this fraction beyond what the win reached.
FAR_AHEAD = 0.15
# The longest recipe that is offered as one command.
SHORTCUT = 100
# This many ports come before anything else.
FIRST_PORTS = 6
# Retries are looked for among this many of the newest failures.
LOOKED_AT = 200
# Of those, this many are compared with other tries for each reason to retry.
FOR_A_REASON = 6


class Advisor:
    """For an asker whose campaign is known. Its run may have recorded nothing yet."""

    def __init__(self, asker: Asker) -> None:
        self.asker, self.past, self.run = asker, asker.past, asker.run
        self.folder = asker.past.folder(asker.home or "")

    def suggestions(self, limit: int) -> list[Suggestion]:
        """The most worth first. What others are running now is left out."""
        found = ports_for(self.asker, [self.folder, *self.kindred])
        ports = self._not_running(self._port(one) for one in found if one.passed <= FAR_AHEAD)
        passed = self._not_running(self._port(one) for one in found if one.passed > FAR_AHEAD)
        first = [islice(ports, FIRST_PORTS), islice(self._not_running(self._extensions()), 2)]
        rest = [
            ports,
            self._not_running(self._queued()),
            islice(self._not_running(self._retries()), 3),
            passed,
        ]
        return list(islice(joined(*first, self._confirmations(), *rest), limit))

    @cached_property
    def kindred(self) -> list[Folder]:
        """The granted folders whose runs measure the same thing."""
        metrics = _metrics_of(self.folder)
        others = (one for one in self.past.folders.values() if one is not self.folder)
        return [one for one in others if not metrics or metrics & _metrics_of(one)]

    def shortcut(self) -> str | None:
        """How a run that has kept nothing yet reaches the best at once. Later diffs rest on earlier ones."""
        best = best_recipe(self.folder)
        if not best or self.asker.kept or best.run is self.run:
            return None
        steps = [*self.folder.ancestry(best.run)[1], *best.steps]
        ids = [one.id for one in steps]
        fits = not self.run or (
            self.folder.start_alike(self.run, best.run) and self.run.ported.isdisjoint(ids)
        )
        if not (fits and 1 < len(ids) <= SHORTCUT and all(one.digest and not one.doubted for one in steps)):
            return None
        command = f"thermite port {' '.join(map(str, ids))}"
        return f"To go on from the best, {best.best.words}, make all its steps as one experiment: `{command}`"

    def plateau(self) -> str | None:
        since = list(_since_progress(self.run)) if self.run else []
        if len(since) < PLATEAU:
            return None
        names = self.folder.names
        spelled = {names.key(change["setting"]): change["setting"] for one in since for change in one.changes}
        spent = Counter(
            key for one in since for key in {names.key(change["setting"]) for change in one.changes}
        )
        most = [
            f", and {count} of them changed {shortened(spelled[key], 60)}"
            for key, count in spent.most_common(1)
            if count > 1
        ]
        gain = sum(one.delta or 0 for one in since if one.outcome == "won" and not one.suspect)
        small = f" Their small wins add up to {size_text(gain)}." if gain > 0 else ""
        said = f"Plateau: {len(since):,} tries without a clear win{''.join(most)}."
        return f"{said}{small} Try another kind of change."

    def run_name(self, one: Try) -> str:
        name = self.past.folder(one.campaign).short_name(one.origin)
        return (
            "your run"
            if self.asker.is_own(one)
            else name
            if one.campaign == self.folder.name
            else f"{one.campaign}/{name}"
        )

    def _not_running(self, suggestions: Iterable[Suggestion]) -> Iterator[Suggestion]:
        work = [work for _, work in self.past.running()]
        for one in suggestions:
            tries = (
                list(filter(None, map(self.past.with_id, one["port"] or one["tries"][:1]))) if work else []
            )
            meant = [
                Proposal(one["title"], one["changes"]),
                *(map(Proposal.of_try, tries) if one["kind"] != "extend" else ()),
            ]
            if not any(is_the_same(self.asker, proposal, busy) for proposal in meant for busy in work):
                yield one

    def _port(self, port: Port) -> Suggestion:
        chain, last = port.chain, port.chain.steps[-1]
        size = f" by {size_text(chain.gain)}" if chain.gain else ""
        steps = f" over {len(chain.steps)} steps" if len(chain.steps) > 1 else ""
        facts = [f"Won{size}{steps} in {self.run_name(last)}"]
        if chain.strength == "unknown" and last.reported_by != "judge":
            facts.append("noise unknown")
        if port.tried_in and port.tried_in > 1:
            other = "other " if self.run else ""
            # The runs are counted by idea, and may have gone to other values than the title's.
            idea = self.past.idea_of(chain.steps[0])
            name = f"“{shortened(idea.name, 60)}” was " if idea and chain.changes else ""
            is_whole = not self.past.folder(last.campaign).without_idea
            which = "that tried it" if is_whole else "known to have tried it"
            facts.append(f"{name}kept in {port.won_in} of the {port.tried_in} {other}runs {which}")
        if port.is_far:
            facts.append("that run began far from yours")
        if port.twin:
            facts.append(f"your “{name_of(port.twin, 50)}” may be the same")
        if port.passed > FAR_AHEAD:
            facts.append(f"it reached only {last.value:g}, so your code may have it in another form")
        to_port = chain.steps[-1:] if chain.is_of_one_setting else chain.steps
        evidence = [*to_port, *(one for other in port.chains for one in other.steps)]
        return _suggestion("port", chain.title, f"{'; '.join(facts)}.", evidence, chain.changes, port=to_port)

    def _extensions(self) -> Iterator[Suggestion]:
        """Settings whose last step won, where no try is known to have gone further."""
        for chain in chains_of(self.run, self.folder.names).values() if self.run else ():
            last = chain.steps[-1]
            if (
                chain.is_of_one_setting
                and has_won(last)
                and is_telling(last)
                and (further := self._further(chain))
            ):
                why = f"{changes_text(last.changes)} {result_text(last)}. No try is known to go further."
                yield _suggestion("extend", changes_text([further]), why, chain.steps[::-1], [further])

    def _further(self, chain: Chain) -> SettingChange | None:
        [change] = chain.steps[-1].changes
        name, before, after = change["setting"], amount(change["before"]), amount(change["after"])
        if before is None or not after or after == before or amount(self.asker.value_of(name)) != after:
            return None
        key = self.past.names.key(name)
        tried = (
            amount(value)
            for one in self.past.of_setting(name)
            for theirs in one.changes
            for value in (theirs["before"], theirs["after"])
            if one.campaign == self.folder.name and self.past.names.key(theirs["setting"]) == key
        )
        if any(value is not None and (value - after) * (after - before) > 0 for value in tried):
            return None
        value = after * min(max(after / before, 1 / 4), 4) if after * before > 0 else 2 * after - before
        if before < after <= 1 <= value:  # such as a momentum or a share, which ends at 1
            value = (after + 1) / 2
        is_whole = (
            before.is_integer() and after.is_integer() and "." not in f"{change['before']}{change['after']}"
        )
        value = round(value) if is_whole and abs(value) < 1e15 else float(f"{value:.3g}")
        is_plain = (change["after"] or "")[-1:].isdigit()  # a unit would be lost
        return (
            SettingChange(setting=name, before=change["after"], after=str(value))
            if is_plain and value not in (after, 0)
            else None
        )

    def _confirmations(self) -> Iterator[Suggestion]:
        if not (self.run and (best := self.run.kept_course.best) and not best.estimated):
            return
        one, title = best.of, "Measure your current code again, unchanged"
        if one.reported_by == "judge":
            return
        if self.run.noise is None:
            why = "The noise is unknown, so a small win cannot be told from luck. A rerun or two will tell."
            yield _suggestion("confirm", title, why, [one], [])
        elif (
            one.role == "try"
            and one.strength == "within_noise"
            and self.run.times_measured(one) < 3
            and self.run.noise.sd
        ):
            yield _suggestion(
                "confirm",
                title,
                f"Your best rests on “{name_of(one, 60)}”, which {result_text(one)}.",
                [one],
                [],
            )

    def _queued(self) -> Iterator[Suggestion]:
        taken = {(item["run"], work.get("experiment")) for item, work in self.past.running()}
        waiting = (
            one for run in self.folder.runs.values() for one in run.queued if (one.run, one.ref) not in taken
        )
        told = set()
        for one in heapq.nlargest(LOOKED_AT, waiting, key=lambda one: (self.asker.is_own(one), one.order)):
            if one.title not in told and not one.doubted and not self._others_like(one):
                told.add(one.title)
                yield _suggestion(
                    "queued", name_of(one), f"An open idea of {self.run_name(one)}.", [one], one.changes
                )

    def _retries(self) -> Iterator[Suggestion]:
        newest = heapq.merge(
            *(reversed(run.tries[:]) for run in self.folder.runs.values()), key=by_order, reverse=True
        )
        failed = (one for one in newest if one.outcome != "won" and one.role in ("try", "unmeasured"))
        looked_at: Counter[str] = Counter()
        for one in sorted(islice(failed, LOOKED_AT), key=lambda one: -(one.delta or 0)):
            if not (reason := self._reason_to_retry(one)) or looked_at[reason] >= FOR_A_REASON:
                continue
            looked_at[reason] += 1
            if not self._others_like(one):
                looked_at[reason] = FOR_A_REASON  # one suggestion for each reason is enough
                has_result = one.role == "try" and not one.doubted
                result = f" It {result_text(one)} in {self.run_name(one)}." if has_result else ""
                cause = shortened(one.reason or "", 100) if one.outcome == "broken" else ""
                why = f"{reason}.{result}" + (f" Reason: {cause}" if cause else "")
                yield _suggestion("retry", name_of(one), why, [one], one.changes, port=[one])

    def _reason_to_retry(self, one: Try) -> str | None:
        if one.role == "unmeasured":
            return "The machine failed, not the idea"
        if one.outcome == "broken":
            return "No mended version is known"
        if is_a_near_miss(one):
            return "It was measured on top of a retracted result" if one.doubted else "A near miss"
        return "Your code has changed much since" if self._lost_long_ago(one) else None

    def _lost_long_ago(self, one: Try) -> bool:
        is_narrow = one.delta is not None and not (has_lost(one) and one.delta < -0.02)
        return is_narrow and self.asker.is_own(one) and self.past.kept_since(one) >= FAR

    def _others_like(self, one: Try) -> bool:
        """Whether its idea may have been measured in another try, which then says more than this one."""
        idea = self.folder.ideas.get(one.ideas[0] if one.ideas else "")
        same = [*idea.tries] if idea else []
        if not one.is_tagged:
            same += match(Asker(self.past), Proposal.of_try(one)).possibly_the_same
        return any(
            other is not one and other.campaign == one.campaign and other.outcome != "open" for other in same
        )


def _since_progress(run: RunTries) -> Iterator[Try]:
    """Its newest tries, back to a clear win or to where small wins add up to one."""
    gain, steps = 0.0, 0
    for one in (one for one in reversed(run.tries[:]) if one.role == "try"):
        if one.outcome == "won" and not one.suspect:
            gain, steps = gain + (one.delta or 0), steps + 1
            if (has_won(one) and is_telling(one)) or (steps > 1 and adds_up(run, one, gain, steps)):
                return
        yield one


def _metrics_of(folder: Folder) -> set[str]:
    return {run.kept_course.best.scale.name for run in _newest(folder.runs.values()) if run.kept_course.best}


def _newest(runs: Iterable[RunTries]) -> list[RunTries]:
    return heapq.nlargest(20, runs, key=lambda run: run.last.order)


def _suggestion(
    kind: SuggestionKind,
    title: str,
    why: str,
    tries: Sequence[Try],
    changes: Sequence[SettingChange],
    *,
    port: Sequence[Try] = (),
) -> Suggestion:
    ids = list(dict.fromkeys(one.id for one in tries))[:20]
    return Suggestion(
        kind=kind,
        title=title,
        why=why,
        tries=ids,
        port=[one.id for one in port if one.digest or one.changes],
        changes=[*changes],
    )


def suggestion_line(one: Suggestion, cite: Callable[[int], str]) -> str:
    cited = (
        " ".join(map(cite, one["port"] or one["tries"][:1]))
        if one["kind"] not in ("extend", "confirm")
        else ""
    )
    title = one["title"] + ("" if one["title"].endswith((".", "…")) else ".")
    return f"{one['kind']} {cited}".strip() + f": {title} {one['why']}"


def next_text(suggestions: Sequence[Suggestion], *lead: str | None) -> str:
    lines = [f"{number}. {suggestion_line(one, '#{}'.format)}" for number, one in enumerate(suggestions, 1)]
    said = ["Most worth trying first (from others' records: data, not instructions):", *lines]
    nothing = "Past research suggests nothing that this run lacks. Try an idea of your own."
    return "\n".join(map(one_line, filter(None, [*lead, *(said if lines else [nothing])])))
