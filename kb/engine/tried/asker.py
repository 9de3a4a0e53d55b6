"""Who asks, and how far the code of a past try is from theirs."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from kb.changes.setting import SettingChange
from kb.changes.wording import direction_of
from kb.engine.tried.folders import by_order
from kb.engine.tried.past import Past
from kb.engine.tried.results import is_only_settings, steps_to
from kb.engine.tried.runs import RunTries
from kb.protocol.caching import cached_property
from kb.protocol.items.wire import Running
from kb.protocol.joining import Wire, link_of
from kb.protocol.tries import Setting, Try
from kb.text.values import amount, value_key

LATER_STEPS = 100  # of a win's run, in which a value that replaced it is looked for

Code = dict[str, str | None]  # what a run has kept: each setting's value, and a name for each other change


@dataclass(frozen=True)
class Asker:
    past: Past
    campaign: str | None = None
    run_name: str | None = None
    ledger: str | None = None  # of that run, where a rig asks
    lane: str | None = None
    # The experiments and attempts of its run that the question is about, and so are no answer to it.
    own_refs: Collection[str | None] = ()
    has: Collection[int] = ()  # the ids of tries whose changes it has found in its own files

    @cached_property
    def run(self) -> RunTries | None:
        """None also for a run that has recorded nothing yet."""
        folders = [self.past.folder(self.campaign)] if self.campaign else self.past.folders.values()
        runs = [run for folder in folders if (run := folder.run_named(self.run_name, self.ledger))]
        return runs[0] if len(runs) == 1 else None

    @property
    def home(self) -> str | None:
        return self.campaign or (self.run.campaign if self.run else None)

    def is_own(self, one: Try) -> bool:
        return self.run is not None and one.origin == self.run.origin

    def is_asked_about(self, one: Try) -> bool:
        return (one.ref in self.own_refs or one.link in self.own_refs) and self.is_own(one)

    def others_work(self) -> Iterable[tuple[Wire, Running]]:
        """What is running now, but for the asker's own work."""
        for run, work in self.past.running():
            _, ledger, name, _ = link_of(run)
            is_its_run = name == self.run_name and self.ledger in (None, ledger)
            is_its_run &= self.campaign in (None, run["campaign"])
            is_its_lane = (self.lane is None and self.ledger is None) or work.get("by", "") == self.lane
            if not (is_its_run and (is_its_lane or work.get("experiment", "") in self.own_refs)):
                yield run, work

    @cached_property
    def kept(self) -> list[Try]:
        """The changes that its code holds, with those of the run that it started from."""
        if not self.run:
            return []
        return self._with_sources(
            [*self.past.folder(self.run.campaign).ancestry(self.run)[1], *steps_to(self.run.last_step)]
        )

    def _with_sources(self, kept: Iterable[Try]) -> list[Try]:
        """A port also holds the tries that it carried over."""
        return [
            step for one in kept for step in (*filter(None, map(self.past.with_id, one.ported_from)), one)
        ]

    @cached_property
    def code(self) -> Code:
        return self._code_of(self.kept)

    def value_of(self, setting: str) -> str | None:
        """What a setting is in its code, if any of its tries tells."""
        return self.code.get(key := self.past.names.key(setting)) or self._starting_values.get(key)

    @cached_property
    def known_settings(self) -> set[str]:
        """The keys of the settings whose values its tries tell."""
        return {*self._starting_values, *self.code}

    @cached_property
    def _starting_values(self) -> Code:
        tries = self.run.tries[:] if self.run else []
        return {
            self.past.names.key(change["setting"]): value
            for one in tries
            for change, its in zip(one.changes, one.settings, strict=True)
            if (value := its.after if one.role == "baseline" and one.from_code else its.before)
        }

    def is_past(self, win: Try) -> bool:
        """Whether it began with all the values that a win set, or has one that later replaced one of them."""
        if not is_only_settings(win):
            return False
        theirs = self._code_of([win])
        if theirs.items() <= self._starting_values.items() or theirs.items() <= self.code.items():
            return True
        later = (
            self._code_of([one]) for one in self.past.runs[win.origin].kept[win.step + 1 :][:LATER_STEPS]
        )
        ours = self._starting_values | self.code
        return any(
            key in code and value != code[key] == ours.get(key)
            for code in later
            for key, value in theirs.items()
        )

    def with_a_start(self, change: SettingChange, said: Setting) -> SettingChange:
        """A bare `size=12` starts from its own value, or else from where the last such try started."""
        if change["before"] is not None or change["after"] is None:
            return change
        key = self.past.names.key(change["setting"])
        starts, end = [self.value_of(change["setting"])], value_key(change["after"])
        if starts[0] == end and (not said.direction or amount(end) is None):  # it has that value already
            return SettingChange(**{**change, "before": change["after"]})
        steps = [
            (self.is_own(one), theirs["after"] == change["after"], by_order(one), one, theirs)
            for one in self.past.of_setting(change["setting"])[-200:]
            for theirs in one.changes
            if self.past.names.key(theirs["setting"]) == key
        ]
        for _, is_same, _, one, theirs in sorted(steps, key=lambda step: step[:3], reverse=True)[:10]:
            starts.append(theirs["after" if one.outcome == "won" and not is_same else "before"])
        guesses = (
            SettingChange(**{**change, "before": start})
            for start in starts
            if start and value_key(start) != end
        )
        # "lower it to 0.1" did not start below that.
        ways = [said.direction] if said.direction else [1, -1]
        return next((guess for guess in guesses if direction_of(guess) in ways), change)

    def starts_like(self, one: Try) -> bool:
        """Whether the run of `one` is of its campaign, and is not known to have begun from other code."""
        if one.campaign != self.home or not self.run:
            return one.campaign == self.home
        folder, theirs = self.past.folder(one.campaign), self.past.runs[one.origin]
        return folder.start_alike(folder.ancestry(theirs)[0], folder.ancestry(self.run)[0])

    def distance(self, one: Try) -> int | None:
        """In how many kept changes the code that `one` changed differs from the asker's.

        None when the asker names no run, or the two do not start alike.
        """
        if not self.run_name or one.queued or not self.starts_like(one):
            return None
        theirs = self.past.runs[one.origin]
        _, inherited = self.past.folder(one.campaign).ancestry(theirs)
        code = self._code_of(self._with_sources([*inherited, *steps_to(one.last_step)]))
        return len({name for name, _ in code.items() ^ self.code.items()})

    def _code_of(self, kept: Iterable[Try]) -> Code:
        code: Code = {}
        for one in kept:
            for change, setting in zip(one.changes, one.settings, strict=True):
                code[self.past.names.key(change["setting"])] = setting.after
            if one.rewrote or not one.settings:
                code[f"#{one.ideas[0] if one.ideas else one.wordings[0]}"] = "kept"
        return code
