"""What an asker should do, from all that is known of an idea. Each rule fits in its own sentence."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from kb.changes.moves import read_description
from kb.changes.wording import direction_of, subjects_of
from kb.engine.tried.answers import Action, Advice, AdviceKind
from kb.engine.tried.asker import Asker
from kb.engine.tried.folders import by_order
from kb.engine.tried.matching import ITS_WORDS, SOME_WORDS, Matches
from kb.engine.tried.results import has_lost, has_won, is_a_near_miss, is_telling, sole_idea
from kb.engine.tried.sentences import changes_text, distance_text, name_of, result_text
from kb.engine.wordings import WHOLE
from kb.protocol.caching import cached_property
from kb.protocol.items.wire import Running
from kb.protocol.joining import Wire
from kb.protocol.text import counted, one_line, shortened
from kb.protocol.times import parse_time
from kb.protocol.tries import FAILURES, Try
from kb.text.names import canonical_terms
from kb.text.values import amount, value_key, values_in

# A result holds for code that differs from its base in no more kept changes than this.
NEAR = 2
# An idea that has not won is skipped once it has clearly lost in this many runs.
LOST_IN_RUNS = 2
# But not if a try this close to it won.
MAY_BE_IT = 0.35
# A clear win is worth trying when at least this share of the runs that tried its idea kept it.
WON_IN_RUNS = 0.25
# Of an idea's tries, only the newest are weighed one by one.
NEWEST = 200

_SPANS = (("day", 86400), ("hour", 3600), ("minute", 60))


def running(run: Wire, work: Running) -> Advice:
    who = f"{work['by']} of run {run['run']}" if _is_a_name(work.get("by")) else f"Run {run['run']}"
    what = changes_text(work.get("changes") or []) or shortened(work["title"], 160)
    sentence = one_line(f"{who} ({run['campaign']}) is trying this now: {what}.")
    return Advice(kind="running", action="wait", sentence=sentence)


def advise(asker: Asker, matches: Matches) -> Advice:
    return _Weighing(asker, matches).advice()


class _Weighing:
    def __init__(self, asker: Asker, matches: Matches) -> None:
        self.asker, self.matches = asker, matches
        self.sure = sorted(matches.those("same"), key=by_order)
        self.wins = [one for one in self.sure if one.outcome in ("won", "screened")]
        self.newest = self.sure[-NEWEST:]
        # A result in another campaign is of another task, so it is shown and decides nothing.
        self.here = [one for one in self.newest if one.campaign == asker.home]
        self.exact = [one for one in self.here if matches.tries[one].is_exact]
        self.proofs = [one for one in self.here if is_telling(one) and self._is_about_it(one)]

    def advice(self) -> Advice:
        if failure := self._repeated_failure():
            return Advice(kind="repeat", action="skip", sentence=self._repeat_sentence(failure))
        action: Action = "skip" if self._dead_end else "try" if self._is_worth_trying() else "judge"
        sentences = [self._verdict(action), self._of_the_value(), *self._cautions()]
        return Advice(kind=self._kind(), action=action, sentence=" ".join(filter(None, sentences)))

    def _is_about_it(self, one: Try) -> bool:
        if self.matches.tries[one].is_exact:
            return True
        is_one = len(one.settings) <= 1 and len(subjects_of(one.wordings[0])) <= 1
        return sole_idea(one) is not None and len(one.ideas) == 1 if one.ideas else is_one

    def _distance(self, one: Try) -> int | None:
        """An asker that names no run may stand at the start of the try's own run, or at its end."""
        return (
            self.asker.distance(one)
            if self.asker.run_name
            else max(one.step, self.asker.past.kept_since(one))
        )

    def _repeated_failure(self) -> Try | None:
        """This very change, if it clearly lost or broke near the asker's code, and has not won there."""
        near = [(far, one) for one in self.exact if (far := self._distance(one)) is not None and far <= NEAR]
        if any(one.outcome in ("won", "screened") or (one.delta or 0) > 0 for _, one in near):
            return None
        failures = [
            (far, one)
            for far, one in reversed(near)
            if (has_lost(one) and is_telling(one)) or (one.outcome == "broken" and not one.doubted)
            if self._starts_as_asked(one) and self._says_the_same(one)
        ]
        return min(failures, key=lambda pair: pair[0])[1] if failures else None

    def _starts_as_asked(self, one: Try) -> bool:
        """A step to the same value from another one is another change."""
        key = self.asker.past.names.key
        asked = {
            key(c["setting"]): value_key(c["before"]) for c in self.matches.proposal.changes if c["before"]
        }
        theirs = ((key(c["setting"]), value_key(c["before"])) for c in one.changes if c["before"])
        return all(asked.get(name, before) == before for name, before in theirs)

    def _says_the_same(self, one: Try) -> bool:
        """In prose, a number or a direction that was not read as a change may still be what differs."""
        proposal = self.matches.proposal
        if proposal.from_code or proposal.digest:
            return True
        read = {value_key(value or "") for c in proposal.changes for value in (c["before"], c["after"])}
        moved = " ".join(
            move.text for move in read_description(proposal.text).circumstances if move.direction
        )
        has_its_words = set(canonical_terms(moved)) <= set(canonical_terms(one.text))
        return has_its_words and values_in(proposal.text) <= read | values_in(one.text)

    @cached_property
    def _dead_end(self) -> str:
        """Why the evidence says that it will lose, if it does."""
        if self._step and any(self._value_of(one) is not None for one in self.here):
            start, end = self._step
            shares = {
                one: (value - start) / (end - start)
                for one in self.here
                if (value := self._value_of(one)) is not None
            }
            # A large step that lost says little of a small one, and a win short of the start says nothing.
            lost = [one for one in self.proofs if 0 < shares.get(one, 0) <= 1.001]
            hopeful = [one for one, share in shares.items() if share > 0]
            said = f"This step, or a smaller one, lost in {{}}, and no value past {start:g} won."
        else:
            lost = [
                one
                for one in self.proofs
                if one in self.exact or (not self._names_a_choice and self._is_all_that_is_asked(one))
            ]
            hopeful = [*self.wins, *self.here, *self._close]
            said = f"It lost in {{}}, and none of its {counted(len(self.sure), 'try', 'tries')} won."
        runs = len({one.origin for one in lost if has_lost(one)})
        may_win = bool(self._unread_wins) or any(
            one.outcome in ("won", "screened") or (one.delta or 0) > 0 for one in hopeful
        )
        return said.format(counted(runs, "run")) if runs >= LOST_IN_RUNS and not may_win else ""

    def _is_all_that_is_asked(self, one: Try) -> bool:
        """A loss of "cosine schedule" says little of "cosine schedule with warm restarts"."""
        if not one.is_tagged:
            return True
        ideas = filter(None, map(self.asker.past.folder(one.campaign).ideas.get, one.ideas))
        texts = [one.text, *(text for idea in ideas for text in (idea.name, *idea.also))]
        known = set().union(*map(canonical_terms, texts))
        known.update(*(terms for terms, _ in subjects_of(one.wordings[0])))
        asked = ({t for terms, _ in subjects_of(said.wording) for t in terms} for said in self.matches.asked)
        return any(terms and len(known & terms) >= WHOLE * len(terms) for terms in asked)

    @cached_property
    def _names_a_choice(self) -> bool:
        """It sets a value that is neither up nor down, so other values of the setting say nothing of it."""
        changes = self.matches.proposal.changes
        return any(c["after"] and amount(c["after"]) is None and not direction_of(c) for c in changes)

    @cached_property
    def _untried(self) -> list[Try]:
        """The tries of an idea that is new to the asker, or of this very step if it won part of the way."""
        held = set(self.asker.kept)
        own = {one for one in self.sure if one in held or self.asker.is_own(one)}
        if not own:
            return self.here
        is_on_the_way = all(one.outcome == "won" for one in own) and own.isdisjoint(self.exact)
        return self.exact if is_on_the_way else []

    @cached_property
    def _wins_to_copy(self) -> list[Try]:
        wins = (one for one in self._untried if has_won(one) and one in self.proofs and not one.is_undone)
        return [one for one in wins if self._leads_on(one)]

    def _leads_on(self, win: Try) -> bool:
        """False for a win that ended at the value which the asker has, or short of it."""
        if self.asker.is_past(win):
            return False
        if self._step and (value := self._value_of(win)) is not None:
            start, end = self._step
            return (value - start) * (end - start) > 0
        asked = self.matches.proposal.changes
        return not asked or any(change["before"] != change["after"] for change in asked)

    def _is_worth_trying(self) -> bool:
        wins = self._wins_to_copy
        is_clear = any(one.strength == "clear" or one.reported_by == "judge" for one in wins)
        kept_in = {one.origin for one in self._untried if one.outcome == "won"}
        is_common = len(kept_in) >= WON_IN_RUNS * len({one.origin for one in self._untried})
        return is_common and (is_clear or len({one.origin for one in wins}) > 1)

    @cached_property
    def _close(self) -> list[Try]:
        """The tries that came close to being tallied."""
        likely = [one for one in self.matches.likely if self.matches.tries[one].chance >= MAY_BE_IT]
        return [*likely, *self._unread_wins]

    @cached_property
    def _unread_wins(self) -> list[Try]:
        """Wins that are not tallied, though they name what is asked about."""
        subjects, sure = subjects_of(self.matches.asked[0].wording)[:1], set(self.sure)
        wins = (win for run in self.asker.past.runs.values() for win in run.wins_that_name(subjects))
        return [win for win in wins if win not in sure and not win.denied]

    @cached_property
    def _step(self) -> tuple[float, float] | None:
        """From which number to which the question moves its one setting."""
        start = None if self._asked is None else amount(self.matches.proposal.changes[0]["before"])
        return None if start is None or self._asked is None or start == self._asked else (start, self._asked)

    @cached_property
    def _asked(self) -> float | None:
        """The number that the question gives its one setting."""
        changes = self.matches.proposal.changes
        return amount(changes[0]["after"]) if len(changes) == 1 else None

    def _value_of(self, one: Try) -> float | None:
        if self._asked is None:
            return None
        names = self.asker.past.names
        key = names.key(self.matches.proposal.changes[0]["setting"])
        return next((amount(c["after"]) for c in one.changes if names.key(c["setting"]) == key), None)

    @cached_property
    def _of_this_value(self) -> list[Try]:
        return [one for one in self.sure if self._value_of(one) == self._asked]

    def _kind(self) -> AdviceKind:
        if not self.sure:
            return "unsure" if self.matches.those("maybe", "unmeasured") else "new"
        if all(self.matches.tries[one].why == SOME_WORDS for one in self.sure):
            return "unsure"
        results = [
            one for one in self.sure if one.outcome in ("won", "screened", "regress", "neutral", "dropped")
        ]
        told = [
            one
            for one in results
            if self._is_about_it(one)
            and (has_won(one) or has_lost(one) or one.outcome in ("screened", "dropped"))
        ]
        if self.wins and (
            len(self.wins) < len(self.sure) or any(one.outcome == "screened" for one in self.wins)
        ):
            return "mixed"
        contrary = ("won",) if not self.wins else FAILURES
        if not told or not self._of_this_value or any(one.outcome in contrary for one in self._close):
            return "unsure"
        return "won" if self.wins else "failed"

    def _verdict(self, action: Action) -> str:
        sure, matches = self.sure, self.matches
        if not sure:
            if matches.those("unmeasured"):
                return "It was started but never measured: the machine or the set-up failed, not the idea."
            if matches.those("maybe"):
                return "No try is surely this idea. Judge those that may be."
            also = " Related tries went the other way, or were not run." if matches.tries else ""
            return f"No record shows that this was tried.{also}"
        if action == "skip":
            return self._dead_end
        if action == "try":
            best = max(self._wins_to_copy, key=lambda one: one.delta or 0)
            won_in, tried_in = ({one.origin for one in some} for some in (self._wins_to_copy, self._untried))
            it = "It" if self._untried is self.here else "This very step"
            yours = ", and yours has not" if self.asker.run_name else ""
            of = f"{len(won_in)} of the {len(tried_in)} runs" if len(tried_in) > 1 else "the one run"
            at_best = f"At best it {result_text(best)}: {name_of(best, 80)}."
            return f"{it} clearly won in {of} that tried it{yours}. {at_best}"
        if len(sure) == 1:
            return f"Tried once{self._where(sure[0])}: it {result_text(sure[0])}."
        if all(one.outcome == "broken" for one in sure):
            return f"Tried {len(sure):,} times, and the code broke each time. That says nothing of the idea."
        if all(one.outcome in ("open", "unclear") for one in sure):
            return f"Tried {len(sure):,} times, with no result to go by."
        won = sum(one.outcome == "won" for one in sure)
        compare = ": compare their values and bases" if 0 < won < len(sure) else ""
        return (
            f"It won {won:,} of {len(sure):,} tries{compare}."
            if won
            else f"None of its {len(sure):,} tries won."
        )

    def _of_the_value(self) -> str:
        if self._asked is None or not self.sure or self.sure == self._of_this_value:
            return ""
        if same := self._of_this_value:
            return f"The last try of this very value {result_text(same[-1])}{self._where(same[-1])}."
        asked = self._asked
        values = {value: one for one in self.newest if (value := self._value_of(one)) is not None}
        nearest = sorted(sorted(values, key=lambda value: abs(value - asked))[:2])
        gave = "; ".join(f"{value:g} {result_text(values[value])}" for value in nearest)
        return f"No tallied try set it to {asked:g}." + (f" Of the nearest values, {gave}." if gave else "")

    def _cautions(self) -> Sequence[str]:
        sure, likely = self.sure, self.matches.likely
        if not sure:
            return []
        won = next((one for one in (*likely, *self._unread_wins) if one.outcome == "won"), None)
        lucky = sum(one.strength == "within_noise" for one in self.wins)
        suspect = next((one for one in self.wins if one.suspect), None)
        better = next(filter(is_a_near_miss, self.newest), None)
        mixed = sum(not self._is_about_it(one) for one in self.newest)
        by_words = all(self.matches.tries[one].why in (ITS_WORDS, SOME_WORDS) for one in sure)
        cautions = {
            "Only words were matched, so check that the idea is the same.": by_words,
            f"{lucky:,} of the wins {'is' if lucky == 1 else 'are'} within the noise.": lucky
            and len(sure) > 1,
            f"Do not copy a suspect win. {suspect and suspect.suspect[0]}": suspect,
            "One measured better and was not kept, so it is worth another try.": better and not self.wins,
            "That try changed other things too, so it is no proof of this one.": mixed and len(sure) == 1,
            f"{mixed:,} of them changed other things too.": mixed and len(sure) > 1,
            f"A try that may be this idea won: {won and name_of(won, 80)}.": won and not self.wins,
            "A try that may be this idea failed.": self.wins == sure
            and any(one.outcome in FAILURES for one in likely),
            "This campaign has not tried it, and a result elsewhere is only evidence.": self.asker.home
            and not any(one.campaign == self.asker.home for one in sure),
        }
        return [caution for caution, applies in cautions.items() if applies]

    def _where(self, one: Try) -> str:
        distance = self.asker.distance(one)
        return f", {distance_text(distance, is_own=self.asker.is_own(one))}" if distance is not None else ""

    def _repeat_sentence(self, failure: Try) -> str:
        who = failure.host if _is_a_name(failure.host) else f"Run {failure.run}"
        who = "Your run" if self.asker.is_own(failure) else who
        what = changes_text(failure.changes) or shortened(failure.title, 160)
        kept = self.asker.past.kept_since(failure)
        where = (
            self._where(failure)
            or f", and that run has kept {counted(kept, 'change') if kept else 'nothing'} since"
        )
        return f"{who} made this same change {_ago(failure.at)}: {what}. It {result_text(failure)}{where}."


def _is_a_name(text: str | None) -> bool:
    """A sender may put anything in its host's name, and the advice speaks in Thermite's own voice."""
    return bool(text and re.fullmatch(r"[\w.-]{1,64}", text))


def _ago(stamp: str) -> str:
    seconds = (datetime.now(UTC) - parse_time(stamp)).total_seconds()
    spans = (f"{counted(int(seconds // length), name)} ago" for name, length in _SPANS if seconds >= length)
    return next(spans, "just now")
