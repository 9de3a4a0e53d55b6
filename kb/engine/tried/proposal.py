"""What an asker means to try."""

from collections.abc import Sequence
from typing import NamedTuple

from kb.changes import diffs
from kb.changes.described import read_changes
from kb.changes.diffs.patches import scopes_in, work_in
from kb.changes.moves import MAX_CHARACTERS
from kb.changes.setting import SettingChange
from kb.protocol.events import MAX_CHANGES
from kb.protocol.tries import Try


class Proposal(NamedTuple):
    text: str
    changes: Sequence[SettingChange] = ()
    also: Sequence[str] = ()  # other wordings
    digest: str | None = None  # of its diff
    paths: Sequence[str] = ()
    rewrites: bool = False  # it does more than `changes` say
    from_code: bool = False  # its changes were not read from prose
    scopes: Sequence[str] = ()  # the classes and functions that its diff changes

    @classmethod
    def of(
        cls,
        q: str,
        *,
        also: Sequence[str] = (),
        diff: str | None = None,
        changes: Sequence[SettingChange] | None = None,
    ) -> "Proposal":
        """Its changes are those that are given, else its diff's, else its description's."""
        text = q[:MAX_CHARACTERS]
        if found := changes or (diff and diffs.changes_in(diff)):
            rewrites = bool(diff) and not diffs.only_settings(diff or "")
        else:
            rewrites = bool(diff) or not read_changes(text, settings={}).only_changes
        whole = [
            SettingChange(setting=change["setting"], before=change.get("before"), after=change.get("after"))
            for change in (found or [])[:MAX_CHANGES]
        ]
        return cls(
            text,
            whole or changes_said(text),
            [other[:MAX_CHARACTERS] for other in also if other.strip()],
            (diff and diffs.digest(diff)) or None,
            [patch.path for patch in work_in(diff or "")],
            rewrites,
            bool(found),
            scopes_in(diff or ""),
        )

    @classmethod
    def of_try(cls, one: Try) -> "Proposal":
        """To make the same change again."""
        rewrites = one.rewrote or not one.changes
        return cls(one.text, one.changes, (), one.digest, one.paths, rewrites, one.from_code, one.scopes)

    def is_elsewhere_than(self, one: Try) -> bool:
        """Whether their diffs show that the two change other files, or other classes and functions."""
        pairs = ((self.paths, one.paths), (self.scopes, one.scopes))
        return any(any(ours) and any(theirs) and set(ours).isdisjoint(theirs) for ours, theirs in pairs)


def changes_said(text: str) -> list[SettingChange]:
    return [one.as_change() for one in read_changes(text, settings={}).changes]
