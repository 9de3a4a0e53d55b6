"""What a description says that its try changed, read against the settings that its run has kept."""

from collections.abc import Mapping
from typing import NamedTuple

from kb.changes.moves import Move, Written, read_description
from kb.text.names import LIGHT, WELL_KNOWN, canonical_terms, setting_key
from kb.text.values import amount, value_key, way
from kb.text.vocabulary import ON


class Reading(NamedTuple):
    changes: list[Written]
    restated: list[str]  # the settings that it only repeats from what the run had kept
    only_changes: bool  # false when it also tells of something that is no setting


def read_changes(text: str, *, settings: Mapping[str, str]) -> Reading:
    """`settings` holds the run's values by `setting_key`."""
    changes: dict[str, Written] = {}
    restated, only_changes = [], True
    for move in read_description(text).moves:
        if move.change is None or (setting_key(move.change.setting) not in settings and _may_count(move)):
            only_changes = False
            continue
        setting, before, after = move.change
        before = before or settings.get(setting_key(setting))
        if not move.direction and before is not None and value_key(before) == value_key(after):
            restated.append(setting)
            continue
        if not move.change.before and move.direction and not _may_start(move, before):
            before = None  # "raise it to 8" after 8 or 16: the run's value is not what it last wrote down
        changes[setting_key(setting)] = Written(setting, before, after)
    return Reading(list(changes.values()), restated, only_changes)


def sets_more(text: str, *, settings: Mapping[str, str]) -> bool:
    """Whether a value beside a change, as in "depth 8 with leaf size 30", is new to the run."""
    beside = (move.change for move in read_description(text).circumstances if move.change)
    return any(
        value_key(settings.get(setting_key(one.setting), "")) != value_key(one.after) for one in beside
    )


def _may_start(move: Move, before: str | None) -> bool:
    assert move.change
    old, new = amount(before), amount(move.change.after)
    if old is None or new is None:
        return value_key(before or "") != value_key(move.change.after)
    return way(old, new) == move.direction or (move.verb in ON and way(old, new) != 0)


def _may_count(move: Move) -> bool:
    """A whole number after an everyday word may only number the try, as in "variant 9"."""
    assert move.change
    setting, _, after = move.change
    is_code = "_" in setting or not setting[1:].islower()
    is_known = not (WELL_KNOWN - LIGHT).isdisjoint(canonical_terms(setting))
    return move.is_bare and after.isdecimal() and not (move.verb or is_code or is_known)
