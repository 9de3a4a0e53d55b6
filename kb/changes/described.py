"""What a description says that its try changed, read against the settings that its run has kept."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from kb.changes.moves import Move, Written, read_head
from kb.text.names import setting_key
from kb.text.values import value_key

# A word of a row that lists its whole configuration, such as `int6`, `MLP3x` or `SmearGate`.
_LABEL = re.compile(r"(?<![\w=.^])[A-Za-z][\w-]*(?![\w=-])")
_ASSIGNED = re.compile(r"\w=")
_MAY_SET = re.compile(r"[\d=>→⟶]")


class Reading(NamedTuple):
    changes: list[Written]
    restated: list[str]  # settings and words that it only repeats from what the run had kept


def read_changes(text: str, *, settings: Mapping[str, str], labels: Iterable[str] = ()) -> Reading:
    """`settings` holds the run's values by `setting_key`, and `labels` the `labels_in` its kept tries."""
    changes: dict[str, Written] = {}
    restated = []
    for move in read_head(text) if _MAY_SET.search(text) else ():
        if move.change is None:
            continue
        setting = _setting(move, move.change, settings)
        before = move.change.before or settings.get(setting_key(setting))
        if before is not None and value_key(before) == value_key(move.change.after):
            if move.direction == 0:
                restated.append(setting)
                continue
            before = None  # "raise it to 8": the run's value is not what it last wrote down
        changes[setting_key(setting)] = Written(setting, before, move.change.after)
    named = {word for change in changes.values() for word in change.setting.split()}
    repeated = set(labels) - named
    restated += [label for label in labels_in(text) if label in repeated] if repeated else []
    return Reading(list(changes.values()), restated)


def labels_in(text: str) -> list[str]:
    """The loose words of a description that lists a configuration. One in prose has none."""
    head = read_head(text)
    if any(move.change and move.change.before for move in head):
        return []
    labels = [label for move in head for label in _LABEL.findall(move.text)]
    is_a_list = any(_ASSIGNED.search(move.text) for move in head) or (
        sum(not label[1:].islower() for label in labels) > len(labels) / 2
    )
    return list(dict.fromkeys(labels)) if is_a_list else []


def _setting(move: Move, written: Written, settings: Mapping[str, str]) -> str:
    """In "Adam beta1=0.9" both words name the setting. In "int6 EMA lr=0.1" only the last does."""
    *others, last = written.setting.split()
    if not others or f"{last}=" not in move.text or setting_key(written.setting) in settings:
        return written.setting
    stands_alone = "_" in last or setting_key(last) in settings or not all(w[1:].islower() for w in others)
    return last if stands_alone else written.setting
