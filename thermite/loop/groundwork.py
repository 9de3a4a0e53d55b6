"""Finds the earlier step that a try rests on: one that brought in a name which the try uses."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from kb.changes.diffs.patches import Patch, work_in

_NAME = re.compile(r"[^\W\d]\w+")
_STRING = re.compile(r"""(["']).*?\1""")
# A signature defines its parameters too.
_DEFINITION = re.compile(r"\b(?:def|class|fn|func|function) .*|^\s*(?:\w+[. ])*\w+(?=(?:: [^=]+)? = )")


def lacking_groundwork(
    diff: str, earlier: Iterable[Mapping[str, Any]], text_of: Callable[[str], str]
) -> str | None:
    """Says which of the `earlier` tries the code needs first. `text_of` gives a file as it is today."""
    patches = work_in(diff)
    used = _names(_STRING.sub(" ", line) for patch in patches for line in patch.lines("+"))
    used -= _names(text_of(patch.path) for patch in patches).union(*map(_defined_by, patches))
    for step in earlier if used else ():
        for patch in work_in(step.get("diff") or ""):
            if (needed := used & _defined_by(patch)) and (needed := needed - _names([text_of(patch.path)])):
                return f"it uses {min(needed)}, which #{step['id']} brought in: port that first"
    return None


def _defined_by(patch: Patch) -> set[str]:
    return _names(found[0] for line in patch.lines("+") if (found := _DEFINITION.search(line)))


def _names(texts: Iterable[str]) -> set[str]:
    return {name for text in texts for name in _NAME.findall(text)}
