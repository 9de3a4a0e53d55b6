"""A campaign's ideas: those that were named, and those that known settings and diffs make by themselves."""

import re
from collections.abc import Sequence

from kb.changes.setting import SettingChange
from kb.changes.wording import subjects_of, wording_of
from kb.protocol import tags
from kb.protocol.caching import cached_property
from kb.protocol.text import cut, one_line
from kb.protocol.tries import Setting, Try
from kb.text.names import Names, canonical_terms
from kb.text.values import amount

MAX_KEY = 60
_WAYS = {1: "up", -1: "down"}


def key_of(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.casefold()).strip("-")[:MAX_KEY] or "idea"


class Glossary:
    """Finds the idea that a name, a setting's move or a diff stands for."""

    def __init__(self, saved: Sequence[tags.Idea], names: Names) -> None:
        self.records: dict[str, tags.Idea] = {idea["key"]: idea for idea in saved}
        self.worded = list(self.records)  # the keys of ideas that somebody named
        self._names = names
        self._by_name = {key_of(name): idea["key"] for idea in saved for name in idea["also"]}
        self._by_name |= {key_of(idea["name"]): idea["key"] for idea in saved}
        self._by_name |= {
            old: idea["key"] for idea in saved for old in (*idea.get("merged", ()), idea["key"])
        }
        self._of_move: dict[tuple[str, int | str | None], str] = {}

    def ideas_of(self, one: Try) -> Sequence[str]:
        """Its tags, or without any what its changes show."""
        if one.named is not None:
            keys = [self.key_named(name) for name in one.named]
        else:
            # "eps=0.1" beside other words, with nothing to show which way it went, is too little to go by.
            moves = zip(one.settings, one.changes, strict=True)
            is_exact = one.from_code or not one.rewrote
            keys = [
                self.key_of_move(setting, change)
                for setting, change in moves
                if is_exact or setting.direction
            ]
            if one.digest and (one.rewrote or len(keys) != 1):  # the whole diff comes before its parts
                keys.insert(0, self._known(f"diff-{one.digest[:8]}", cut(one_line(one.title), 200)))
        if one.denied:
            keys = [key for key in keys if key not in map(self.known_key, one.denied)]
        return tuple(dict.fromkeys(keys))

    def known_key(self, name: str) -> str | None:
        return self._by_name.get(name) or self._by_name.get(key_of(name))

    def key_named(self, name: str) -> str:
        if not (key := self.known_key(name)):
            key = self._by_name[key_of(name)] = self._known(key_of(name), cut(one_line(name), 200))
            self.worded.append(key)
        return key

    def key_of_move(self, setting: Setting, change: SettingChange) -> str:
        """Makes the idea if it is new."""
        move = setting.key, setting.direction or setting.after
        if move not in self._of_move:
            stem, name = key_of(self._names.key(change["setting"]))[:40], cut(one_line(change["setting"]), 80)
            if way := _WAYS.get(setting.direction):
                is_switch = amount(change["after"]) is None
                verb = ("turn on", "turn off") if is_switch else ("raise", "lower")
                key = self._named_like(name, setting.direction) or f"{stem}-{way}"
                opposite = f"{stem}-{_WAYS[-setting.direction]}"
                self._of_move[move] = self._known(key, f"{verb[way == 'down']} {name}", opposite)
            else:
                value = cut(one_line(change["after"] or "?"), 40)
                self._of_move[move] = self._known(
                    key_of(f"{stem} to {setting.after}"), f"set {name} to {value}"
                )
        return self._of_move[move]

    def _known(self, key: str, name: str, opposite: str | None = None) -> str:
        key = self._by_name.setdefault(key, key)
        self.records.setdefault(key, tags.Idea(key=key, name=name, also=[], opposite=opposite))
        return key

    def _named_like(self, setting: str, direction: int) -> str | None:
        """A saved idea that is called "raise" or "lower" this very setting."""
        return self._by_subject.get((frozenset(canonical_terms(setting)), direction))

    @cached_property
    def _by_subject(self) -> dict[tuple[frozenset[str], int], str]:
        subjects = ((subjects_of(wording_of(self.records[key]["name"])), key) for key in self.worded)
        return {found[0]: key for found, key in subjects if len(found) == 1}
