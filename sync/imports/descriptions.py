"""What the plain wording of a row's description says, where its status does not."""

import re

_A_START = re.compile(r"base-?line|基线|\b(?:initial|original|unmodified|starting point|as[- ]is)\b", re.I)
# "15-min baseline" measures anew. "beats baseline", "baseline + rope" and "baseline model with…" do not.
_A_NEW_START = re.compile(
    r"\W*(?:re-?baselined?|(?:(?:new|fresh|clean|second|re-?run|\d\S*) ){1,2}baseline)\b(?! *\+| continu)"
    r"|\W*baseline *(?:$|[(:]|re-?run)",
    re.I,
)
_A_REVERT = re.compile(r"(?:^|[(\[])(?:revert|discard)(?:ed)? *[:)\]]", re.I)
_A_FAILURE = re.compile(r"\b(?:crash|fail|oom\b|out of memory|time[d ]*out|diverge|nan\b|killed)", re.I)


def describes_baseline(text: str, *, first: bool) -> bool:
    """Whether a kept row is a starting point. It takes plainer words once another row has been kept."""
    return bool(_A_START.search(text) if first else _A_NEW_START.match(text))


def describes_revert(text: str) -> bool:
    """As where a check was passed, and the description says `REVERT: slower`."""
    return _A_REVERT.search(text) is not None


def describes_failure(text: str) -> bool:
    return _A_FAILURE.search(text) is not None
