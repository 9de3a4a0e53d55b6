"""Whether a row tried an idea, as far as the row itself tells: by its diff, or else by its words."""

import re
from collections.abc import Mapping
from typing import Any

from kb.protocol.tags import Role
from kb.protocol.tries import Try
from kb.text.subjects import words_apart

_SEED = re.compile(r"(?:^|[\s_.-])(?:seed|random[ _]state)$")
_MACHINE_FAILED = re.compile(
    r"\binfra(?:structure)?\b|pre-?empted|no space left|disk full"
    r"|\b(?:machine|node|host|pod|instance|server|ssh|network) "
    r"(?:\w+ )?(?:died|crashed|rebooted|lost|down|fail)",
    re.IGNORECASE,
)
_AGAIN = re.compile(
    r"\W*(?:[\w-]+: )?(?:(?:baseline|best) )?"
    r"(?:re-?(?:run|ran|measure|confirm|test|check)|confirm|repeat)(?:ed|ing|ation)?\b",
    re.IGNORECASE,
)
_NOTHING_CHANGED = re.compile(
    r"\b(?:no (?:code )?changes?\W*$|same (?:code|commit)\b"
    r"|(?:measure|estimate|check)(?: the)? (?:noise|variance)"
    r"|(?:noise|variance) (?:check|probe|run)|^(?:new|another|different) (?:random )?seed\W*$)",
    re.IGNORECASE,
)


def role_of(one: Try, verdict: Mapping[str, Any], same_code: bool) -> tuple[Role, bool]:
    """Its role, and whether that is known. The rest of its run may yet show that it is a rerun."""
    outcome, base = one.logged.outcome, one.logged.base
    if stated := verdict.get("role"):
        return stated, True
    if outcome is None:
        return "baseline", False
    said = f"{one.title} {one.reason or ''}"
    if verdict.get("verdict") == "crash_infra" or (outcome == "broken" and _MACHINE_FAILED.search(said)):
        return "unmeasured", True
    names = [words_apart(change["setting"]) for change in one.changes]
    if names and all(map(_SEED.search, names)) and not (one.digest and one.rewrote):
        return "rerun", True
    if one.digest or one.changes or one.queued:  # settings may be kept outside git, so `same_code` gives way
        return "try", True
    # A loop that only writes notes carries its last measurement over.
    if outcome == "won" and one.value is not None and one.value == base and not says_again(one.title):
        return "note", True
    if same_code and outcome not in ("open", "broken"):
        return "note" if one.value is None else "rerun", True
    return "try", False


def says_again(description: str) -> bool:
    """Whether it opens with measuring something again. That may still be a discarded idea."""
    return _AGAIN.match(description) is not None or says_nothing_changed(description)


def says_nothing_changed(description: str) -> bool:
    return len(description) <= 80 and _NOTHING_CHANGED.search(description) is not None
