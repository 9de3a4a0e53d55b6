"""What an asker means to try."""

from collections.abc import Sequence
from typing import NamedTuple

from kb.changes import diffs
from kb.changes.described import read_changes
from kb.changes.moves import MAX_CHARACTERS, read_head
from kb.protocol.events import MAX_CHANGES
from kb.protocol.items.wire import SettingChange


class Proposal(NamedTuple):
    text: str
    changes: Sequence[SettingChange]
    digest: str | None = None  # of its diff
    is_only_settings: bool = True  # false when it does more than `changes` say

    @classmethod
    def of(
        cls, q: str, *, diff: str | None = None, changes: Sequence[SettingChange] | None = None
    ) -> "Proposal":
        """Its changes are those that are given, else its diff's, else its description's."""
        text = q[:MAX_CHARACTERS]
        found = changes or (diff and diffs.changes_in(diff))
        if found:
            is_only_settings = not diff or diffs.only_settings(diff)
        else:
            is_only_settings = not diff and all(move.change for move in read_head(text))
        found = found or [
            SettingChange(setting=change.setting, before=change.before, after=change.after)
            for change in read_changes(text, settings={}).changes
        ]
        whole = [
            SettingChange(setting=change["setting"], before=change.get("before"), after=change.get("after"))
            for change in found[:MAX_CHANGES]
        ]
        return cls(text, whole, (diff and diffs.digest(diff)) or None, is_only_settings)
