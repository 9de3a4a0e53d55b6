"""A run's kept steps, joined where they are one idea: five small steps of a setting are one change."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from kb.changes.setting import SettingChange
from kb.changes.wording import direction_of
from kb.engine.tried import RunTries
from kb.engine.tried.results import SIZEABLE, is_only_settings, is_telling, sole_idea, takes_out_a_cheat
from kb.engine.tried.sentences import changes_text, win_name
from kb.protocol.tries import Strength, Try
from kb.text.names import Names


class Chain(NamedTuple):
    steps: list[Try]  # oldest first
    subject: Hashable  # the same in every run that made this change
    changes: list[SettingChange]  # from where the first step began to where the last ended
    gain: float
    strength: Strength
    is_telling: bool

    @property
    def is_of_one_setting(self) -> bool:
        return all(map(_is_of_one_setting, self.steps))

    @property
    def rival(self) -> Hashable:
        """The same for chains that cannot both be made: the setting, whichever way it went."""
        return self.subject[0] if isinstance(self.subject, tuple) else self.subject

    @property
    def title(self) -> str:
        if isinstance(self.subject, frozenset) and len(self.steps) > 1:
            return changes_text(self.changes)
        is_short = self.is_of_one_setting and (len(self.steps) > 1 or self.changes[0]["before"])
        # Steps that differ only in their values are told by where they ended.
        is_a_sweep = self.is_of_one_setting or self.steps[0].wordings[0] == self.steps[-1].wordings[0]
        told = self.steps[-1 if is_a_sweep else 0]
        return changes_text(self.changes) if is_short else win_name(told.title, told.changes)


_chains: WeakKeyDictionary[RunTries, tuple[list[Try], dict[Hashable, Chain]]] = WeakKeyDictionary()


def chains_of(run: RunTries, names: Names) -> dict[Hashable, Chain]:
    """By subject, the largest gain first. Suspect and doubted steps are in none."""
    wins, chains = _chains.get(run, (None, {}))
    if wins is not run.wins:  # the run makes that list anew after each change
        stretches: defaultdict[Hashable, list[list[Try]]] = defaultdict(list)
        kept = list(filter(_can_be_handed_on, run.kept[:]))
        together = _moved_together(kept, names)
        for one in kept:
            if is_only_settings(one) and (group := together.get(names.key(one.changes[0]["setting"]))):
                stretches.setdefault(group, [[]])[0].append(one)
                continue
            setting = _is_of_one_setting(one) and (names.key(one.changes[0]["setting"]),)
            so_far = stretches[setting or sole_idea(one) or one.wordings[0]]
            # Where a step starts from another value, something else moved the setting in between.
            if not so_far or (
                setting and one.settings[0].before not in (None, so_far[-1][-1].settings[0].after)
            ):
                so_far.append([])
            so_far[-1].append(one)
        found = [_chain(run, subject, steps, names) for subject, some in stretches.items() for steps in some]
        chains = {}
        for chain in sorted(found, key=lambda chain: -chain.gain):
            chains.setdefault(chain.subject, chain)
        _chains[run] = run.wins, chains
    return chains


def net_changes(steps: Iterable[Try], names: Names) -> list[SettingChange]:
    """Each setting from its first value to its last."""
    net: dict[str, SettingChange] = {}
    for change in (change for one in steps for change in one.changes):
        first = net.get(key := names.key(change["setting"]), change)
        net[key] = SettingChange(setting=change["setting"], before=first["before"], after=change["after"])
    return [change for change in net.values() if change["before"] != change["after"]]


def adds_up(run: RunTries, one: Try, gain: float, steps: int) -> bool:
    """Whether so many kept steps, of which this is one, together gain more than luck would."""
    noise = run.noise_of(one)
    return gain * abs(one.value or 0) > noise.margin() * math.sqrt(steps) if noise else gain >= SIZEABLE


def _can_be_handed_on(one: Try) -> bool:
    """Code that its run took out again is no win. A setting's steps there and back are joined instead."""
    is_cancelled = (one.is_undone or one.undid) and not _is_of_one_setting(one)
    return not (one.suspect or one.doubted or is_cancelled or takes_out_a_cheat(one))


def _moved_together(kept: Iterable[Try], names: Names) -> dict[str, frozenset[str]]:
    """The group of each setting that a step moved along with others. Half of such a path is no win."""
    groups: dict[str, frozenset[str]] = {}
    for one in (one for one in kept if len(one.settings) > 1 and is_only_settings(one)):
        keys = frozenset(names.key(change["setting"]) for change in one.changes)
        group = keys.union(*(groups.get(key, ()) for key in keys))
        groups |= dict.fromkeys(group, group)
    return groups


def _is_of_one_setting(one: Try) -> bool:
    return len(one.settings) == 1 and not one.rewrote


def _chain(run: RunTries, subject: Hashable, steps: list[Try], names: Names) -> Chain:
    last = steps[-1]
    changes = net_changes(steps, names) or list(last.changes)
    if isinstance(subject, tuple):
        subject += (direction_of(changes[0]) or steps[0].settings[0].direction or last.settings[0].after,)
    deltas = [(one.delta if one.estimate is None else one.estimate) or 0 for one in steps]
    gain = math.fsum(deltas)
    if len(steps) > 1 and all(0 < (one.value or 0) < (one.base or 0) for one in steps):
        gain = 1 - math.prod(1 - delta for delta in deltas)  # a loss that is halved twice has not fallen to 0
    strength = (
        "clear" if any(one.strength == "clear" and (one.delta or 0) > 0 for one in steps) else last.strength
    )
    if strength != "unknown":
        is_clear = strength == "clear" or (len(steps) > 1 and adds_up(run, last, gain, len(steps)))
        strength = "clear" if gain > 0 and is_clear else "within_noise"
    return Chain(steps, subject, changes, gain, strength, strength == "clear" or any(map(is_telling, steps)))
