"""One run's tries, each weighed against those before it."""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Sequence

from kb.changes.wording import subjects_of
from kb.engine.tried.noise import RERUNS, SAME_CHANGE, SAMPLES, Noise, Repeated, mean
from kb.engine.tried.reruns import Reruns
from kb.engine.tried.results import (
    change_of,
    has_lost,
    size_of_win,
    sole_idea,
    takes_out_a_cheat,
)
from kb.engine.tried.suspicion import is_impossible, suspicions
from kb.protocol.best import LARGEST, Course, Scale
from kb.protocol.caching import cached_property
from kb.protocol.roles import says_again
from kb.protocol.tries import Origin, Try

# How many of a run's first tries show how far its measurements usually move.
FIRST_TRIES = 40
_WORKED_OUT = (
    "_unread_subjects",
    "course",
    "kept_course",
    "wins",
    "won_ideas",
    "lost_ideas",
    "only_lost_ideas",
)


class RunTries:
    """It only grows. When an earlier try changes, its folder makes a new one."""

    def __init__(
        self,
        first: Try,
        ideas_of: Callable[[Try], Sequence[str]],
        evaluation: Sequence[str],
        retracted: Container[int],
    ) -> None:
        """`retracted` holds the ids of its folder's retracted tries."""
        self.origin: Origin = first.origin
        self.name, self.campaign, self.host = first.run, first.campaign, first.host
        self.tries: list[Try] = []  # oldest first, of every role
        self.queued: list[Try] = []
        self.kept: list[Try] = []  # each change that it ever kept
        self.last_step: Try | None = None  # the newest of those that its code holds now
        self.baselines: list[Try] = []
        self.suspects: list[Try] = []
        self.ported: set[int] = set()  # the ids of the tries that it carried over
        self.without_idea = 0  # tries that are not tagged, and whose changes are not known
        self.unread_wins: list[Try] = []  # those that may be of more ideas than their changes tell
        self.newest_seq, self.updated_at = 0, ""
        self.outcomes: Counter[str] = Counter()  # of the rows that tried an idea
        self.by_idea: defaultdict[str, list[Try]] = defaultdict(list)
        self.repeated: defaultdict[str, list[Repeated]] = defaultdict(list)  # by metric
        self.first_changes: dict[Hashable, Try] = {}  # those that were made on its baseline
        self.first_steps: list[Try] = []  # its first tries that have a delta, the smallest first
        self.noises: dict[str, Noise] = {}  # by metric
        self.last: Try = first  # also if that is retracted
        self.tells_of_noise = False  # since it was last judged
        self._ideas_of, self._evaluation, self._retracted = ideas_of, evaluation, retracted
        self._reruns = Reruns()
        self._code: Try | None = None  # the last kept row that has a measurement
        self._changes: dict[Hashable, Try] = {}  # those that were made on that code
        self._states: dict[str, tuple[Try | None, Try | None]] = {}  # by link: `_code`, `last_step`
        self._in_force: dict[str | None, Try] = {}  # the kept diffs by digest, the retracted ones too
        self._measurements: dict[str, list[float]] = {}  # by link, of code that was measured more than once
        self._impossible: set[str] = set()
        self._count = self._judged = 0

    def extend(self, tries: Iterable[Try]) -> None:
        """With tries that come after all that it has. Call `judge` next."""
        for one in tries:
            if one.queued:
                one.outcome, one.ideas = one.logged.outcome, self._ideas_of(one)
                self.queued += [] if one.retracted else [one]
                continue
            self.last, self._count = one, self._count + 1
            one.number, one.step = self._count, len(self.kept)
            if not one.retracted:
                self._weigh_on_its_base(one)
                self.tries.append(one)
                self.newest_seq = max(self.newest_seq, one.seq)
                self.updated_at = max(self.updated_at, one.updated_at)
            elif one.digest and one.logged.outcome == "won":
                self._in_force[one.digest] = one
        self.tells_of_noise |= self._judged < FIRST_TRIES

    def _weigh_on_its_base(self, one: Try) -> None:
        """A loop may go back to earlier code, and a rig's lanes may all start from the same."""
        is_judged, one.is_outdone = one.reported_by == "judge", False
        state = self._states.get((one.against if is_judged else one.parent) or "")
        if not state or state[1] is self.last_step:
            return self._weigh(one)
        best, last_step, changes = self._code, self.last_step, self._changes
        self._code, self.last_step, self._changes = *state, {}
        self._weigh(one)
        is_behind = bool(best and self._is_comparable(one, best) and (_gain(one, best.value) or 0) < 0)
        if is_judged and (is_behind or self.last_step is not one):
            one.is_outdone = self.last_step is one
            self._code, self.last_step, self._changes = best, last_step, changes
        return None

    def _weigh(self, one: Try) -> None:
        role, outcome, delta, base = one.logged
        code, value = self._code, one.value
        one.last_step, one.undid, one.is_undone = self.last_step, None, False
        if value is not None and role != "note" and outcome != "broken":
            if len(one.samples) > 1:
                self._note_repeated(one, Repeated(SAMPLES, list(one.samples)))
            if original := self._original_of(one):
                self._measured_again(original, one, RERUNS)
                role = role if role == "baseline" and one.segment != original.segment else "rerun"
                if outcome == "won" and original.link in self._states:
                    self._states[one.link] = self._states[original.link]
            elif outcome == "won" and not one.role_is_known and self._starts_anew(one):
                role, outcome = "baseline", None
        if (one.doubted or one.against in self._impossible) and code and self._is_comparable(one, code):
            base, delta = code.value, _gain(one, code.value)
        is_rebased = one.parent or base != one.logged.base
        if (
            is_rebased
            and delta is not None
            and one.reported_by == "agent"
            and outcome in ("regress", "neutral")
        ):
            outcome = "regress" if delta < 0 else "neutral"
        is_win = role == "try" and outcome == "won"
        if is_win and (undid := self._in_force.pop(one.undoes, None)):
            one.undid, undid.is_undone = undid, True
        elif is_win and one.digest:
            self._in_force[one.digest] = one
        one.suspect = ()
        if is_win and not (one.cleared or takes_out_a_cheat(one)):
            reasons = suspicions(
                one, base=base, before=code, evaluation=self._evaluation, retracted=self._retracted
            )
            one.suspect = [*reasons]
        one.role, one.outcome, one.delta, one.base = role, outcome, delta, base
        one.ideas = self._ideas_of(one) if role in ("try", "unmeasured") else ()
        if role != "rerun":
            self._reruns.take(one)
        if role == "baseline":
            self.baselines.append(one)
            self._stand_on(one)
        elif role == "try":
            self._count_try(one, is_kept=is_win and not (one.suspect and is_impossible(one, base)))

    def _count_try(self, one: Try, *, is_kept: bool) -> None:
        self.outcomes[one.outcome or "open"] += 1
        if len(self.tries) < FIRST_TRIES and one.delta is not None:
            insort(self.first_steps, one, key=lambda step: abs(step.delta or 0))
        if not one.is_tagged and (
            one.rewrote or not one.ideas or not all(its.direction for its in one.settings)
        ):
            self.without_idea += not one.ideas
            self.unread_wins += [one] if one.outcome == "won" else []
        if one.suspect:
            self.suspects.append(one)
        self.ported.update(one.ported_from)
        for idea in one.ideas:
            self.by_idea[idea].append(one)
        if one.metric and one.outcome != "broken" and (change := change_of(one)):
            if (first := self._changes.setdefault(change, one)) is not one:
                self._measured_again(first, one, SAME_CHANGE)
            elif not self.kept and len(self.baselines) == 1:
                self.first_changes[change] = one
        if is_kept:
            self.kept.append(one)
            self.last_step = one
            self._stand_on(one)
        elif one.outcome == "won":
            self._impossible.add(one.link)

    def _stand_on(self, one: Try) -> None:
        self._code, self._changes = one if one.metric else None, {}
        self._states[one.link] = self._code, self.last_step

    def _original_of(self, one: Try) -> Try | None:
        role, code = one.logged.role, self._code
        if role == "baseline":
            is_again = code and (self._reruns.with_commit_of(one) is code or says_again(one.title))
            return (
                code
                if code and not one.role_is_known and (is_again or self._is_comparable(one, code))
                else None
            )
        if role == "try" and one.role_is_known:
            return None
        baseline = self.baselines[-1] if self.baselines else None
        original = self._reruns.original_of(one, code=code, baseline=baseline)
        return original or (code if role == "rerun" else None)

    def _starts_anew(self, one: Try) -> bool:
        """A row that a log kept with nothing before it to beat."""
        has_base = one.logged.delta is not None or one.logged.base is not None
        return one.reported_by == "agent" and not has_base and not self.kept and not self.baselines

    def _is_comparable(self, one: Try, other: Try) -> bool:
        if not (one.metric and other.metric):
            return False
        return (one.metric["name"], one.segment) == (other.metric["name"], other.segment)

    def _measured_again(self, original: Try, again: Try, source: str) -> None:
        if not (original.metric and again.metric and original.metric["name"] == again.metric["name"]):
            return
        if original.link not in self._measurements:
            values = self._measurements[original.link] = [_bounded(original)]
            self._note_repeated(original, Repeated(source, values))
        self._measurements[again.link] = self._measurements[original.link]
        self._measurements[again.link].append(_bounded(again))
        self.tells_of_noise, self._judged = True, 0

    def _note_repeated(self, one: Try, repeated: Repeated) -> None:
        assert one.metric
        self.repeated[one.metric["name"]].append(repeated)
        self.tells_of_noise = True

    def judge(self, noises: dict[str, Noise]) -> bool:
        """Gives each try its `strength` and `estimate`. Says whether it went back to the first."""
        start = self._judged if noises == self.noises else 0
        self.noises, self._judged, self.tells_of_noise = noises, len(self.tries), False
        for one in self.tries[start:]:
            if one.delta is not None and (noise := self.noise_of(one)):
                self._judge(one, noise)
            else:
                one.strength, one.estimate = "unknown", None
        if start < self._judged:
            for name in _WORKED_OUT:
                vars(self).pop(name, None)
        return start == 0

    def _judge(self, one: Try, noise: Noise) -> None:
        delta, base = one.delta or 0, one.base
        own, earlier = self._measurements.get(one.link), self._measurements.get(one.against or "")
        estimate = None
        if one.role == "try" and base and (own or earlier) and not one.doubted:
            base = mean(earlier) if earlier else base
            estimate = _gain(one, base, mean(own) if own else None)
        size = abs((delta if estimate is None else estimate) * (base or one.value or 0))
        is_clear = (
            size > noise.margin(len(own or "1"), len(earlier or "1")) and (estimate or delta) * delta > 0
        )
        one.strength = "clear" if is_clear and one.role == "try" else "within_noise"
        one.estimate = estimate if own else None

    def wins_that_name(self, subjects: Sequence[tuple[frozenset[str], int]]) -> list[Try]:
        """Unread wins with all the words of one of these, unless they are known to go the other way."""
        return [
            win
            for terms, direction in subjects
            for theirs, way, win in self._unread_subjects
            if terms <= theirs and direction * way >= 0
        ]

    @cached_property
    def _unread_subjects(self) -> list[tuple[frozenset[str], int, Try]]:
        return [(*subject, win) for win in self.unread_wins[:] for subject in subjects_of(win.wordings[0])]

    def times_measured(self, one: Try) -> int:
        return len(self._measurements.get(one.link) or [one])

    def noise_of(self, one: Try) -> Noise | None:
        """Near the measurement that it was taken against, or else near its own."""
        if not (one.metric and (noise := self.noises.get(one.metric["name"]))):
            return None
        return (one.base is not None and noise.at(one.base)) or noise.at(one.metric["value"])

    @property
    def noise(self) -> Noise | None:
        """Near its best."""
        best = self.kept_course.best
        noise = best and self.noises.get(best.scale.name)
        return noise.at(best.value) if best and noise else None

    @cached_property
    def course(self) -> Course:
        return Course(self.tries[:])

    @cached_property
    def kept_course(self) -> Course:
        """Of the rows that it kept, which is all that its best takes."""
        return Course(sorted([*self.baselines, *self.kept], key=lambda one: one.number))

    @cached_property
    def wins(self) -> list[Try]:
        """The largest first, with those that may be luck or are suspect."""
        return sorted(
            (one for one in self.tries[:] if one.outcome == "won" and one.role == "try"),
            key=size_of_win,
            reverse=True,
        )

    @cached_property
    def won_ideas(self) -> set[str]:
        return {idea for one in self.wins for idea in one.ideas}

    @cached_property
    def lost_ideas(self) -> list[str]:
        """One for each try of an idea alone that lost."""
        return [
            idea for one in self.tries[:] if one.role == "try" and has_lost(one) and (idea := sole_idea(one))
        ]

    @cached_property
    def only_lost_ideas(self) -> set[str]:
        return set(self.lost_ideas) - self.won_ideas


def _gain(one: Try, base: float | None, value: float | None = None) -> float | None:
    """How much better than `base` it measured, as a fraction."""
    if not (one.metric and base and (sign := Scale.of(one.metric, None).sign)):
        return None
    gain = sign * ((_bounded(one) if value is None else value) - base) / abs(base)
    return gain if abs(gain) <= LARGEST else None


def _bounded(one: Try) -> float:
    return max(-LARGEST, min(one.value or 0, LARGEST))
